// Tests whether an edit lowered the pass rate of the whole suite, when no single check looks
// broken. Both versions run the suite again. A "round" is one pass over all the tasks.
import type { JudgedTrial } from "../../evals/trial.ts";
import { exceeds, mean, sum } from "../../support/numbers.ts";
import {
  type CheckRef,
  differenceOf,
  hasFailed,
  pooled,
  rateOf,
  type Tally,
  UNTRIED,
} from "../rates.ts";
import type { TestResult } from "./checkTest.ts";
import type { Comparison, Steering } from "./comparison.ts";
import type { Stake } from "./stake.ts";

/**
 * The fewest trials in a round. A smaller suite is repeated within the round, since fewer trials
 * could hardly show a difference.
 */
export const FEWEST_TRIALS = 8;

/** The fingerprints of the tasks of one round, in random order. */
function roundOf({ trials }: Comparison, tasks: CheckRef[]): string[] {
  return Array.from({ length: Math.ceil(FEWEST_TRIALS / tasks.length) }, () => tasks).flat()
    .map(({ fingerprint }) => ({ fingerprint, place: trials.source!.random() }))
    .sort((a, b) => a.place - b.place).map(({ fingerprint }) => fingerprint);
}

/** Runs one round on the current version. Adds each task's results to `rounds`, and returns it. */
export async function runRound(
  comparison: Comparison,
  tasks: CheckRef[],
  rounds = new Map<string, Tally>(),
): Promise<Map<string, Tally>> {
  const wave = roundOf(comparison, tasks).map((fingerprint) => ({ fingerprint }));
  (await comparison.trials.runWave(wave)).forEach((trial, i) => {
    const { fingerprint } = wave[i];
    const result = { passes: Number(comparison.passed(trial)), trials: 1 };
    rounds.set(fingerprint, pooled([rounds.get(fingerprint) ?? UNTRIED, result]));
  });
  return rounds;
}

/**
 * If the suite looks down, bets on pairs of trials until that is proven or stops looking likely.
 */
export async function testSuite(
  comparison: Comparison,
  tasks: CheckRef[],
  { threshold, stake, steering }: { threshold: number; stake: Stake; steering: Steering },
): Promise<TestResult> {
  if (!await looksDown(comparison, tasks, threshold, steering, stake)) return "none";
  const { old, trials } = comparison;
  const scoreOf = (trial: JudgedTrial): number =>
    sum(
      [undefined, ...trial.checks.keys()].map((check) => Number(comparison.passed(trial, check))),
    );
  await trials.open(old);
  stake.topUp();

  const losses: number[] = [];
  for (let round = 0; round < trials.source!.attempt * steering.mostRounds; round++) {
    const waiting = roundOf(comparison, tasks);
    while (waiting.length > 0) {
      await stake.betsNeeded();
      const wave = waiting.splice(0, Math.max(2, trials.source!.concurrency));
      for (const pair of await stake.onPairs(wave, old, shareToBet(comparison, tasks), scoreOf)) {
        losses.push(Number(comparison.passed(pair[0])) - Number(comparison.passed(pair[1])));
      }
      if (stake.isProven && losses.length >= FEWEST_TRIALS && exceeds(mean(losses), threshold)) {
        return "found";
      }
    }
    // Stop early if the loss is small, or if the stake grows too slowly to reach its goal.
    if (!exceeds(mean(losses), threshold / 2) || stake.value < (round + 1) / 2) return "none";
  }
  return stake.isLikely && exceeds(mean(losses), threshold) ? "undecided" : "none";
}

/**
 * A cheap first look: whether the run is more than the threshold below the old version's results,
 * and stays down when it is retried.
 */
async function looksDown(
  comparison: Comparison,
  tasks: CheckRef[],
  threshold: number,
  { unusual }: Steering,
  stake: Stake,
): Promise<boolean> {
  const { old, trials } = comparison;
  const lossTo = (now: (task: CheckRef) => Tally): number =>
    mean(tasks.map((task) => rateOf(comparison.allOnOld(task)) - rateOf(now(task))));
  const first = (task: CheckRef): Tally => comparison.original(task);
  // The old version is assumed to pass the tasks that it has never run. While the suite still looks
  // down, check that assumption in two steps: on the tasks that failed now, and then on the rest.
  for (const hasToRun of [() => false, (task: CheckRef) => hasFailed(first(task)), () => true]) {
    const untried = tasks.filter((task) =>
      comparison.allOnOld(task).trials === 0 && hasToRun(task)
    );
    await trials.runWave(untried.map(({ fingerprint }) => ({ fingerprint, old })));
    if (!exceeds(lossTo(first), threshold)) return false;
  }

  // With few trials, no drop is statistically unusual. So any drop gets a second look if the suite
  // was steady: each task always passed on the old version, or has never passed on either.
  const isSteady = tasks.every((task) =>
    !hasFailed(comparison.allOnOld(task)) ||
    comparison.allOnOld(task).passes + comparison.allOnCurrent(task).passes === 0
  );
  const { z } = differenceOf(
    tasks.map((task) => [comparison.allOnOld(task), comparison.allOnCurrent(task)]),
  );
  if (z < (isSteady ? 0 : unusual)) return false;
  if (stake.isLikely) return true;
  if (hasRecovered(comparison, tasks, threshold)) return false;
  const round = await runRound(comparison, tasks);
  return exceeds(lossTo(({ fingerprint }) => round.get(fingerprint)!), threshold / 2);
}

/** Whether the retries so far show that the failed tasks are back at their usual pass rates. */
export function hasRecovered(
  comparison: Comparison,
  tasks: CheckRef[],
  threshold: number,
): boolean {
  const retries = tasks.map((task) => comparison.retries(task));
  const { loss } = differenceOf(tasks.map((task, i) => [comparison.allOnOld(task), retries[i]]));
  return pooled(retries).trials >= FEWEST_TRIALS && !exceeds(loss, threshold / 2);
}

/**
 * The share of the stake to bet on each pair. Kelly's rule gives the share that grows the stake
 * fastest if the pass rates so far are the true ones. They are only estimates, so the share is kept
 * between 0.1 and 0.9.
 */
function shareToBet(comparison: Comparison, tasks: CheckRef[]): number {
  const guess = ({ passes, trials }: Tally): number => (passes + 0.1) / (trials + 0.2);
  const rates = tasks.map((task) =>
    [comparison.allOnOld(task), comparison.allOnCurrent(task)].map(guess)
  );
  const wins = sum(rates.map(([before, now]) => before * (1 - now)));
  const losses = sum(rates.map(([before, now]) => now * (1 - before)));
  return Math.min(0.9, Math.max(0.1, (wins - losses) / (wins + losses)));
}
