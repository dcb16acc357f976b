import type { Confirmation, EvalRunRecord, TaskOutcome } from "../../evals/record.ts";
import { exceeds } from "../../support/numbers.ts";
import { type Tally, UNTRIED } from "../rates.ts";

/** One check of a task, or the task as a whole. */
export interface Unit {
  fingerprint: string;
  /** The check's index; nothing for the whole task. */
  check?: number;
}

/** A task or a check that two runs share, with its pass rate in each. */
export interface SharedUnit extends Unit {
  id: string;
  before: number;
  now: number;
  /** False if the later run has no result for it. */
  judged: boolean;
}

/** A task's checks. One that is only scored on metrics has none, and stands for itself. */
export function checksOf({ fingerprint, checks }: TaskOutcome): Unit[] {
  return checks?.map((_, check) => ({ fingerprint, check })) ?? [{ fingerprint }];
}

/** The checks that a proof names. A line of 0.2.0 names only tasks. */
export function unitsIn({ tasks, checks }: Confirmation): Unit[] {
  return tasks.map((fingerprint, i) => ({ fingerprint, check: checks?.[i] ?? undefined }));
}

export function tallyOf(task: TaskOutcome | undefined, check?: number): Tally {
  if (!task) return UNTRIED;
  return {
    passes: check === undefined ? task.passes : task.checks?.[check] ?? 0,
    trials: task.trials,
  };
}

/** An unjudged task counts as passed, so that an error never makes a drop. */
export function rateOf({ passes, trials }: Tally): number {
  return trials === 0 ? 1 : passes / trials;
}

export function byFingerprint<T extends Unit>({ tasks }: { tasks?: readonly T[] }): Map<string, T> {
  return new Map(tasks?.map((task) => [task.fingerprint, task]));
}

/** The tasks that both runs have, or each of their checks, in the later run's order. */
export function unitsOf(
  earlier: Pick<EvalRunRecord, "tasks">,
  later: Pick<EvalRunRecord, "tasks">,
  level: "tasks" | "checks",
): SharedUnit[] {
  const known = byFingerprint(earlier);
  return (later.tasks ?? []).flatMap((task) => {
    const { id, fingerprint } = task;
    const old = known.get(fingerprint);
    if (!old) return [];
    const units: Unit[] = level === "checks" ? checksOf(old) : [{ fingerprint }];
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

export const isWorse = (unit: SharedUnit): boolean => exceeds(unit.before, unit.now);
export const isBetter = (unit: SharedUnit): boolean =>
  unit.judged && exceeds(unit.now, unit.before);
