import { NO_USAGE, type Usage } from "../evals/transcript.ts";
import { asText } from "../support/values.ts";
import type { Agent } from "./agent.ts";
import { CallError } from "./errors.ts";
import type { Identity, Meter, Model } from "./model.ts";

/** What an agent that is a function is given for one trial. */
export interface AgentInput {
  taskId: string;
  input: string;
  /** The body of the SKILL.md under test; empty in a trial without the skill. */
  skill: string;
  /** The path of that file, beside the skill's other files. */
  skillPath: string;
  /** A fresh folder with the attachments. File checks look here. */
  workspace: string;
  /** Aborts at the timeout, or when the run is stopped. */
  signal: AbortSignal;
}

/** An answer, with what the agent did to reach it. */
export interface AgentOutput {
  answer: string;
  toolCalls?: { tool: string; input?: unknown; output?: unknown }[];
  usage?: Partial<Usage>;
}

/** An agent of your own. If it throws, the trial is unjudged. */
export type AgentFunction = (
  input: AgentInput,
) => string | AgentOutput | Promise<string | AgentOutput>;

/** A judge of your own: it is given the prompt, and replies as a model would. */
export type JudgeFunction = (prompt: string, signal: AbortSignal) => string | Promise<string>;

const IDENTITY: Identity = { label: "function", description: "a function", provider: "function" };

export function functionAgent(agent: AgentFunction): Agent {
  return {
    ...IDENTITY,
    abilities: { workspace: true, toolCalls: true, shell: true, otherVersions: true },
    async run({ taskId, input, skill, workspace }, recorder, meter) {
      const { dir, skillPath } = workspace!;
      const given = await callFunction(
        meter,
        (signal) =>
          agent({ taskId, input, skill: skill?.body ?? "", skillPath, workspace: dir, signal }),
      );
      const output = typeof given === "string" ? { answer: given } : given;
      if (typeof output?.answer !== "string") {
        throw new CallError("the agent's function gave no answer. Return text, or { answer }.");
      }
      recorder.transcript.reportsTools = output.toolCalls !== undefined;
      for (const call of output.toolCalls ?? []) {
        recorder.call(call.tool, call.input, { output: asText(call.output) });
      }
      recorder.spend(output.usage ?? {});
      return output.answer;
    },
  };
}

export function functionModel(judge: JudgeFunction): Model {
  return {
    ...IDENTITY,
    generate: async ({ user }, meter) => ({
      text: asText(await callFunction(meter, (signal) => judge(user, signal))),
      usage: NO_USAGE,
    }),
  };
}

/** A function may ignore its signal, so the timeout does not wait for it. */
function callFunction<T>(meter: Meter, run: (signal: AbortSignal) => T | Promise<T>): Promise<T> {
  return meter.call((signal) =>
    new Promise((resolve, reject) => {
      signal.addEventListener("abort", () => reject(signal.reason));
      Promise.resolve(signal).then(run).then(resolve, reject);
    })
  );
}
