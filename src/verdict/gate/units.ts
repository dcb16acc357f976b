import { exceeds } from "../../support/numbers.ts";
import type { EvalRunRecord, TaskOutcome } from "../../evals/record.ts";

/** What is counted: whole tasks, or each check of each task. */
export type Level = "tasks" | "checks";

/** A task, or one of its checks, that two runs share. */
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

/** Passes out of trials. */
export interface Tally {
  passes: number;
  trials: number;
}

function passesOf(task: TaskOutcome, check?: number): number {
  return check === undefined ? task.passes : task.checks?.[check] ?? 0;
}

/** An unjudged task counts as passed, so that an error never makes a drop. */
export function rateOf(task: TaskOutcome, check?: number): number {
  return task.trials === 0 ? 1 : passesOf(task, check) / task.trials;
}

export function byFingerprint(run: EvalRunRecord): Map<string, TaskOutcome> {
  return new Map(run.tasks?.map((task) => [task.fingerprint, task]));
}

/** The units that both runs have, in the current run's order. */
export function unitsOf(reference: EvalRunRecord, current: EvalRunRecord, level: Level): Unit[] {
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

/** Makes a look-up of a unit's results in those of `runs` that have it. */
export function resultsIn(runs: EvalRunRecord[]): (unit: Unit) => Tally[] {
  const outcomes = Map.groupBy(runs.flatMap((run) => run.tasks ?? []), (task) => task.fingerprint);
  return ({ fingerprint, check }) =>
    (outcomes.get(fingerprint) ?? []).map((task) => ({
      passes: passesOf(task, check),
      trials: task.trials,
    }));
}

export function pooled(tallies: Tally[]): Tally {
  return tallies.reduce(
    (a, b) => ({ passes: a.passes + b.passes, trials: a.trials + b.trials }),
    { passes: 0, trials: 0 },
  );
}
