import { tokensIn } from "../../evals/spent.ts";
import { NO_USAGE } from "../../evals/trial.ts";
import { scriptsOf, SKILL_FILE } from "../../skills/skill.ts";
import { InputError, reasonOf } from "../../support/errors.ts";
import { hashOf } from "../../support/hash.ts";
import { dirname, IS_WINDOWS, join, resolve } from "../../support/paths.ts";
import { type ProcessOptions, runProcess } from "../../support/process.ts";
import { withTempDir } from "../../support/tempDir.ts";
import { excerpt } from "../../support/text.ts";
import { tryJson } from "../../support/values.ts";
import type { Agent, AgentRequest } from "../agent.ts";
import { callProgram, exitError } from "../command.ts";
import {
  CallError,
  cutOff,
  type Identity,
  LimitError,
  type Meter,
  type Model,
  withoutThinking,
} from "../model.ts";
import { TriggerDecided } from "../offer.ts";
import { type Price, priced } from "../prices.ts";
import { Recorder } from "../recorder.ts";
import { installedPath, withWorkspace } from "../workspace.ts";
import {
  type CliAdapter,
  type CliCall,
  cliFailure,
  type CliLaunch,
  type CliOptions,
  type Emit,
  givesFlag,
  type Launch,
  type Query,
} from "./cli.ts";
import { type CliName, CLIS } from "./registry.ts";

/** An agent CLI, run inside the trial's workspace. */
export async function cliAgent(name: CliName, options: CliOptions, price?: Price): Promise<Agent> {
  const program = findProgram(name);
  const cli = await CLIS[name].load();
  const shell = options.allowShell || givesFlag(options, cli.permissionFlags);
  return {
    ...await identityOf(name, options),
    abilities: {
      workspace: true,
      toolCalls: true,
      shell,
      otherVersions: true,
      offers: true,
      followUps: true,
    },
    skillHome: cli.skillHome,
    run(request, recorder, meter) {
      const [prompt, workspace] = [promptFor(request), request.workspace!.dir];
      const scripts = (request.skill ? scriptsOf(request.skill) : [])
        .map((path) => installedPath(request.workspace!.skillFolder!, path));
      const { followUps, offer } = request;
      const variables = request.workspace!.env;
      const call = { ...options, program, prompt, followUps, offer, workspace, scripts };
      chargeTo(recorder, priced(meter, price));
      return runConversation(name, cli, { ...call, variables, role: "agent" }, recorder, meter);
    },
  };
}

/** An agent CLI as a judge: isolated, and with no tools. */
export async function cliModel(
  name: CliName,
  chosen: Pick<CliOptions, "model" | "extraArgs">,
  price?: Price,
): Promise<Model> {
  const program = findProgram(name);
  const cli = await CLIS[name].load();
  const options = { ...chosen, allowShell: false, isolate: true };
  return {
    ...await identityOf(name, options),
    generate: ({ user: prompt }, meter) =>
      withWorkspace({}, async ({ dir: workspace }) => {
        const recorder = new Recorder(meter.secrets);
        chargeTo(recorder, priced(meter, price));
        const call = { ...options, program, prompt, followUps: [], workspace, scripts: [] };
        const text = await runConversation(name, cli, { ...call, role: "judge" }, recorder, meter);
        return { text, usage: recorder.usage };
      }),
  };
}

/**
 * Passes each report of usage on to the meter. Empty reports are skipped, because the meter would
 * take them for a call of unknown cost.
 */
function chargeTo(recorder: Recorder, meter: Meter): void {
  recorder.onSpend = (usage) => {
    if (tokensIn(usage) > 0 || usage.costUsd) meter.spend(usage);
  };
}

/**
 * The label includes the options, because they change what the skill can do. So each set-up has its
 * own history.
 */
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

/**
 * Tells the agent to read the skill by its path, unless skills are offered. Without the path, a CLI
 * might ignore the skill, be denied its skill tool, or prefer a personal skill of that name.
 */
function promptFor({ input, attachments, workspace, offer }: AgentRequest): string {
  return [
    !offer && workspace?.skillFolder &&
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
        // Symlinks are not followed: a version manager's shim picks the program by its own name.
        if (Deno.statSync(path).isFile) return resolve(path);
      } catch {
        // Skip a folder on PATH that cannot be read, as a shell does.
      }
    }
  }
  throw new InputError(`Cannot find ${name} on PATH. Install it, or choose another agent.`);
}

/** A query makes no call to a model, so it needs little time. */
const QUERY_MS = 60_000;
/** Much shorter than a model's reply takes, so that a trigger trial stops before the next reply. */
const POLL_MS = 50;

