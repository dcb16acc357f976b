// A drop that no edit explains, as when the model behind the agent changes. There is no other
// version to try blind, so only the record can show it, and the bound in stake.ts does not apply.
import type { EvalRunRecord } from "../../evals/record.ts";
import { exceeds, sum } from "../../support/numbers.ts";
import { pooled, type Tally, varies } from "../rates.ts";
import type { Comparison } from "./comparison.ts";
import type { Drop } from "./drop.ts";
import { differenceOf, STEERING } from "./steering.ts";
import { hasRecovered, runRound } from "./suiteTest.ts";
import { isWorse, rateOf, type SharedUnit, type Unit, unitsOf } from "./units.ts";

/** The retries, of all dropped tasks together, that must fail for the alarm to stand. */
const FEWEST_RETRIES = 8;
/** A task that passed this many runs in a row is reliable. */
const RELIABLE_RUNS = 4;
/** A suite stays down at this many standard errors, which luck gives about 1 time in 700. */
const STAYS_DOWN = 3;
const MOST_ROUNDS = 3;

/** The specification's alarm: a run that is more than the threshold below the best one. */
export class Alarm {
  readonly #comparison: Comparison;
  readonly #shared: SharedUnit[];
  readonly #dropped: SharedUnit[];

  constructor(
    comparison: Comparison,
    run: EvalRunRecord,
    readonly drop: Drop,
    readonly threshold: number,
  ) {
    this.#comparison = comparison;
    this.#shared = unitsOf({ tasks: drop.outcomes ?? drop.reference.tasks }, run, "tasks")
      .filter(({ judged }) => judged);
    this.#dropped = this.#shared.filter(isWorse);
  }

  /** No alarm is dismissed without a fresh trial of each task that dropped. */
  async retry(): Promise<void> {
    await this.#run(this.#dropped.filter((task) => this.#comparison.retries(task).trials === 0));
  }

  /** The dropped tasks that `counts` and that have not passed since, if they alone raise the alarm. */
  stillDown(counts: (task: Unit) => boolean): SharedUnit[] | undefined {
    const isDown = (task: Unit): boolean => this.#comparison.now(task).passes === 0 && counts(task);
    const excused = this.#dropped.filter((task) => !isDown(task));
    const regained = sum(excused.map(({ before, now }) => before - now)) / this.drop.shared;
    return exceeds(this.drop.size - regained, this.threshold)
      ? this.#dropped.filter(isDown)
      : undefined;
  }

  /** The same, once those tasks have failed enough retries. */
  async staysDown(counts: (task: Unit) => boolean): Promise<SharedUnit[] | undefined> {
    for (let down; (down = this.stillDown(counts));) {
      const missing = FEWEST_RETRIES -
        sum(down.map((task) => this.#comparison.retries(task).trials));
      if (missing <= 0) return down;
      const size = Math.min(missing, this.#comparison.trials.source!.concurrency);
      await this.#run(Array.from({ length: size }, (_, i) => down![i % down!.length]));
    }
  }

  /** Whether a task had passed several runs in a row when it last passed. */
  wasReliable(task: Unit): boolean {
    const results = this.#comparison.past.resultsOf(task);
    const end = results.findLastIndex(({ passes }) => passes > 0) + 1;
    return end >= RELIABLE_RUNS &&
      results.slice(end - RELIABLE_RUNS, end).every((result) => rateOf(result) === 1);
  }

  /** Whether nothing shows that a task's result is a matter of chance. */
  isCertain(task: Unit): boolean {
    const { past, noise } = this.#comparison;
    // An agent that words each answer anew is random, so a task's rare pass was luck.
    return noise === "wording" ? rateOf(pooled(past.resultsOf(task))) > 0.5 : noise === undefined;
  }

  /** Tries other tasks, to see whether each repeats its result: all that ever changed, and a few more. */
  async lookForChance(): Promise<void> {
    const comparison = this.#comparison;
    const hasChanged = (task: Unit): boolean =>
      varies(pooled([...comparison.past.resultsOf(task), comparison.first(task)]));
    const others = this.#shared.filter((task) => !isWorse(task))
      .filter((task, i) => i < FEWEST_RETRIES || hasChanged(task));
    if (others.length > 0) await runRound(comparison, others);
  }

  async #run(tasks: Unit[]): Promise<void> {
    await this.#comparison.trials.gather(tasks.map(({ fingerprint }) => ({ fingerprint })));
  }
}

/** Whether fresh rounds of the whole suite stay below the record of the comparison's old version. */
export async function suiteStaysDown(comparison: Comparison, threshold: number): Promise<boolean> {
  const tasks = comparison.tasks.map(({ fingerprint }) => ({ fingerprint }));
  const from = (now: (task: Unit) => Tally): ReturnType<typeof differenceOf> =>
    differenceOf(tasks.map((task) => [comparison.before(task), now(task)]));
  const { loss } = from((task) => comparison.first(task));
  const { z } = from((task) => comparison.now(task));
  if (!exceeds(loss, threshold) || z < STEERING.unusual) return false;
  if (hasRecovered(comparison, tasks, threshold)) return false;

  const rounds = new Map<string, Tally>();
  for (let round = 0; round < MOST_ROUNDS; round++) {
    await runRound(comparison, tasks, rounds);
    const { loss, z } = from(({ fingerprint }) => rounds.get(fingerprint)!);
    if (!exceeds(loss, threshold / 2)) return false;
    if (exceeds(loss, threshold) && z >= STAYS_DOWN) return true;
  }
  return false;
}

/** Whether a suite that was proven to be down still is. One good run may be luck, so it takes rounds. */
export async function suiteStillDown(comparison: Comparison, threshold: number): Promise<boolean> {
  const tasks = comparison.tasks.map(({ fingerprint }) => ({ fingerprint }));
  for (let round = 0;; round++) {
    const { loss } = differenceOf(
      tasks.map((task) => [comparison.before(task), comparison.now(task)]),
    );
    if (exceeds(loss, threshold)) return true;
    if (round === MOST_ROUNDS) return exceeds(loss, threshold / 2);
    await runRound(comparison, tasks);
  }
}
