// Pass counts of tasks and checks, and the arithmetic that compares them.

import type { Confirmation, EvalRunRecord, TaskOutcome } from "../evals/record.ts";
import { exceeds } from "../support/numbers.ts";

/** Passes out of trials. */
export interface Tally {
  passes: number;
  trials: number;
}

export const UNTRIED: Tally = { passes: 0, trials: 0 };

/**
 * The prior for a check's pass rate: the possible rates, each with its probability. It follows
 * published repeat runs of real models, where most checks nearly always pass or nearly always fail.
 */
export const RATES: { rate: number; chance: number }[] = [
  { rate: 0.02, chance: 0.14 },
  { rate: 0.2, chance: 0.06 },
  { rate: 0.4, chance: 0.06 },
  { rate: 0.6, chance: 0.08 },
  { rate: 0.75, chance: 0.1 },
  { rate: 0.87, chance: 0.12 },
  { rate: 0.95, chance: 0.14 },
  { rate: 0.995, chance: 0.3 },
];

export function pooled(tallies: Tally[]): Tally {
  const total = { passes: 0, trials: 0 };
  for (const { passes, trials } of tallies) {
    total.passes += passes;
    total.trials += trials;
  }
  return total;
}

/** Whether some trials passed and some failed. */
export function varies({ passes, trials }: Tally): boolean {
  return passes > 0 && passes < trials;
}

/**
 * The probability of one sequence of results with this tally, for a check that passes at `rate`.
 */
export function chanceOf({ passes, trials }: Tally, rate: number): number {
  return rate ** passes * (1 - rate) ** (trials - passes);
}

/**
 * Scales a tally down to at most `most` trials, at the same pass rate. A long tally would claim
 * more precision than the coarse steps of `RATES` have, and its probability would underflow to 0.
 */
export function capSampleSize({ passes, trials }: Tally, most = 24): Tally {
  return trials > most ? { passes: passes * most / trials, trials: most } : { passes, trials };
}

export const hasFailed = ({ passes, trials }: Tally): boolean => passes < trials;

/** Names one check of a task, or the task as a whole. */
export interface CheckRef {
  fingerprint: string;
  /** The check's index in the task. It is not set for the task as a whole. */
  check?: number;
}

/** A task or a check that two runs share, with its pass rate in each. */
export interface ComparedCheck extends CheckRef {
  id: string;
  before: number;
  now: number;
  /** False if the later run has no result for it. */
  judged: boolean;
}

/** A task's checks. A task that is only scored on metrics has none, and counts as one check. */
export function checksOf({ fingerprint, checks }: TaskOutcome): CheckRef[] {
  return checks?.map((_, check) => ({ fingerprint, check })) ?? [{ fingerprint }];
}

/** The checks that a stored proof names. Proofs that 0.2.0 wrote name only whole tasks. */
export function provenChecks({ tasks, checks }: Confirmation): CheckRef[] {
  return tasks.map((fingerprint, i) => ({ fingerprint, check: checks?.[i] ?? undefined }));
}

export function tallyOf(task: TaskOutcome | undefined, check?: number): Tally {
  if (!task) return UNTRIED;
  return {
    passes: check === undefined ? task.passes : task.checks?.[check] ?? 0,
    trials: task.trials,
  };
}

/** The pass rate. With no judged trial it is 1, so that an error never looks like a drop. */
export function rateOf({ passes, trials }: Tally): number {
  return trials === 0 ? 1 : passes / trials;
}

export function byFingerprint<T extends CheckRef>(
  { tasks }: { tasks?: readonly T[] },
): Map<string, T> {
  return new Map(tasks?.map((task) => [task.fingerprint, task]));
}

/** The tasks that both runs have, or each of their checks, in the later run's order. */
export function sharedChecks(
  earlier: Pick<EvalRunRecord, "tasks">,
  later: Pick<EvalRunRecord, "tasks">,
  level: "tasks" | "checks",
): ComparedCheck[] {
  const known = byFingerprint(earlier);
  return (later.tasks ?? []).flatMap((task) => {
    const { id, fingerprint } = task;
    const old = known.get(fingerprint);
    if (!old) return [];
    const units: CheckRef[] = level === "checks" ? checksOf(old) : [{ fingerprint }];
    return units.map(({ check }) => ({
      id,
      fingerprint,
      check,
      before: rateOf(tallyOf(old, check)),
      now: rateOf(tallyOf(task, check)),
      judged: task.trials > 0,
    }));
  });
}

export const isWorse = (unit: ComparedCheck): boolean => exceeds(unit.before, unit.now);
export const isBetter = (unit: ComparedCheck): boolean =>
  unit.judged && exceeds(unit.now, unit.before);

/** How a suite's later trials differ from its earlier ones. */
export interface SuiteDifference {
  /** The mean fall in its tasks' pass rates. */
  loss: number;
  /** The same fall in standard errors, by the Cochran–Mantel–Haenszel test. */
  z: number;
}

/**
 * Compares each task's later trials with its earlier ones. A task that lacks either is left out.
 */
export function differenceOf(tasks: [before: Tally, now: Tally][]): SuiteDifference {
  const both = tasks.filter(([before, now]) => before.trials > 0 && now.trials > 0);
  let [loss, shortfall, variance] = [0, 0, 0];
  for (const [before, now] of both) {
    const { passes, trials } = pooled([before, now]);
    const rate = passes / trials;
    loss += (before.passes / before.trials - now.passes / now.trials) / both.length;
    shortfall += now.trials * rate - now.passes;
    variance += before.trials * now.trials * rate * (1 - rate) / (trials - 1);
  }
  return { loss, z: variance > 0 ? shortfall / Math.sqrt(variance) : 0 };
}