/** Runs a CLI once for the prompt and once for each follow-up, and gives the last answer. */
function runConversation(
  name: string,
  cli: CliAdapter,
  wanted: Omit<CliCall, "scratch">,
  recorder: Recorder,
  meter: Meter,
): Promise<string> {
  return withTempDir(async (scratch) => {
    const call = { ...wanted, scratch };
    const file = call.program;
    Deno.mkdirSync(join(scratch, "tmp"));
    const launch = await cli.launch(call);
    const emit = recordEvents(recorder);
    const reader = cli.reader(emit, call);
    const place = folderAndEnvOf(call, launch);
    const query: Query = (args) =>
      runProcess({ file, args }, {
        ...place,
        stdin: "",
        signal: AbortSignal.any([meter.signal, AbortSignal.timeout(QUERY_MS)]),
      }).catch((error) => {
        meter.signal.throwIfAborted();
        throw new CallError(`${name} ${args[0]}: ${reasonOf(error)}`);
      });

    async function answerTo({ args, stdin }: CliLaunch): Promise<string> {
      let unread = "";
      const polling = poll(call.offer?.untilLoaded ? reader.poll : undefined);
      const exited = await callProgram({ file, args }, {
        ...place,
        stdin,
        signal: polling.signal,
        onStdoutLine(line) {
          const event = tryJson(line);
          if (event !== undefined) reader.read(event);
          else unread ||= meter.secrets.redact(line);
        },
        onStderrLine(line) {
          recorder.log(line);
          reader.log?.(meter.secrets.redact(line));
        },
      }, meter).finally(polling.stop).finally(reader.close);

      // The CLI may have exited while a decided trigger trial was waiting for its usage.
      emit({ type: "usageKnown" });
      const { answer, error, isCutOff } = await reader.end(exited, query);
      // `end` may have found that a subagent loaded the skill.
      emit({ type: "usageKnown" });
      if (isCutOff) throw cutOff();
      // A CLI can report an error and still exit 0, so its own error is checked first.
      if (error !== undefined) throw cliFailure(name, `${name}: ${meter.secrets.redact(error)}`);
      if (exited.code !== 0) throw cliFailure(name, exitError(name, exited).message, exited.stderr);
      if (answer !== undefined) return withoutThinking(answer);
      const said = excerpt(unread, 200) || "nothing";
      throw new CallError(`${name} printed no result that could be read: ${said}`);
    }

    try {
      let answer = await answerTo(launch.run(call.prompt));
      for (const prompt of call.followUps) {
        if (!reader.session) throw new CallError(`${name} named no session to continue`);
        recorder.followUp(prompt);
        answer = await answerTo(launch.run(prompt, reader.session));
      }
      // The CLI reported no usage. Mark the cost as unknown, so that it is not shown as zero.
      if (tokensIn(recorder.usage) === 0 && !recorder.usage.costUsd) meter.spend(NO_USAGE);
      return answer;
    } catch (error) {
      if (error instanceof TriggerDecided) await reader.cutShort?.(query);
      // A CLI that timed out could not report its usage, so mark the cost as unknown.
      if (error instanceof LimitError && error.limit === "timeout") meter.spend(NO_USAGE);
      throw error;
    } finally {
      await launch.finish?.();
      reader.forget?.();
    }
  });
}

/** Writes a reader's events to the transcript. It throws once a trigger trial has its result. */
export function recordEvents(recorder: Recorder): Emit {
  let pendingStop: TriggerDecided | undefined;
  return (event) => {
    switch (event.type) {
      case "message":
        return recorder.say(event.text);
      case "call":
        try {
          recorder.call(event.tool, event.input, event);
        } catch (error) {
          if (!(error instanceof TriggerDecided && event.waitsForUsage)) throw error;
          pendingStop = error;
        }
        return;
      case "result":
        return recorder.finishCall(event.id, event);
      case "turn":
        return recorder.turn();
      case "usage":
        return recorder.spend(event.usage);
      case "usageKnown":
        if (pendingStop) throw pendingStop;
        return;
      case "hindrance":
        recorder.hindrance ??= event.reason;
        return;
      default:
        return event satisfies never;
    }
  };
}

function folderAndEnvOf(
  { workspace, scratch, variables }: CliCall,
  { env }: Launch,
): Pick<ProcessOptions, "cwd" | "env"> {
  const temp = join(scratch, "tmp");
  return {
    cwd: workspace,
    env: {
      ...variables,
      // opencode trusts PWD over its real working folder.
      PWD: workspace,
      // A repository above the workspace is not the agent's to see or change.
      GIT_CEILING_DIRECTORIES: dirname(workspace),
      TMPDIR: temp,
      TMP: temp,
      TEMP: temp,
      ...env,
    },
  };
}

/** Calls `check` at short intervals. If it throws, the signal aborts with that error. */
function poll(check?: () => void): { signal: AbortSignal; stop(): void } {
  const failed = new AbortController();
  const stop = (): void => clearInterval(timer);
  const timer = check && setInterval(() => {
    try {
      check();
    } catch (error) {
      stop();
      failed.abort(error);
    }
  }, POLL_MS);
  return { signal: failed.signal, stop };
}
