import { SKILL_FILE } from "../../skills/skill.ts";
import { InputError } from "../../support/errors.ts";
import { hashOf } from "../../support/hash.ts";
import { IS_WINDOWS, join, resolve } from "../../support/paths.ts";
import { excerpt } from "../../support/text.ts";
import { type Agent, CallError, cutOff, FatalCallError, type Request } from "../agent.ts";
import { CLIS } from "./cli.ts";
import { callProgram, exitError } from "../command.ts";
import type { CliName } from "../names.ts";
import { variablesFor } from "../workspace.ts";

/** Errors that the next task would meet too. The CLIs give no common code. */
const LASTING =
  /invalid.{0,3}api.key|api.key not valid|not logged in|\/login|unauthori[sz]ed|authenticat|auth(error| method)|credit balance|usage limit|model.?not.?found/i;

/** An agent CLI, run inside the trial's workspace under its own permissions. */
export async function cliAgent(
  name: CliName,
  model: string | undefined,
  extraArgs: string[],
): Promise<Agent> {
  const cli = CLIS[name];
  const file = findProgram(name);
  const isSet = (flag: string): boolean => extraArgs.some((arg) => arg.split("=")[0] === flag);
  const setsPermissions = cli.permissionFlags.some(isSet);
  const withModel = model ? `${name}/${model}` : name;
  const withArgs = extraArgs.length > 0 ? `:${(await hashOf(extraArgs)).slice(0, 8)}` : "";
  const label = `cli:${withModel}${withArgs}`;

  return {
    label,
    description: `${withModel}, the CLI on this machine`,
    provider: name,
    model,
    skillHome: cli.skillHome,
    honoursSkill: true,
    async ask(request, meter) {
      const workspace = request.workspace!;
      const args = [
        ...cli.args,
        ...model ? ["--model", model] : [],
        ...request.mayWrite && !setsPermissions ? cli.writeArgs : [],
        ...extraArgs,
        ...cli.lastArgs ?? [],
      ];
      // opencode trusts PWD over its real working folder.
      const env = { ...variablesFor(workspace, request.taskId), PWD: workspace.dir, ...cli.env };
      const exited = await callProgram({ file, args }, {
        stdin: promptFor(request),
        cwd: workspace.dir,
        env,
      }, meter);

      // A CLI can report an error and still exit 0, so its output comes first.
      const output = cli.read(exited);
      if (output?.isCutOff) throw cutOff();
      if (output && output.error === undefined && exited.code === 0) return output;
      const message = output?.error !== undefined
        ? `${name}: ${excerpt(output.error, 300)}`
        : exited.code === 0
        ? `${name} printed no result that could be read: ` +
          `${excerpt(exited.stdout, 200) || "nothing"}`
        : exitError(name, exited).message;
      throw (output?.error !== undefined || exited.code !== 0) &&
          LASTING.test(message)
        ? new FatalCallError(`${message}. Check its login, credit and model.`)
        : new CallError(message);
    },
  };
}

/**
 * Points at the skill by its path. Left to itself, a CLI may not pick it up,
 * may be denied its skill tool, or may prefer a personal skill of that name.
 */
function promptFor({ input, attachments, workspace }: Request): string {
  return [
    workspace?.skillFolder &&
    `Read the skill in ${workspace.skillFolder}/${SKILL_FILE} and follow it for this task.`,
    input,
    attachments.length > 0 && `Attached files: ${attachments.map(({ path }) => path).join(", ")}`,
  ].filter(Boolean).join("\n\n");
}

function findProgram(name: string): string {
  const names = IS_WINDOWS ? [`${name}.exe`, `${name}.cmd`] : [name];
  for (const dir of (Deno.env.get("PATH") ?? "").split(IS_WINDOWS ? ";" : ":")) {
    for (const path of names.map((name) => join(dir, name))) {
      try {
        // Not resolved further: a version manager's shim goes by its own name.
        if (Deno.statSync(path).isFile) return resolve(path);
      } catch {
        // As in a shell, a folder on PATH that cannot be read is passed over.
      }
    }
  }
  throw new InputError(`Cannot find ${name} on PATH. Install it, or choose another agent.`);
}
