import { bestRun, type EvalRunRecord, type TaskOutcome } from "../../evals/record.ts";
import { exceeds, highest, mean } from "../../support/numbers.ts";
import { byFingerprint, rateOf } from "./units.ts";

/** How far a run's pass rate is below an earlier one's. Over the threshold, it raises the alarm. */
export interface Drop {
  reference: EvalRunRecord;
  /** How many tasks were compared. */
  shared: number;
  /** Set if whole pass rates had to be compared instead. */
  isWhole?: boolean;
  /** Set if it is measured on all the trials of the reference's version, and not on that one run. */
  outcomes?: TaskOutcome[];
  size: number;
}

/**
 * Finds the run that this one is furthest below, and the latest of them on a tie. Runs are compared
 * on the tasks that they share, so that adding a hard task or removing an easy one is no drop.
 */
export function findDrop(current: EvalRunRecord, candidates: EvalRunRecord[]): Drop | undefined {
  const today = byFingerprint(current);

  // A history can be long, so only the furthest run for each number of shared tasks is kept.
  const furthest = new Map<number, Drop>();
  let mostShared = 0;
  for (const reference of candidates) {
    if (!reference.tasks) continue;
    const drop = dropFrom(reference, today);
    if (!exceeds(furthest.get(drop.shared)?.size ?? -1, drop.size)) {
      // Deleting first keeps the map in the order of the runs.
      furthest.delete(drop.shared);
      furthest.set(drop.shared, drop);
    }
    // A run that failed the gate must not push out the run that it fell below,
    // or a regression that came with new tasks would pass on its second try.
    if (reference.verdict !== "regression") mostShared = Math.max(mostShared, drop.shared);
  }

  const fewest = Math.min(today.size / 2, mostShared);
  const plain = bestRun(candidates.filter(({ tasks }) => !tasks));
  return highest([
    ...plain ? [wholeDrop(current, plain)] : [],
    ...[...furthest.values()].filter(({ shared }) => shared >= fewest),
  ], ({ size }) => size);
}

export function wholeDrop(current: EvalRunRecord, reference: EvalRunRecord): Drop {
  const size = reference.passRate - mean(current.tasks!.map(rateOf));
  return { reference, shared: 0, isWhole: true, size };
}

/** Runs once for every run in the history, so it builds no lists. */
export function dropFrom(
  reference: EvalRunRecord,
  today: Map<string, TaskOutcome>,
  outcomes = reference.tasks!,
): Drop {
  let shared = 0;
  let lost = 0;
  for (const old of outcomes) {
    const task = today.get(old.fingerprint);
    if (!task) continue;
    shared++;
    lost += rateOf(old) - rateOf(task);
  }
  return { reference, shared, size: lost / (shared || 1) };
}
