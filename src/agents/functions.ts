import * as v from "valibot";
import { NO_USAGE, type Usage } from "../evals/trial.ts";
import { reasonOf } from "../support/errors.ts";
import { Text, validate } from "../support/validate.ts";
import { asText, isObject } from "../support/values.ts";
import type { Agent } from "./agent.ts";
import { CallError, type Identity, type Meter, type Model } from "./model.ts";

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
  usage?: Partial<Omit<Usage, "cacheWriteTokens">>;
}

/** An agent of your own. If it throws, the trial is unjudged. */
export type AgentFunction = (
  input: AgentInput,
) => string | AgentOutput | Promise<string | AgentOutput>;

/** A judge of your own: it is given the prompt, and replies as a model would. */
export type JudgeFunction = (prompt: string, signal: AbortSignal) => string | Promise<string>;

const Amount = v.optional(v.pipe(v.number(), v.minValue(0), v.maxValue(Number.MAX_SAFE_INTEGER)));
const Json = v.optional(v.custom(isJson, "cannot be written as JSON. Give plain data."));

const OutputSchema = v.object({
  answer: v.string(),
  toolCalls: v.optional(v.array(v.object({ tool: Text, input: Json, output: Json }))),
  usage: v.optional(
    v.object({ inputTokens: Amount, cachedTokens: Amount, outputTokens: Amount, costUsd: Amount }),
  ),
});

export function functionAgent(agent: AgentFunction, name?: string): Agent {
  return {
    ...identityOf(name),
    abilities: { workspace: true, toolCalls: true, shell: true, otherVersions: true },
    async run({ taskId, input, skill, workspace }, recorder, meter) {
      const { dir, skillPath } = workspace!;
      const given = await callFunction(
        meter,
        (signal) =>
          agent({ taskId, input, skill: skill?.body ?? "", skillPath, workspace: dir, signal }),
      );
      const output = outputOf(given);
      recorder.transcript.reportsTools = output.toolCalls !== undefined;
      for (const call of output.toolCalls ?? []) {
        recorder.call(call.tool, call.input, { output: asText(call.output) });
      }
      recorder.spend(output.usage ?? {});
      meter.spend(recorder.usage);
      return output.answer;
    },
  };
}

export function functionModel(judge: JudgeFunction, name?: string): Model {
  return {
    ...identityOf(name),
    async generate({ user }, meter) {
      const text = asText(await callFunction(meter, (signal) => judge(user, signal)));
      meter.spend(NO_USAGE);
      return { text, usage: NO_USAGE };
    },
  };
}

function identityOf(name?: string): Identity {
  return name === undefined
    ? { label: "function", description: "a function", provider: "function" }
    : { label: `function:${name}`, description: `the function ${name}`, provider: "function" };
}

function outputOf(given: unknown): AgentOutput {
  if (typeof given === "string") return { answer: given };
  if (!isObject(given)) {
    throw new CallError("the agent's function gave no answer. Return text, or { answer }.");
  }
  try {
    return validate(OutputSchema, given);
  } catch (error) {
    throw new CallError(`the agent's function gave a bad result: ${reasonOf(error)}`);
  }
}

function isJson(value: unknown): boolean {
  try {
    return JSON.stringify(value) !== undefined;
  } catch {
    return false;
  }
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
