import { scriptsOf, SKILL_FILE } from "../../skills/skill.ts";
import { InputError } from "../../support/errors.ts";
import { hashOf } from "../../support/hash.ts";
import { IS_WINDOWS, join, resolve } from "../../support/paths.ts";
import { withTempDir } from "../../support/tempDir.ts";
import { excerpt } from "../../support/text.ts";
import { tryJson } from "../../support/values.ts";
import type { Agent, Request } from "../agent.ts";
import { CallError, cutOff, FatalCallError } from "../errors.ts";
import type { Identity, Meter, Model } from "../model.ts";
import type { CliName } from "../names.ts";
import { callProgram, exitError } from "../program.ts";
import { Recorder } from "../recorder.ts";
import { withWorkspace } from "../workspace.ts";
import { CLAUDE } from "./claude.ts";
import { type Cli, type CliCall, type CliOptions, givesFlag } from "./cli.ts";
import { CODEX } from "./codex.ts";
import { GEMINI } from "./gemini.ts";
import { OPENCODE } from "./opencode.ts";

const CLIS: Record<CliName, Cli> = {
  claude: CLAUDE,
  codex: CODEX,
  gemini: GEMINI,
  opencode: OPENCODE,
};

/** Errors that the next task would meet too. The CLIs give no common code. */
const LASTING =
  /invalid.{0,3}api.key|api.key not valid|not logged in|\/login|unauthori[sz]ed|authenticat|auth(error| method)|credit balance|usage limit|model.?not.?found/i;

/** An agent CLI, run inside the trial's workspace. */
export async function cliAgent(name: CliName, options: CliOptions): Promise<Agent> {
  const cli = CLIS[name];
  const file = findProgram(name);
  const shell = options.allowShell || givesFlag(options, cli.permissionFlags);
  return {
    ...await identityOf(name, options),
    abilities: { workspace: true, toolCalls: true, shell, otherVersions: true },
    skillHome: cli.skillHome,
    run(request, recorder, meter) {
      const [prompt, workspace] = [promptFor(request), request.workspace!.dir];
      const scripts = (request.skill ? scriptsOf(request.skill) : [])
        .map((path) => `${request.workspace!.skillFolder}/${path}`);
      const call = { ...options, role: "agent" as const, prompt, workspace, scripts };
      return runCli(name, file, call, recorder, meter);
    },
  };
}

/** An agent CLI as a judge: isolated, and with no tools. */
export async function cliModel(
  name: CliName,
  chosen: Pick<CliOptions, "model" | "extraArgs">,
): Promise<Model> {
  const file = findProgram(name);
  const options = { ...chosen, allowShell: false, isolate: true };
  return {
    ...await identityOf(name, options),
    generate: ({ user: prompt }, meter) =>
      withWorkspace({}, async ({ dir: workspace }) => {
        const recorder = new Recorder(meter.secrets);
        const call = { ...options, role: "judge" as const, prompt, workspace, scripts: [] };
        return { text: await runCli(name, file, call, recorder, meter), usage: recorder.usage };
      }),
  };
}

/** Each set-up is an agent of its own, since it changes what the skill can do. */
async function identityOf(name: CliName, options: CliOptions): Promise<Identity> {
  const { model, extraArgs, allowShell, isolate } = options;
  const withModel = model ? `${name}/${model}` : name;
  const withArgs = extraArgs.length > 0 ? `:${(await hashOf(extraArgs)).slice(0, 8)}` : "";
  return {
    label: `cli:${withModel}${withArgs}${allowShell ? "+shell" : ""}${isolate ? "" : "+personal"}`,
    description: `${withModel}, the CLI on this machine, ${isolate ? "" : "not "}isolated`,
    provider: name,
    model,
  };
}

function runCli(
  name: CliName,
  file: string,
  wanted: Omit<CliCall, "program" | "scratch">,
  recorder: Recorder,
  meter: Meter,
): Promise<string> {
  const cli = CLIS[name];
  return withTempDir(async (scratch) => {
    const call = { ...wanted, program: file, scratch };
    const { args, stdin, env, finish } = await cli.launch(call);
    const reader = cli.reader(recorder, call);
    let unread = "";
    const exited = await callProgram({ file, args }, {
      stdin,
      cwd: call.workspace,
      // opencode trusts PWD over its real working folder.
      env: { PWD: call.workspace, ...env },
      onStdoutLine(line) {
        const event = tryJson(line);
        if (event !== undefined) reader.event(event);
        else unread ||= line;
      },
      onStderrLine(line) {
        recorder.log(line);
        reader.log?.(line);
      },
    }, meter).finally(finish).finally(reader.close);

    // A CLI can report an error and still exit 0, so its output comes first.
    const { answer, error, isCutOff } = reader.end(exited);
    if (isCutOff) throw cutOff();
    if (error === undefined && exited.code === 0) {
      if (answer !== undefined) return answer;
      const said = excerpt(meter.secrets.redact(unread), 200) || "nothing";
      throw new CallError(`${name} printed no result that could be read: ${said}`);
    }
    const message = error === undefined
      ? exitError(name, exited).message
      : `${name}: ${excerpt(meter.secrets.redact(error), 300)}`;
    throw LASTING.test(message)
      ? new FatalCallError(`${message}. Check its login, credit and model.`)
      : new CallError(message);
  });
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
