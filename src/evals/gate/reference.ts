import { highest, mean } from "../../support/numbers.ts";
import type { EvalRunRecord, TaskOutcome } from "../record.ts";
import { byFingerprint, type Level, rateOf } from "./units.ts";

/** How far the current run is below an earlier one. */
export interface Drop {
  reference: EvalRunRecord;
  level: Level;
  /** The tasks compared; 0 if whole pass rates had to be. */
  shared: number;
  size: number;
}

interface Overlap {
  reference: EvalRunRecord;
  shared: number;
  tasks: number;
  checks: number;
}

/**
 * Step 1. Finds the run that this one is furthest below, by tasks and by
 * checks. Runs are compared on the tasks that they share, so that adding a hard
 * task or removing an easy one is no drop.
 */
export function findDrops(
  current: EvalRunRecord,
  candidates: EvalRunRecord[],
): { tasks?: Drop; checks?: Drop } {
  const today = byFingerprint(current);
  const wholeRate = current.tasks
    ? mean(current.tasks.map((task) => rateOf(task)))
    : current.passRate;
  const overlaps = candidates.map((reference) =>
    overlap(reference, today, wholeRate)
  );

  // A run that failed the gate must not push out the run that it fell below,
  // or a regression that came with new tasks would pass on its second try.
  const mostShared = overlaps.reduce(
    (most, { reference: { verdict }, shared }) =>
      verdict === "regression" ? most : Math.max(most, shared),
    0,
  );
  const needed = Math.min(today.size / 2, mostShared);
  const eligible = overlaps.filter(({ reference, shared }) =>
    shared >= needed || !reference.tasks
  );

  const furthest = (level: Level, among: Overlap[]): Drop | undefined => {
    const found = highest(among, (overlap) => overlap[level]);
    return found &&
      {
        reference: found.reference,
        level,
        shared: found.shared,
        size: found[level],
      };
  };
  return {
    tasks: furthest("tasks", eligible),
    checks: furthest("checks", eligible.filter(({ shared }) => shared > 0)),
  };
}

/** Runs once for every run in the history, so it builds no units. */
function overlap(
  reference: EvalRunRecord,
  today: Map<string, TaskOutcome>,
  wholeRate: number,
): Overlap {
  let shared = 0;
  let tasksLost = 0;
  let checks = 0;
  let checksLost = 0;
  for (const old of reference.tasks ?? []) {
    const task = today.get(old.fingerprint);
    if (!task) continue;
    const lost = rateOf(old) - rateOf(task);
    shared++;
    tasksLost += lost;
    checks += old.checks?.length || 1;
    if (!old.checks?.length) checksLost += lost;
    else {for (let i = 0; i < old.checks.length; i++) {
        checksLost += rateOf(old, i) - rateOf(task, i);
      }}
  }
  return shared === 0
    ? { reference, shared, tasks: reference.passRate - wholeRate, checks: 0 }
    : {
      reference,
      shared,
      tasks: tasksLost / shared,
      checks: checksLost / checks,
    };
}
