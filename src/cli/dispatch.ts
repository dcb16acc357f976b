import type { Args } from "@std/cli/parse-args";
import { hidden } from "../reports/text/inert.ts";
import { printJson, stderr, stdout } from "../reports/screen.ts";
import { openProject } from "../store/project.ts";
import { EXIT, InputError, Interrupted, reasonOf } from "../support/errors.ts";
import { suggestion } from "../support/spelling.ts";
import { quoted } from "../support/text.ts";
import { COMMANDS } from "./commands.ts";
import { readConfig } from "./config.ts";
import { flagsIn } from "./parse.ts";

const VERSION = "0.2.0";

/** Runs the command line and gives its exit code. */
export async function run(parse: () => Args): Promise<number> {
  // A guess until the flags are parsed, since that can fail too.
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

async function dispatch(args: Args): Promise<number> {
  if (args.version) {
    stdout.print([`skilltrack ${VERSION}`]);
    return EXIT.pass;
  }
  const words = args._.map(String);
  const wantsHelp = args.help === true || words[0] === "help";
  const [name, ...operands] = words[0] === "help" ? words.slice(1) : words;
  if (name !== undefined && !Object.hasOwn(COMMANDS, name)) {
    throw new InputError(
      `Unknown command ${quoted(name)}. ` +
        suggestion(name, Object.keys(COMMANDS), "See skilltrack --help."),
    );
  }
  if (wantsHelp || name === undefined) {
    const { help } = await import("./help.ts");
    const screen = wantsHelp ? stdout : stderr;
    screen.print(help(name, Math.min(screen.columns, 80)));
    return wantsHelp ? EXIT.pass : EXIT.badInput;
  }

  const command = COMMANDS[name];
  const flags = flagsIn(args, name, Object.values(command.flags).flat());
  const [fewest, most] = command.arity;
  if (operands.length < fewest || operands.length > most) {
    const problem = operands.length > most
      ? `Unexpected argument ${quoted(operands[most])}`
      : "An argument is missing";
    throw new InputError(`${problem}. Write: skilltrack ${name} ${command.operands}`.trimEnd());
  }
  const { default: execute } = await command.load();
  const project = openProject();
  return await execute({
    project,
    config: readConfig(project.configPath, hidden),
    operands,
    flags,
  });
}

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
    // With nowhere left to write, the exit code has to say it all.
  }
  return exitCode;
}
