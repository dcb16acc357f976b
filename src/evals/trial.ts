import * as v from "valibot";
import { LIMITS } from "../support/limits.ts";
import { cut } from "../support/text.ts";
import { SpentSchema } from "./spent.ts";
import { OfferSchema, TranscriptSchema, UsageSchema } from "./transcript.ts";

// Trials are stored in journals and shards, so their types come from schemas.

const Common = {
  /** The agent's time and tokens, without the judge's. */
  durationMs: v.number(),
  tokens: v.number(),
  usage: v.optional(UsageSchema),
  /** With the judge's calls, and retries. */
  spent: v.optional(SpentSchema),
  /** The tool calls that the agent was not allowed to make. */
  denied: v.optional(v.array(v.string())),
  /** As in the transcript, which reports and shards do not have. */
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

/** One attempt at one task: judged, or an error, which is never a failure. */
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

/** The version of a skill that stands for running without it. */
export const NO_SKILL = "none";

export function isJudged(trial: Trial): trial is JudgedTrial {
  return trial.status === "judged";
}

/** A run's answers share this much memory, however many there are. */
const ANSWERS_CHARS = 8_000_000;
const FEWEST_ANSWER_CHARS = 2_000;

/** How much of each answer a run of so many trials holds in memory. */
export function answerCharsFor(trials: number): number {
  // A little over the journal's limit, to leave the note on an answer that was cut to that.
  const most = LIMITS.answerChars + 100;
  return Math.max(FEWEST_ANSWER_CHARS, Math.min(most, Math.floor(ANSWERS_CHARS / trials)));
}

/** A trial as it is held in memory: with no transcript, and at most so much of its answer. */
export function abridged({ transcript: _, ...trial }: Trial, answerChars: number): Trial {
  return trial.answer === undefined ? trial : { ...trial, answer: cut(trial.answer, answerChars) };
}
