// Is the suite down as a whole, though no check stands out? Both versions run it again.
import type { JudgedTrial } from "../../evals/trial.ts";
import { exceeds, mean, sum } from "../../support/numbers.ts";
import { pooled, type Tally } from "../rates.ts";
import type { TestResult } from "./checkTest.ts";
import { type Comparison, hasFailed } from "./comparison.ts";
import type { Stake } from "./stake.ts";
import { differenceOf, type Steering } from "./steering.ts";
import { rateOf, type Unit } from "./units.ts";

/** A small suite is repeated until a round has this many trials. Fewer would show nothing. */
export const FEWEST_TRIALS = 8;

/** The tasks of one round, in an order that chance picks. */
function roundOf({ trials }: Comparison, tasks: Unit[]): string[] {
  return Array.from({ length: Math.ceil(FEWEST_TRIALS / tasks.length) }, () => tasks).flat()
    .map(({ fingerprint }) => ({ fingerprint, place: trials.source!.random() }))
    .sort((a, b) => a.place - b.place).map(({ fingerprint }) => fingerprint);
}

/** Runs this version for one round, and gives each task's tally over all such `rounds` so far. */
export async function runRound(
  comparison: Comparison,
  tasks: Unit[],
  rounds = new Map<string, Tally>(),
): Promise<Map<string, Tally>> {
  const wave = roundOf(comparison, tasks).map((fingerprint) => ({ fingerprint }));
  (await comparison.trials.gather(wave)).forEach((trial, i) => {
    const { passes = 0, trials = 0 } = rounds.get(wave[i].fingerprint) ?? {};
    rounds.set(wave[i].fingerprint, {
      passes: passes + Number(comparison.passed(trial)),
      trials: trials + 1,
    });
  });
  return rounds;
}

export async function testSuite(
  comparison: Comparison,
  tasks: Unit[],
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
    if (!exceeds(mean(losses), threshold / 2) || stake.value < (round + 1) / 2) return "none";
  }
  return stake.isLikely && exceeds(mean(losses), threshold) ? "undecided" : "none";
}

/** Whether the run is below the record by more than the threshold, and stays so when it is retried. */
async function looksDown(
  comparison: Comparison,
  tasks: Unit[],
  threshold: number,
  { unusual }: Steering,
  stake: Stake,
): Promise<boolean> {
  const { old, trials } = comparison;
  const lossTo = (now: (task: Unit) => Tally): number =>
    mean(tasks.map((task) => rateOf(comparison.before(task)) - rateOf(now(task))));
  const first = (task: Unit): Tally => comparison.first(task);
  // The old version runs the tasks that it has no record of: first those that failed here, and the
  // others only if it matters. Until then it is taken to pass them.
  for (const hasToRun of [() => false, (task: Unit) => hasFailed(first(task)), () => true]) {
    const untried = tasks.filter((task) => comparison.before(task).trials === 0 && hasToRun(task));
    await trials.gather(untried.map(({ fingerprint }) => ({ fingerprint, old })));
    if (!exceeds(lossTo(first), threshold)) return false;
  }

  // Few trials never look unusual, but a suite whose only failures are new deserves a second look.
  const isSteady = tasks.every((task) =>
    !hasFailed(comparison.before(task)) ||
    comparison.before(task).passes + comparison.now(task).passes === 0
  );
  const { z } = differenceOf(tasks.map((task) => [comparison.before(task), comparison.now(task)]));
  if (z < (isSteady ? 0 : unusual)) return false;
  if (stake.isLikely) return true;
  if (hasRecovered(comparison, tasks, threshold)) return false;
  const round = await runRound(comparison, tasks);
  return exceeds(lossTo(({ fingerprint }) => round.get(fingerprint)!), threshold / 2);
}

/** Whether the retries so far are enough to show that what failed is back at its usual rate. */
export function hasRecovered(comparison: Comparison, tasks: Unit[], threshold: number): boolean {
  const retries = tasks.map((task) => comparison.retries(task));
  const { loss } = differenceOf(tasks.map((task, i) => [comparison.before(task), retries[i]]));
  return pooled(retries).trials >= FEWEST_TRIALS && !exceeds(loss, threshold / 2);
}

/** The share of the stake that grows it fastest, by Kelly's rule, if the rates so far are true. */
function shareToBet(comparison: Comparison, tasks: Unit[]): number {
  const guess = ({ passes, trials }: Tally): number => (passes + 0.1) / (trials + 0.2);
  const rates = tasks.map((task) => [comparison.before(task), comparison.now(task)].map(guess));
  const wins = sum(rates.map(([before, now]) => before * (1 - now)));
  const losses = sum(rates.map(([before, now]) => now * (1 - before)));
  return Math.min(0.9, Math.max(0.1, (wins - losses) / (wins + losses)));
}
