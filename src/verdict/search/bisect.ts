import { highest, sum } from "../../support/numbers.ts";
import { type Belief, chanceOf, pooled, RATES, type Tally } from "../weighing/rates.ts";

// Bisection for a task that is noisy: where in a row of steps does it start to fail?

/** The share of its pass rate that a broken task keeps. Mostly it keeps next to none. */
const BREAKS = [{ leaves: 0.015, chance: 0.99 }, { leaves: 0.4, chance: 0.01 }];
/** About how often a task passes when it is sound, and when it is broken. They only steer the trials. */
const [SOUND, BROKEN] = [0.9, 0.05];

/** A task that passes less often than this is broken already. */
const LEAST_SOUND = 0.1;

export interface Row {
  /**
   * The chance, before any trial, that the task is first broken at each step. The
   * last entry has no step, and is the chance that it never breaks.
   */
  prior: number[];
  /** The chance at which a step is taken as the answer. */
  sureAt(step: number): number;
  /** About its pass rate when it is sound. */
  belief: Belief;
  /** The trials so far at a step. */
  tallyAt(step: number): Tally;
  /** Runs one more. */
  tryAt(step: number): Promise<void>;
}

export interface Place {
  /** The index in `prior` of what is so. If the trials do not settle it, the first that may be. */
  step: number;
  isSettled: boolean;
}

export async function bisect(row: Row): Promise<Place> {
  // About three times what a clean break needs. A task that fades step by step has no one place.
  const mostTrials = 18 + 3 * Math.log2(row.prior.length);
  for (;;) {
    const tallies = row.prior.slice(1).map((_, step) => row.tallyAt(step));
    const chances = posteriorOf(row, tallies);
    const step = chances.findIndex((chance, step) => chance >= row.sureAt(step));
    if (step >= 0) return { step, isSettled: true };
    if (pooled(tallies).trials >= mostTrials) {
      let below = 0;
      return {
        step: chances.findIndex((chance) => (below += chance) > 1 - row.sureAt(0)),
        isSettled: false,
      };
    }
    await row.tryAt(mostTelling(chances));
  }
}

function posteriorOf({ prior, belief }: Row, tallies: Tally[]): number[] {
  const all = pooled(tallies);
  let sound: Tally = { passes: 0, trials: 0 };
  const weights = prior.map((chance, step) => {
    if (step > 0) sound = pooled([sound, tallies[step - 1]]);
    const broken = { passes: all.passes - sound.passes, trials: all.trials - sound.trials };
    return chance *
      sum(RATES.map((rate, i) =>
        (rate < LEAST_SOUND ? 0 : belief[i]) * chanceOf(sound, rate) *
        sum(BREAKS.map(({ leaves, chance }) => chance * chanceOf(broken, rate * leaves)))
      ));
  });
  const total = sum(weights);
  return weights.map((weight) => weight / total);
}

/** The step whose result carries the most information about whether the task is broken there. */
function mostTelling(chances: number[]): number {
  const entropy = (p: number): number => -p * Math.log(p) - (1 - p) * Math.log(1 - p);
  let isBroken = 0;
  const steps = chances.slice(0, -1).map((chance, step) => {
    const p = isBroken += chance;
    const told = entropy(p * BROKEN + (1 - p) * SOUND) - p * entropy(BROKEN) -
      (1 - p) * entropy(SOUND);
    return { step, told };
  });
  return highest(steps, ({ told }) => told)!.step;
}
