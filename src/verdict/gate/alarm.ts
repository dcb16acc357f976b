// A drop that no edit explains, as when the model behind the agent changes. There is no other
// version to try blind, so only the record can show it, and the bound in stake.ts does not apply.
import { exceeds, sum } from "../../support/numbers.ts";
import { pooled, type Tally, varies } from "../rates.ts";
import type { Comparison } from "./comparison.ts";
import type { Drop } from "./drop.ts";
import { type Difference, differenceOf, STEERING } from "./steering.ts";
import { FEWEST_TRIALS, hasRecovered, runRound } from "./suiteTest.ts";
import { isWorse, rateOf, type Unit, unitsOf } from "./units.ts";

/** A task that passed this many runs in a row is reliable. */
const RELIABLE_RUNS = 4;
/** A suite stays down at this many standard errors, which luck gives about 1 time in 700. */
const STAYS_DOWN = 3;
const MOST_ROUNDS = 3;

/** What may uphold an alarm: nothing, the tasks' records, or with no old version to try, any task. */
export type Grounds = "none" | "record" | "any";

export type AlarmResult =
  | { basis: "stays-broken" | "deterministic"; down: Unit[] }
  | { basis: "flaky" | "not-the-edit"; down?: undefined };

/**
 * Tests the specification's alarm, in a comparison with the best run's version. `down` is set if the
 * alarm stands, and is empty if it does so for the suite as a whole.
 */
export async function testAlarm(
  comparison: Comparison,
  drop: Drop,
  threshold: number,
  grounds: Grounds,
): Promise<AlarmResult> {
  const { past, trials } = comparison;
  const shared = unitsOf({ tasks: drop.outcomes ?? drop.reference.tasks }, comparison, "tasks");
  const dropped = shared.filter(isWorse);
  const recordOf = (task: Unit): Tally => pooled(past.resultsOf(task));

  /** The dropped tasks of a kind that have not passed since, if they alone raise the alarm. */
  function stillDown(isOfKind: (task: Unit) => boolean): Unit[] | undefined {
    const isDown = (task: Unit): boolean => comparison.now(task).passes === 0 && isOfKind(task);
    const excused = sum(dropped.map((task) => isDown(task) ? 0 : task.before - task.now));
    return exceeds(drop.size - excused / drop.shared, threshold)
      ? dropped.filter(isDown)
      : undefined;
  }
  /** The same, once those tasks have failed enough retries between them. */
  async function staysDown(
    isOfKind: (task: Unit) => boolean,
    retries: number,
  ): Promise<Unit[] | undefined> {
    for (let down; (down = stillDown(isOfKind));) {
      const missing = retries - sum(down.map((task) => comparison.retries(task).trials));
      if (missing <= 0) return down;
      const wave = Array<Unit[]>(missing).fill(down).flat();
      await trials.gather(wave.slice(0, Math.min(missing, trials.source!.concurrency)));
    }
  }
  function wasReliable(task: Unit): boolean {
    const results = past.resultsOf(task);
    const streak = results.slice(0, results.findLastIndex(({ passes }) => passes > 0) + 1);
    return streak.length >= RELIABLE_RUNS && rateOf(pooled(streak.slice(-RELIABLE_RUNS))) === 1;
  }
  // An agent that words each answer anew is random, so a task's rare pass was luck, unless it came
  // from another version, which has never failed it.
  const wasNoLuck = (task: Unit): boolean =>
    rateOf(recordOf(task)) > 0.5 ||
    (comparison.old !== past.own && rateOf(comparison.before(task)) === 1);
  const showsNoChance = (task: Unit): boolean =>
    comparison.noise === "wording" ? wasNoLuck(task) : comparison.noise === undefined;

  // No alarm is dismissed without a fresh trial of each task that dropped.
  await trials.gather(dropped.filter((task) => comparison.retries(task).trials === 0));
  if (grounds !== "none") {
    const reliable = await staysDown(
      (task) => grounds === "any" || wasReliable(task),
      FEWEST_TRIALS,
    );
    if (reliable) return { basis: "stays-broken", down: reliable };

    // One pass may be all the record that a task has, so this takes twice the retries.
    if (await staysDown(showsNoChance, 2 * FEWEST_TRIALS)) {
      // The other tasks must repeat their results: all that have ever changed, and a few more.
      const others = shared.filter((task) => !isWorse(task)).filter((task, i) =>
        i < FEWEST_TRIALS || varies(pooled([recordOf(task), comparison.first(task)]))
      );
      if (others.length > 0) await runRound(comparison, others);
    }
    const certain = stillDown(showsNoChance);
    if (certain) return { basis: "deterministic", down: certain };
    const whole = grounds === "any" ? comparison : comparison.with(past.own);
    if (await suiteStaysDown(whole, threshold)) return { basis: "stays-broken", down: [] };
  }
  return { basis: stillDown((task) => !past.isFlaky(task)) ? "not-the-edit" : "flaky" };
}

function fallTo(comparison: Comparison, now: (task: Unit) => Tally): Difference {
  return differenceOf(comparison.tasks.map((task) => [comparison.before(task), now(task)]));
}

/** Whether fresh rounds of the whole suite stay below the record of the comparison's old version. */
async function suiteStaysDown(comparison: Comparison, threshold: number): Promise<boolean> {
  const { loss } = fallTo(comparison, (task) => comparison.first(task));
  const { z } = fallTo(comparison, (task) => comparison.now(task));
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

/** Whether a suite that was proven to be down still is. One good run may be luck, so it takes rounds. */
export async function suiteStillDown(comparison: Comparison, threshold: number): Promise<boolean> {
  for (let round = 0;; round++) {
    const { loss } = fallTo(comparison, (task) => comparison.now(task));
    if (exceeds(loss, threshold)) return true;
    if (round === MOST_ROUNDS) return exceeds(loss, threshold / 2);
    await runRound(comparison, comparison.tasks);
  }
}
