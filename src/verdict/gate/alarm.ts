// The alarm: a pass rate that is more than the threshold below an earlier run. This file measures
// that drop, and tests it when no edit explains it, as when the model behind the agent changes.
// There is then no other version to compare with in blind trials. Only the history can show that
// the drop is real, so the bound on false alarms in stake.ts does not apply here.

import { bestRun, type EvalRunRecord, type TaskOutcome } from "../../evals/record.ts";
import { exceeds, highest, mean, sum } from "../../support/numbers.ts";
import {
  byFingerprint,
  type CheckRef,
  differenceOf,
  isWorse,
  pooled,
  rateOf,
  sharedChecks,
  type SuiteDifference,
  type Tally,
  varies,
} from "../rates.ts";
import { type Comparison, STEERING } from "./comparison.ts";
import { FEWEST_TRIALS, hasRecovered, runRound } from "./suiteTest.ts";

/** How far a run's pass rate is below that of an earlier run, the `reference`. */
export interface Drop {
  reference: EvalRunRecord;
  /** How many tasks were compared. */
  shared: number;
  /** Set if the runs could not be compared task by task, so their overall pass rates were used. */
  usesOverallRates?: boolean;
  /**
   * Set if the drop is measured from all trials of the reference's version, and not only from the
   * reference run. It holds the results of those trials.
   */
  outcomes?: TaskOutcome[];
  /** The fall in pass rate. It is negative if the rate rose. */
  size: number;
}

/**
 * Finds the candidate that the current run is furthest below. On a tie, the latest one wins. Runs
 * are compared on the tasks that they share, so adding a hard task or removing an easy one does not
 * look like a drop.
 */
export function findDrop(current: EvalRunRecord, candidates: EvalRunRecord[]): Drop | undefined {
  const today = byFingerprint(current);

  // A history can be long, so keep only the largest drop for each number of shared tasks.
  const furthest = new Map<number, Drop>();
  let mostShared = 0;
  for (const reference of candidates) {
    if (!reference.tasks) continue;
    const drop = dropFrom(reference, today);
    if (!exceeds(furthest.get(drop.shared)?.size ?? -1, drop.size)) {
      // A Map keeps insertion order. Deleting first moves this entry to the end, so the latest run
      // wins a tie.
      furthest.delete(drop.shared);
      furthest.set(drop.shared, drop);
    }
    // Runs that share too few tasks are left out below. A failed run must not raise that minimum: a
    // regression that came with new tasks would then be compared only with itself, and would pass
    // on its second try.
    if (reference.verdict !== "regression") mostShared = Math.max(mostShared, drop.shared);
  }

  const fewest = Math.min(today.size / 2, mostShared);
  /** Runs that other tools recorded may have a pass rate, but no results for single tasks. */
  const bestWithoutTasks = bestRun(candidates.filter(({ tasks }) => !tasks));
  return highest([
    ...bestWithoutTasks ? [overallDrop(current, bestWithoutTasks)] : [],
    ...[...furthest.values()].filter(({ shared }) => shared >= fewest),
  ], ({ size }) => size);
}

/** The drop in the overall pass rate, whether or not the two runs had the same tasks. */
export function overallDrop(current: EvalRunRecord, reference: EvalRunRecord): Drop {
  const size = reference.passRate - mean(current.tasks!.map(rateOf));
  return { reference, shared: 0, usesOverallRates: true, size };
}

/**
 * The drop on the tasks that `reference` shares with the current run. This is called for every run
 * in the history, so it avoids building arrays.
 */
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

/** The results of single tasks that a drop was measured from. */
export function resultsBefore(drop: Drop): Pick<EvalRunRecord, "tasks"> {
  return { tasks: drop.usesOverallRates ? [] : drop.outcomes ?? drop.reference.tasks };
}

/** A task that passed this many runs in a row is reliable. */
const RELIABLE_RUNS = 4;
/** A fall of this many standard errors is taken as real. Luck gives one about 1 time in 700. */
const STAYS_DOWN = 3;
/** The most times that the whole suite is run again to settle an alarm. */
const MOST_ROUNDS = 3;

/**
 * What evidence can turn an alarm into a regression. `none`: nothing can, because the history is
 * not comparable. `record`: tasks that used to pass reliably, and now keep failing. `any`: any task
 * that keeps failing, because the old version cannot be run.
 */
export type Grounds = "none" | "record" | "any";

export type AlarmResult =
  | { basis: "stays-broken" | "deterministic"; down: CheckRef[] }
  | { basis: "flaky" | "not-the-edit"; down?: undefined };

/**
 * Retries the tasks that dropped, to find out whether the drop is real. The old version in
 * `comparison` is that of the best run. If the drop is real, `down` lists the tasks that still
 * fail. It is empty if only the suite as a whole is down.
 */
