import manifest from "../../deno.json" with { type: "json" };
import type { Args } from "@std/cli/parse-args";
import { printJson, stderr, stdout } from "../reports/screen.ts";
import { hidden } from "../reports/text/inert.ts";
import { openProject } from "../store/project.ts";
import { EXIT, InputError, Interrupted, reasonOf } from "../support/errors.ts";
import { quoted } from "../support/text.ts";
import { suggestion } from "../support/validate.ts";
import { type CommandName, COMMANDS, help } from "./commands.ts";
import { optionsOf, readConfig } from "./config.ts";
import { flagsIn } from "./flags.ts";

/** Runs the command line and gives its exit code. */
export async function run(parse: () => Args): Promise<number> {
  // Parsing can fail too, and then only the raw arguments say whether the error is wanted as JSON.
  let json = Deno.args.includes("--json");
  try {
    hidden.addEnvironment();
    const args = parse();
    json = args.json === true;
    return await dispatch(args);
  } catch (error) {
    return reportFailure(error, json);
  }
}

/** The start-up that all commands share: check the arguments, open the project, read its config. */
async function dispatch(args: Args): Promise<number> {
  if (args.version) {
    stdout.print([`skilltrack ${manifest.version}`]);
    return EXIT.pass;
  }
  const words = args._.map(String);
  const wantsHelp = args.help === true || words[0] === "help";
  const [name, ...operands] = words[0] === "help" ? words.slice(1) : words;
  if (name !== undefined && !isCommand(name)) {
    throw new InputError(
      `Unknown command ${quoted(name)}. ` +
        suggestion(name, Object.keys(COMMANDS), "See skilltrack --help."),
    );
  }
  if (wantsHelp || name === undefined) {
    const screen = wantsHelp ? stdout : stderr;
    screen.print(help(name, Math.min(screen.columns, 80)));
    return wantsHelp ? EXIT.pass : EXIT.badInput;
  }

  const command = COMMANDS[name];
  const flags = flagsIn(args, name);
  const [fewest, most] = command.arity;
  if (operands.length < fewest || operands.length > most) {
    const problem = operands.length > most
      ? `Unexpected argument ${quoted(operands[most])}`
      : "An argument is missing";
    throw new InputError(`${problem}. Write: skilltrack ${name} ${command.operands}`.trimEnd());
  }
  const execute = await command.load();
  const project = openProject();
  const config = readConfig(project.configPath, hidden);
  return await execute({ project, config, operands, flags, options: optionsOf(config, flags) });
}

const isCommand = (name: string): name is CommandName => Object.hasOwn(COMMANDS, name);

/** Says what went wrong, with no stack trace, and gives the exit code for it. */
export function reportFailure(error: unknown, json = false): number {
  const isInterrupted = error instanceof Interrupted;
  const exitCode = isInterrupted
    ? error.exitCode
    : error instanceof InputError
    ? EXIT.badInput
    : EXIT.noVerdict;
  const message = reasonOf(error);
  try {
    stderr.say(isInterrupted ? "note" : "error", message);
    if (json) printJson({ error: message, exitCode });
  } catch {
    // The output is closed or full, so only the exit code can report the failure.
  }
  return exitCode;
}
