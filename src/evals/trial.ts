// One attempt at one task, with its transcript. Both are stored in journals and read back, so their
// types come from schemas.
import * as v from "valibot";
import { LIMITS } from "../support/limits.ts";
import { cut } from "../support/text.ts";
import { SpentSchema } from "./spent.ts";

const UsageSchema = v.object({
  /** All of the input, cached or not. */
  inputTokens: v.number(),
  /** The part of the input that was read from a cache. */
  cachedTokens: v.number(),
  /** The part of one call's input that was written to a cache, which costs more. */
  cacheWriteTokens: v.optional(v.number()),
  /** The output tokens, including those spent on thinking. */
  outputTokens: v.number(),
  /** The cost in US dollars. It is set only if the agent reports it. */
  costUsd: v.optional(v.number()),
});

const MessageSchema = v.object({
  type: v.literal("message"),
  text: v.string(),
  /** Set on a follow-up prompt. Any other message is the agent's. */
  isPrompt: v.optional(v.boolean()),
});

const ToolCallSchema = v.object({
  type: v.literal("tool"),
  /** The agent's own name for the tool. */
  tool: v.string(),
  /** What the tool does, in the same word for every agent. */
  kind: v.optional(v.picklist(["read", "write", "shell", "skill"])),
  /** The path, command or skill that it was given. */
  target: v.optional(v.string()),
  /** As JSON. */
  input: v.string(),
  output: v.optional(v.string()),
  status: v.picklist(["ok", "error", "denied"]),
});

const FileChangeSchema = v.object({
  path: v.string(),
  change: v.picklist(["made", "changed", "deleted"]),
  /** The start of its text, or all of it. */
  text: v.optional(v.string()),
  /** What is left out of `text`, and why. */
  note: v.optional(v.string()),
});

/** For a trial in which the agent chose among skills: the one under test, and those it loaded. */
const OfferSchema = v.object({ own: v.string(), loaded: v.array(v.string()) });

const TranscriptSchema = v.object({
  /** What the agent said and did, in order. */
  steps: v.array(v.variant("type", [MessageSchema, ToolCallSchema])),
  /** False if the agent may have called tools that are not among the steps. */
  reportsTools: v.boolean(),
  offer: v.optional(OfferSchema),
  stderr: v.optional(v.string()),
  files: v.array(FileChangeSchema),
});

export type Usage = v.InferOutput<typeof UsageSchema>;
export type ToolCall = v.InferOutput<typeof ToolCallSchema>;
export type FileChange = v.InferOutput<typeof FileChangeSchema>;
/** What happened in a trial, with secrets removed and long texts cut. */
export type Transcript = v.InferOutput<typeof TranscriptSchema>;

export const NO_USAGE: Readonly<Usage> = { inputTokens: 0, cachedTokens: 0, outputTokens: 0 };

export function addUsage(a: Usage, b: Partial<Usage>): Usage {
  return {
    inputTokens: a.inputTokens + (b.inputTokens ?? 0),
    cachedTokens: a.cachedTokens + (b.cachedTokens ?? 0),
    outputTokens: a.outputTokens + (b.outputTokens ?? 0),
    costUsd: b.costUsd === undefined ? a.costUsd : (a.costUsd ?? 0) + b.costUsd,
  };
}

export function toolCallsIn({ steps }: Pick<Transcript, "steps">): ToolCall[] {
  return steps.filter((step) => step.type === "tool");
}

/** A call in a few words, such as `Bash: npm test`. */
export function describeCall({ tool, target, input }: ToolCall): string {
  return `${tool}: ${target ?? input}`;
}

const Common = {
  /** The agent's time and tokens, without the judge's. */
  durationMs: v.number(),
  tokens: v.number(),
  usage: v.optional(UsageSchema),
  /** The whole cost, including the judge's calls and any retries. */
  spent: v.optional(SpentSchema),
  /** The tool calls that the agent was not allowed to make. */
  denied: v.optional(v.array(v.string())),
  /** A copy of the transcript's `offer`, since reports and shards have no transcript. */
  offer: v.optional(OfferSchema),
  /** Its workspace, if that was kept. */
  workspace: v.optional(v.string()),
  /** Only in the journal, so that memory does not grow with a run. */
  transcript: v.optional(TranscriptSchema),
};

const JudgedSchema = v.object({
  status: v.literal("judged"),
  answer: v.string(),
  passed: v.boolean(),
  checks: v.array(
    v.object({ label: v.string(), passed: v.boolean(), reason: v.optional(v.string()) }),
  ),
  /** Each metric's score, and under `assertions` the share of checks passed. */
  scores: v.record(v.string(), v.number()),
  /** The judge's reason for each metric's score. */
  reasons: v.record(v.string(), v.string()),
  ...Common,
});

export const LimitSchema = v.picklist(["timeout", "maxTokens"]);

/** The option that sets a limit on one call. */
export type Limit = v.InferOutput<typeof LimitSchema>;

export const TrialSchema = v.variant("status", [
  JudgedSchema,
  v.object({
    status: v.literal("error"),
    error: v.string(),
    /** The limit that the agent ran into, if that is the error. */
    overran: v.optional(LimitSchema),
    answer: v.optional(v.string()),
    ...Common,
  }),
]);

/** One attempt at one task. If it ended in an error, it counts neither as passed nor as failed. */
export type Trial = v.InferOutput<typeof TrialSchema>;
export type JudgedTrial = v.InferOutput<typeof JudgedSchema>;

export const TrialEntrySchema = v.object({
  /** The hash of the version of the skill that ran. */
  skill: v.string(),
  task: v.string(),
  /** Counts the trials of this task on this version, from 0. */
  number: v.number(),
  /** Set for a trial that is no part of the run's pass rate. */
  extra: v.optional(v.boolean()),
  trial: TrialSchema,
});

/** A trial, and its place in a run. */
export type TrialEntry = v.InferOutput<typeof TrialEntrySchema>;

/** The version name that means running without the skill, as in `--against none`. */
export const NO_SKILL = "none";

export function isJudged(trial: Trial): trial is JudgedTrial {
  return trial.status === "judged";
}

/** The most characters that all the answers of a run may take in memory. */
const ANSWERS_CHARS = 8_000_000;
const FEWEST_ANSWER_CHARS = 2_000;

/** How much of each answer a run of so many trials holds in memory. */
export function answerCharsFor(trials: number): number {
  // An answer that was cut for the journal has a note added. The margin avoids cutting it again.
  const most = LIMITS.answerChars + 100;
  return Math.max(FEWEST_ANSWER_CHARS, Math.min(most, Math.floor(ANSWERS_CHARS / trials)));
}

/** A trial as it is held in memory: with no transcript, and at most so much of its answer. */
export function abridged({ transcript: _, ...trial }: Trial, answerChars: number): Trial {
  return trial.answer === undefined ? trial : { ...trial, answer: cut(trial.answer, answerChars) };
}
