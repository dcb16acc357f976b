// A run of a suite with all its trials, and how it is summed up as a history line.
import * as v from "valibot";
import { mean, round, sum } from "../support/numbers.ts";
import type { Secrets } from "../support/secrets.ts";
import { excerpt } from "../support/text.ts";
import { type EvalRunRecord, FORMAT, GRADING, type TaskOutcome, type TrialCost } from "./record.ts";
import { SpentSchema, tokensIn, totalSpent, UNKNOWN_SPENT } from "./spent.ts";
import { isJudged, type JudgedTrial, type Trial, TrialSchema } from "./trial.ts";

// Runs are stored in journals and shards, so their types come from schemas.

const TaskRunSchema = v.object({
  id: v.string(),
  fingerprint: v.string(),
  input: v.string(),
  reference: v.optional(v.string()),
  /** Whether the skill should be loaded, if the task says. */
  shouldLoad: v.optional(v.boolean()),
  trials: v.array(TrialSchema),
  /** The attempts that hit the time or token limit, including those before a `--resume`. */
  timeouts: v.optional(v.number()),
});

export const RunSchema = v.object({
  runId: v.string(),
  member: v.string(),
  suiteName: v.string(),
  version: v.string(),
  skillHash: v.optional(v.string()),
  versionHash: v.optional(v.string()),
  suitePath: v.optional(v.string()),
  skillPath: v.optional(v.string()),
  agent: v.optional(v.string()),
  judge: v.optional(v.string()),
  commit: v.optional(v.string()),
  note: v.optional(v.string()),
  compared: v.optional(v.boolean()),
  narrowed: v.optional(v.boolean()),
  goneCount: v.optional(v.number()),
  continues: v.optional(v.object({ member: v.string(), suiteName: v.string() })),
  spent: v.optional(SpentSchema),
  tasks: v.array(TaskRunSchema),
});

export type TaskRun = v.InferOutput<typeof TaskRunSchema>;
/** A run with its answers and reasons, which the history leaves out. */
export type Run = v.InferOutput<typeof RunSchema>;

export function newRunId(): string {
  return crypto.randomUUID().replace("-", "").slice(0, 12);
}

/** Returns why a task has no result, or undefined if it ran and all its trials were judged. */
export function errorOf(task: TaskRun): string | undefined {
  if (task.trials.length === 0) return "not run";
  return task.trials.find((trial) => trial.status === "error")?.error;
}

/** The first trial of a task that was judged and failed. */
export function failureOf(task: TaskRun): JudgedTrial | undefined {
  return task.trials.filter(isJudged).find((trial) => !trial.passed);
}

export function spentOn(tasks: TaskRun[], what: "durationMs" | "tokens"): number {
  return sum(tasks.flatMap((task) => task.trials.map((trial) => trial[what])));
}

export function outcomeOf({ id, fingerprint, trials, timeouts }: TaskRun): TaskOutcome {
  const judged = trials.filter(isJudged);
  const count = (passed: (trial: JudgedTrial) => boolean): number => judged.filter(passed).length;
  const checks = (judged[0]?.checks ?? []).map((_, i) => count((trial) => trial.checks[i]?.passed));
  return {
    id,
    fingerprint,
    passes: count((trial) => trial.passed),
    trials: judged.length,
    ...(checks.length > 0 && { checks }),
    ...(timeouts && { timeouts }),
  };
}

function meanScores(all: Record<string, number>[]): Record<string, number> {
  const byName = Map.groupBy(all.flatMap((scores) => Object.entries(scores)), ([name]) => name);
  return Object.fromEntries(
    [...byName].map(([name, entries]) => [name, mean(entries.map(([, score]) => score))]),
  );
}

/** A task's scores, averaged over its judged trials. */
export function scoresOf(task: TaskRun): Record<string, number> {
  return meanScores(task.trials.filter(isJudged).map((trial) => trial.scores));
}

/** Each score's mean over the tasks that have it, rounded as agenthood does. */
export function aggregateOf(tasks: TaskRun[]): Record<string, number> {
  const scores = Object.entries(meanScores(tasks.map(scoresOf)));
  return Object.fromEntries(scores.map(([name, score]) => [name, round(score, 4)]));
}

/** The mean share of trials passed, over the judged tasks; -1 with none. */
export function passRateOf(outcomes: readonly TaskOutcome[]): number {
  const judged = outcomes.filter((task) => task.trials > 0);
  return judged.length === 0 ? -1 : mean(judged.map((task) => task.passes / task.trials));
}

/**
 * Returns the mean cost of the judged trials, or undefined if they report no tokens and no cost.
 */
export function trialCostOf(all: Trial[]): TrialCost | undefined {
  const trials = all.filter(isJudged);
  const total = totalSpent(trials.map(({ spent = UNKNOWN_SPENT }) => spent));
  if (tokensIn(total) === 0 && !total.costUsd) return undefined;
  return {
    agentTokens: round(mean(trials.map(({ tokens }) => tokens)), 1),
    tokens: round(tokensIn(total) / trials.length, 1),
    costUsd: total.costUsd === null ? null : round(total.costUsd / trials.length, 9),
  };
}

/** The history line for a run, before any verdict on it. */
export function recordOf(run: Run, timestamp: string): EvalRunRecord {
  const { version, member, suiteName, tasks, ...identity } = run;
  const outcomes = tasks.map(outcomeOf);
  const perTrial = trialCostOf(tasks.flatMap((task) => task.trials));
  const errorCount = tasks.filter((task) => errorOf(task) !== undefined).length;
  return {
    version,
    timestamp,
    member,
    suiteName,
    passRate: passRateOf(outcomes),
    aggregate: aggregateOf(tasks),
    taskCount: tasks.length,
    durationMs: spentOn(tasks, "durationMs"),
    format: FORMAT,
    grading: GRADING,
    ...identity,
    ...(perTrial && { perTrial }),
    errorCount,
    ...(errorCount > 0 && { incomplete: true }),
    tasks: outcomes,
  };
}

export const MOST_NOTE_CHARS = 200;

/** A label for a run, as the user gives it. */
export const Note: v.GenericSchema<string> = v.pipe(
  v.string(),
  v.check(
    (text) => text.trim() !== "" && text.length <= MOST_NOTE_CHARS,
    `expected 1 to ${MOST_NOTE_CHARS} characters. Write a short label.`,
  ),
);

/** A note as the history keeps it: one line, with no secret and no control character. */
export function storedNote(text: string, secrets: Secrets): string {
  const plain = secrets.redact(text).replace(/[\p{Control}\p{Bidi_Control}]/gu, " ");
  return excerpt(plain, MOST_NOTE_CHARS).toWellFormed();
}
