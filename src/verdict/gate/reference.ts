import { exceeds, highest, mean } from "../../support/numbers.ts";
import type { EvalRunRecord, TaskOutcome } from "../../evals/record.ts";
import { byFingerprint, type Level, rateOf } from "./units.ts";

/** How far the current run is below an earlier one. */
export interface Drop {
  reference: EvalRunRecord;
  level: Level;
  /** The tasks compared; 0 if whole pass rates had to be. */
  shared: number;
  size: number;
}

type Overlap = Record<Level, number> & {
  reference: EvalRunRecord;
  index: number;
  shared: number;
};

/**
 * Step 1. Finds the run that this one is furthest below, by tasks and by
 * checks, and the latest of them on a tie. Runs are compared on the tasks that
 * they share, so that adding a hard task or removing an easy one is no drop.
 */
export function findDrops(
  current: EvalRunRecord,
  candidates: EvalRunRecord[],
): Partial<Record<Level, Drop>> {
  const today = byFingerprint(current);
  const wholeRate = current.tasks
    ? mean(current.tasks.map((task) => rateOf(task)))
    : current.passRate;

  // A history can be long, so only the leaders of each size of overlap are kept.
  const leaders = new Map<number, Record<Level, Overlap>>();
  let mostShared = 0;
  let bestPlain = -1;
  candidates.forEach((reference, index) => {
    if (!reference.tasks) {
      if (
        bestPlain < 0 ||
        !exceeds(candidates[bestPlain].passRate, reference.passRate)
      ) bestPlain = index;
      return;
    }
    const found = overlap(reference, index, today, wholeRate);
    const leader = leaders.get(found.shared) ?? { tasks: found, checks: found };
    if (!exceeds(leader.tasks.tasks, found.tasks)) leader.tasks = found;
    if (!exceeds(leader.checks.checks, found.checks)) leader.checks = found;
    leaders.set(found.shared, leader);
    // A run that failed the gate must not push out the run that it fell below,
    // or a regression that came with new tasks would pass on its second try.
    if (reference.verdict !== "regression") {
      mostShared = Math.max(mostShared, found.shared);
    }
  });

  const needed = Math.min(today.size / 2, mostShared);
  const eligible = [...leaders].filter(([shared]) => shared >= needed).map(([, leader]) => leader);
  const plain = bestPlain < 0 ? [] : [overlap(candidates[bestPlain], bestPlain, today, wholeRate)];
  const furthest = (level: Level, among: Overlap[]): Drop | undefined => {
    const found = highest(among.sort((a, b) => a.index - b.index), (overlap) => overlap[level]);
    return found && { reference: found.reference, level, shared: found.shared, size: found[level] };
  };
  return {
    tasks: furthest("tasks", [...eligible.map(({ tasks }) => tasks), ...plain]),
    checks: furthest(
      "checks",
      eligible.map(({ checks }) => checks).filter(({ shared }) => shared > 0),
    ),
  };
}

/** Runs once for every run in the history, so it builds no units. */
function overlap(
  reference: EvalRunRecord,
  index: number,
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
    const count = old.checks?.length ?? 0;
    shared++;
    tasksLost += lost;
    checks += count || 1;
    if (count === 0) checksLost += lost;
    for (let i = 0; i < count; i++) {
      checksLost += rateOf(old, i) - rateOf(task, i);
    }
  }
  return shared === 0
    ? { reference, index, shared, tasks: reference.passRate - wholeRate, checks: 0 }
    : { reference, index, shared, tasks: tasksLost / shared, checks: checksLost / checks };
}
