import { bestRun, type EvalRunRecord, type TaskOutcome } from "../../evals/record.ts";
import { exceeds, highest, mean } from "../../support/numbers.ts";
import { byFingerprint, type Level, rateOf, type Unit, unitsOf } from "./units.ts";

/** How far the current run is below an earlier one. */
export interface Drop {
  reference: EvalRunRecord;
  level: Level;
  /** The tasks compared. */
  shared: number;
  /** Set if whole pass rates had to be compared instead. */
  isWhole?: boolean;
  /** The reference's results, with those of its version on tasks that it did not have. */
  outcomes?: TaskOutcome[];
  size: number;
}

type Overlap = Record<Level, number> & {
  reference: EvalRunRecord;
  index: number;
  shared: number;
};

/**
 * Finds the run that this one is furthest below, by tasks and by
 * checks, and the latest of them on a tie. Runs are compared on the tasks that
 * they share, so that adding a hard task or removing an easy one is no drop.
 */
export function findDrops(
  current: EvalRunRecord,
  candidates: EvalRunRecord[],
): Partial<Record<Level, Drop>> {
  const today = byFingerprint(current);

  // A history can be long, so only the leaders of each size of overlap are kept.
  const leaders = new Map<number, Record<Level, Overlap>>();
  let mostShared = 0;
  candidates.forEach((reference, index) => {
    if (!reference.tasks) return;
    const found = overlap(reference, index, today);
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
  const furthest = (level: Level): Drop | undefined => {
    const among = eligible.map((leader) => leader[level]).sort((a, b) => a.index - b.index);
    const found = highest(among, (overlap) => overlap[level]);
    return found && { reference: found.reference, level, shared: found.shared, size: found[level] };
  };
  const plain = bestRun(candidates.filter(({ tasks }) => !tasks));
  return {
    tasks: larger(plain && wholeDrop(current, plain), furthest("tasks")),
    checks: furthest("checks"),
  };
}

export function wholeDrop(current: EvalRunRecord, reference: EvalRunRecord): Drop {
  const rate = mean(current.tasks!.map((task) => rateOf(task)));
  return { reference, level: "tasks", shared: 0, isWhole: true, size: reference.passRate - rate };
}

/** The second, unless the first is larger. */
export function larger(a: Drop | undefined, b: Drop | undefined): Drop | undefined {
  return !b || (a && exceeds(a.size, b.size)) ? a : b;
}

export function unitsIn(
  { reference, outcomes, level, isWhole }: Drop,
  run: EvalRunRecord,
  at: Level = level,
): Unit[] {
  return isWhole ? [] : unitsOf({ tasks: outcomes ?? reference.tasks }, run, at);
}

/** Runs once for every run in the history, so it builds no units. */
function overlap(
  reference: EvalRunRecord,
  index: number,
  today: Map<string, TaskOutcome>,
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
  return {
    reference,
    index,
    shared,
    tasks: tasksLost / (shared || 1),
    checks: checksLost / (checks || 1),
  };
}
