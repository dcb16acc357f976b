import type { EvalRunRecord, TaskOutcome } from "../../evals/record.ts";
import { exceeds, highest, mean } from "../../support/numbers.ts";
import { type Tally, UNTRIED } from "../weighing/rates.ts";

/** What is counted: whole tasks, or each check of each task. */
export type Level = "tasks" | "checks";

/** A task that two runs share, or one of its checks. */
export interface Unit {
  id: string;
  fingerprint: string;
  /** The check's index; nothing for a whole task. */
  check?: number;
  /** Its pass rate in the reference, and in the current run. */
  before: number;
  now: number;
  /** False if the current run has no result for it. */
  judged: boolean;
}

export function tallyOf(task: TaskOutcome | undefined, check?: number): Tally {
  if (!task) return UNTRIED;
  return {
    passes: check === undefined ? task.passes : task.checks?.[check] ?? 0,
    trials: task.trials,
  };
}

/** An unjudged task counts as passed, so that an error never makes a drop. */
export function rateOf(task: TaskOutcome, check?: number): number {
  if (task.trials === 0) return 1;
  return (check === undefined ? task.passes : task.checks?.[check] ?? 0) / task.trials;
}

export function byFingerprint<T extends { fingerprint: string }>(
  { tasks }: { tasks?: readonly T[] },
): Map<string, T> {
  return new Map(tasks?.map((task) => [task.fingerprint, task]));
}

/** The units that both runs have, in the current run's order. */
export function unitsOf(
  reference: Pick<EvalRunRecord, "tasks">,
  current: EvalRunRecord,
  level: Level,
): Unit[] {
  const earlier = byFingerprint(reference);
  return (current.tasks ?? []).flatMap((task) => {
    const old = earlier.get(task.fingerprint);
    if (!old) return [];
    const checks = level === "checks" && old.checks ? [...old.checks.keys()] : [undefined];
    return checks.map((check) => ({
      id: task.id,
      fingerprint: task.fingerprint,
      check,
      before: rateOf(old, check),
      now: rateOf(task, check),
      judged: task.trials > 0,
    }));
  });
}

export const isWorse = (unit: Unit): boolean => exceeds(unit.before, unit.now);
export const isBetter = (unit: Unit): boolean => unit.judged && exceeds(unit.now, unit.before);

/**
 * One unit for each task, with what it counts for. A task's checks tend to fail
 * together, so the one that fell furthest stands for all those that fell.
 */
export function onePerTask(units: Unit[]): (Unit & { weight: number })[] {
  const tasks = [...Map.groupBy(units, ({ fingerprint }) => fingerprint).values()];
  const usualCount = mean(tasks.map((checks) => checks.length));
  return tasks.map((checks) => ({
    ...highest(checks, ({ before, now }) => 2 * (before - now) + before)!,
    weight: (checks.filter(isWorse).length || 1) / usualCount,
  }));
}
