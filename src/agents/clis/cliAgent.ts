import { scriptsOf, SKILL_FILE } from "../../skills/skill.ts";
import { InputError, reasonOf } from "../../support/errors.ts";
import { hashOf } from "../../support/hash.ts";
import { dirname, IS_WINDOWS, join, resolve } from "../../support/paths.ts";
import { type Exited, runProcess } from "../../support/process.ts";
import { withTempDir } from "../../support/tempDir.ts";
import { excerpt } from "../../support/text.ts";
import { tryJson } from "../../support/values.ts";
import type { Agent, Request } from "../agent.ts";
import { CallError, cutOff } from "../errors.ts";
import type { Identity, Meter, Model } from "../model.ts";
import { withoutThinking } from "../models/thinking.ts";
import type { CliName } from "../names.ts";
import { callProgram, exitError } from "../program.ts";
import { Recorder } from "../recorder.ts";
import { installedPath, withWorkspace } from "../workspace.ts";
import { CLAUDE } from "./claude.ts";
import { type Cli, type CliCall, type CliOptions, givesFlag } from "./cli.ts";
import { CODEX } from "./codex.ts";
import { failureOf } from "./failure.ts";
import { GEMINI } from "./gemini.ts";
import { OPENCODE } from "./opencode.ts";

const CLIS: Record<CliName, Cli> = {
  claude: CLAUDE,
  codex: CODEX,
  gemini: GEMINI,
  opencode: OPENCODE,
};

/** A query makes no call to a model, so it needs little time. */
const QUERY_MS = 60_000;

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
        .map((path) => installedPath(request.workspace!.skillFolder!, path));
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
    const temp = join(scratch, "tmp");
    Deno.mkdirSync(temp);
    const launch = await cli.launch(call);
    const reader = cli.reader(recorder, call);
    const place = {
      cwd: call.workspace,
      env: {
        // opencode trusts PWD over its real working folder.
        PWD: call.workspace,
        // A repository above the workspace is not the agent's to see or change.
        GIT_CEILING_DIRECTORIES: dirname(call.workspace),
        TMPDIR: temp,
        TMP: temp,
        TEMP: temp,
        ...launch.env,
      },
    };
    const query = (args: string[]): Promise<Exited> =>
      runProcess({ file, args }, {
        ...place,
        stdin: "",
        signal: AbortSignal.any([meter.signal, AbortSignal.timeout(QUERY_MS)]),
      }).catch((error) => {
        meter.signal.throwIfAborted();
        throw new CallError(`${name} ${args[0]}: ${reasonOf(error)}`);
      });

    let unread = "";
    const exited = await callProgram({ file, args: launch.args }, {
      ...place,
      stdin: launch.stdin,
      onStdoutLine(line) {
        const event = tryJson(line);
        if (event !== undefined) reader.event(event);
        else unread ||= meter.secrets.redact(line);
      },
      onStderrLine(line) {
        recorder.log(line);
        reader.log?.(meter.secrets.redact(line));
      },
    }, meter).finally(launch.finish).finally(reader.close);

    // A CLI can report an error and still exit 0, so its output comes first.
    const { answer, error, isCutOff } = await reader.end(exited, query);
    if (isCutOff) throw cutOff();
    if (error !== undefined) throw failureOf(name, `${name}: ${meter.secrets.redact(error)}`);
    if (exited.code !== 0) throw failureOf(name, exitError(name, exited).message, exited.stderr);
    if (answer !== undefined) return withoutThinking(answer);
    const said = excerpt(unread, 200) || "nothing";
    throw new CallError(`${name} printed no result that could be read: ${said}`);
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
