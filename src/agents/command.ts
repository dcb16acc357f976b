import * as v from "valibot";
import { NO_USAGE } from "../evals/trial.ts";
import { reasonOf } from "../support/errors.ts";
import { isFile } from "../support/files.ts";
import { hashOf } from "../support/hash.ts";
import { LIMITS } from "../support/limits.ts";
import { forEachLine } from "../support/lines.ts";
import { type Exited, type ProcessOptions, runProcess } from "../support/process.ts";
import { inShell, type Program } from "../support/shell.ts";
import { excerpt } from "../support/text.ts";
import { asText, tryJson } from "../support/values.ts";
import type { Agent } from "./agent.ts";
import { CallError, type Identity, type Meter, type Model } from "./model.ts";
import { TriggerDecided } from "./offer.ts";
import type { Recorder } from "./recorder.ts";
import { variablesFor, withWorkspace } from "./workspace.ts";

const ReportedCall = v.object({
  tool: v.string(),
  input: v.optional(v.unknown()),
  output: v.optional(v.unknown()),
});

/** A shell command as an agent: the input is on stdin and the answer on stdout. */
export async function commandAgent(command: string, readsSkill: boolean): Promise<Agent> {
  const otherVersions = readsSkill || command.includes("SKILLTRACK_SKILL");
  return {
    ...await identityOf(command),
    abilities: { workspace: true, toolCalls: true, shell: true, otherVersions },
    async run({ input, taskId, workspace }, recorder, meter) {
      const answer = runCommand(command, meter, {
        stdin: input,
        env: variablesFor(workspace!, taskId),
        onStderrLine: (line) => recorder.log(line),
      });
      // Record the tool calls even if the command failed. Its failure is still the error to report.
      await answer.catch(() => {});
      const badLine = readCalls(workspace!.transcriptPath, recorder);
      if (badLine === undefined) return answer;
      await answer;
      throw new CallError(
        `line ${badLine} of $SKILLTRACK_TRANSCRIPT is not a tool call. ` +
          'Write one JSON object a line, such as {"tool": "shell", "input": {"command": "ls"}}.',
      );
    },
  };
}

/** A shell command as a judge: the prompt is on stdin and the reply on stdout. */
export async function commandModel(command: string): Promise<Model> {
  return {
    ...await identityOf(command),
    generate: ({ taskId, user }, meter) =>
      withWorkspace({}, async (workspace) => ({
        text: await runCommand(command, meter, {
          stdin: user,
          env: variablesFor(workspace, taskId),
        }),
        usage: NO_USAGE,
      })),
  };
}

async function identityOf(command: string): Promise<Identity> {
  // The text may hold a key, so only its hash is ever stored or shown.
  const label = `command:${(await hashOf(command)).slice(0, 8)}`;
  return { label, description: `${label} on this machine`, provider: "command" };
}

async function runCommand(
  command: string,
  meter: Meter,
  options: Omit<ProcessOptions, "signal">,
): Promise<string> {
  const exited = await callProgram(inShell(command), options, meter);
  // A command does not say what it cost.
  meter.spend(NO_USAGE);
  if (exited.code !== 0) throw exitError("the command", exited);
  return exited.stdout;
}

/** Records the calls that the command reported. Gives the first line that is not one. */
function readCalls(path: string, recorder: Recorder): number | undefined {
  recorder.transcript.reportsTools = isFile(path);
  let number = 0;
  let badLine: number | undefined;
  forEachLine(path, LIMITS.replyBytes, (line) => {
    number++;
    if (line?.trim() === "") return;
    const { success, output: call } = v.safeParse(ReportedCall, tryJson(line?.trim() ?? ""));
    if (success) recorder.call(call.tool, call.input, { output: asText(call.output) });
    else badLine ??= number;
  });
  return badLine;
}

const STDERR_SHOWN = 300;

/** Runs a program as one metered call. Its stderr comes back redacted. */
export function callProgram(
  program: Program,
  options: Omit<ProcessOptions, "signal"> & { signal?: AbortSignal },
  meter: Meter,
): Promise<Exited> {
  return meter.call(async (metered) => {
    const signal = options.signal ? AbortSignal.any([metered, options.signal]) : metered;
    try {
      const exited = await runProcess(program, { ...options, signal });
      return { ...exited, stderr: meter.secrets.redact(exited.stderr) };
    } catch (error) {
      if (error instanceof CallError || error instanceof TriggerDecided) throw error;
      throw new CallError(`${program.file}: ${reasonOf(error)}`);
    }
  });
}

/** Explains why a program failed. It quotes the end of stderr, where the cause usually is. */
export function exitError(name: string, { code, stderr }: Exited): CallError {
  const said = excerpt(stderr.trim().slice(-STDERR_SHOWN), STDERR_SHOWN);
  return new CallError(`${name} exited with code ${code}${said && `: ${said}`}`);
}
