import { tokensIn } from "../../evals/spent.ts";
import { NO_USAGE } from "../../evals/transcript.ts";
import { reasonOf } from "../../support/errors.ts";
import { dirname, join } from "../../support/paths.ts";
import { type ProcessOptions, runProcess } from "../../support/process.ts";
import { withTempDir } from "../../support/tempDir.ts";
import { excerpt } from "../../support/text.ts";
import { tryJson } from "../../support/values.ts";
import { CallError, cutOff, LimitError } from "../errors.ts";
import type { Meter } from "../model.ts";
import { withoutThinking } from "../models/thinking.ts";
import { Settled } from "../offer.ts";
import { callProgram, exitError } from "../program.ts";
import type { Recorder } from "../recorder.ts";
import type { Cli, CliCall, Launch, Query, Run } from "./cli.ts";
import { failureOf } from "./failure.ts";

/** A query makes no call to a model, so it needs little time. */
const QUERY_MS = 60_000;
/** Far less than a model takes to reply. */
const POLL_MS = 50;

/** Runs a CLI once for the prompt and once for each follow-up, and gives the last answer. */
export function converse(
  name: string,
  cli: Cli,
  wanted: Omit<CliCall, "scratch">,
  recorder: Recorder,
  meter: Meter,
): Promise<string> {
  return withTempDir(async (scratch) => {
    const call = { ...wanted, scratch };
    const file = call.program;
    Deno.mkdirSync(join(scratch, "tmp"));
    const launch = await cli.launch(call);
    const reader = cli.reader(recorder, call);
    const place = placeOf(call, launch);
    const query: Query = (args) =>
      runProcess({ file, args }, {
        ...place,
        stdin: "",
        signal: AbortSignal.any([meter.signal, AbortSignal.timeout(QUERY_MS)]),
      }).catch((error) => {
        meter.signal.throwIfAborted();
        throw new CallError(`${name} ${args[0]}: ${reasonOf(error)}`);
      });

    async function answerTo({ args, stdin }: Run): Promise<string> {
      let unread = "";
      const polling = poll(call.offer?.untilLoaded ? reader.poll : undefined);
      const exited = await callProgram({ file, args }, {
        ...place,
        stdin,
        signal: polling.signal,
        onStdoutLine(line) {
          const event = tryJson(line);
          if (event !== undefined) reader.event(event);
          else unread ||= meter.secrets.redact(line);
        },
        onStderrLine(line) {
          recorder.log(line);
          reader.log?.(meter.secrets.redact(line));
        },
      }, meter).finally(polling.stop).finally(reader.close);

      // A CLI can report an error and still exit 0, so its output comes first.
      const { answer, error, isCutOff } = await reader.end(exited, query);
      if (isCutOff) throw cutOff();
      if (error !== undefined) throw failureOf(name, `${name}: ${meter.secrets.redact(error)}`);
      if (exited.code !== 0) throw failureOf(name, exitError(name, exited).message, exited.stderr);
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
      // An answer with no count of tokens was not free.
      if (tokensIn(recorder.usage) === 0 && !recorder.usage.costUsd) meter.spend(NO_USAGE);
      return answer;
    } catch (error) {
      if (error instanceof Settled) await reader.cutShort?.(query);
      // It may have worked for minutes, and was ended before it could say at what cost.
      if (error instanceof LimitError && error.limit === "timeout") meter.spend(NO_USAGE);
      throw error;
    } finally {
      await launch.finish?.();
      reader.forget?.();
    }
  });
}

function placeOf(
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

/** Calls `check` again and again. What it throws aborts the signal. */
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