export async function testAlarm(
  comparison: Comparison,
  drop: Drop,
  threshold: number,
  grounds: Grounds,
): Promise<AlarmResult> {
  const { past, trials } = comparison;
  const shared = sharedChecks(resultsBefore(drop), comparison, "tasks");
  const dropped = shared.filter(isWorse);
  const recordOf = (task: CheckRef): Tally => pooled(past.resultsOf(task));

  /**
   * The dropped tasks that match `isOfKind` and have not passed in this command. Returns nothing if
   * their loss alone is within the threshold.
   */
  function stillDown(isOfKind: (task: CheckRef) => boolean): CheckRef[] | undefined {
    const isDown = (task: CheckRef): boolean =>
      comparison.allOnCurrent(task).passes === 0 && isOfKind(task);
    const excused = sum(dropped.map((task) => isDown(task) ? 0 : task.before - task.now));
    return exceeds(drop.size - excused / drop.shared, threshold)
      ? dropped.filter(isDown)
      : undefined;
  }
  /**
   * Like `stillDown`, but first retries those tasks until they have had `retries` trials in all.
   */
  async function staysDown(
    isOfKind: (task: CheckRef) => boolean,
    retries: number,
  ): Promise<CheckRef[] | undefined> {
    for (let down; (down = stillDown(isOfKind));) {
      const missing = retries - sum(down.map((task) => comparison.retries(task).trials));
      if (missing <= 0) return down;
      const wave = Array<CheckRef[]>(missing).fill(down).flat();
      await trials.runWave(wave.slice(0, Math.min(missing, trials.source!.concurrency)));
    }
  }
  function wasReliable(task: CheckRef): boolean {
    const results = past.resultsOf(task);
    const streak = results.slice(0, results.findLastIndex(({ passes }) => passes > 0) + 1);
    return streak.length >= RELIABLE_RUNS && rateOf(pooled(streak.slice(-RELIABLE_RUNS))) === 1;
  }
  // An agent whose wording varies is random, so a task that rarely passed may have passed by luck.
  // We rule luck out if the task usually passed, or if it never failed on another version.
  const wasNoLuck = (task: CheckRef): boolean =>
    rateOf(recordOf(task)) > 0.5 ||
    (comparison.old !== past.current && rateOf(comparison.allOnOld(task)) === 1);
  const showsNoChance = (task: CheckRef): boolean =>
    comparison.noise === "wording" ? wasNoLuck(task) : comparison.noise === undefined;

  // Retry every dropped task at least once, even if the alarm is going to be dismissed.
  await trials.runWave(dropped.filter((task) => comparison.retries(task).trials === 0));
  if (grounds !== "none") {
    const reliable = await staysDown(
      (task) => grounds === "any" || wasReliable(task),
      FEWEST_TRIALS,
    );
    if (reliable) return { basis: "stays-broken", down: reliable };

    // Next, test whether the agent is deterministic, so that any change in a result is real. A task
    // may have passed only once before, so this needs twice as many retries.
    if (await staysDown(showsNoChance, 2 * FEWEST_TRIALS)) {
      // A deterministic agent repeats its results on the other tasks too. Run a few of them again,
      // and every one whose result has ever changed.
      const others = shared.filter((task) => !isWorse(task)).filter((task, i) =>
        i < FEWEST_TRIALS || varies(pooled([recordOf(task), comparison.original(task)]))
      );
      if (others.length > 0) await runRound(comparison, others);
    }
    const certain = stillDown(showsNoChance);
    if (certain) return { basis: "deterministic", down: certain };
    const whole = grounds === "any" ? comparison : comparison.with(past.current);
    if (await suiteStaysDown(whole, threshold)) return { basis: "stays-broken", down: [] };
  }
  return { basis: stillDown((task) => !past.isFlaky(task)) ? "not-the-edit" : "flaky" };
}

function fallTo(comparison: Comparison, now: (task: CheckRef) => Tally): SuiteDifference {
  return differenceOf(comparison.tasks.map((task) => [comparison.allOnOld(task), now(task)]));
}

/** Whether the pass rate stays below the old version's when the whole suite is run again. */
async function suiteStaysDown(comparison: Comparison, threshold: number): Promise<boolean> {
  const { loss } = fallTo(comparison, (task) => comparison.original(task));
  const { z } = fallTo(comparison, (task) => comparison.allOnCurrent(task));
  if (!exceeds(loss, threshold) || z < STEERING.unusual) return false;
  if (hasRecovered(comparison, comparison.tasks, threshold)) return false;

  const rounds = new Map<string, Tally>();
  for (let round = 0; round < MOST_ROUNDS; round++) {
    await runRound(comparison, comparison.tasks, rounds);
    const { loss, z } = fallTo(comparison, ({ fingerprint }) => rounds.get(fingerprint)!);
    if (!exceeds(loss, threshold / 2)) return false;
    if (exceeds(loss, threshold) && z >= STAYS_DOWN) return true;
  }
  return false;
}

/**
 * Whether the suite is still down, after an earlier run proved that it was. One good run may be
 * luck, so the suite must do well in several rounds before the proof is cleared.
 */
export async function suiteStillDown(comparison: Comparison, threshold: number): Promise<boolean> {
  for (let round = 0;; round++) {
    const { loss } = fallTo(comparison, (task) => comparison.allOnCurrent(task));
    if (exceeds(loss, threshold)) return true;
    if (round === MOST_ROUNDS) return exceeds(loss, threshold / 2);
    await runRound(comparison, comparison.tasks);
  }
}
