import { sum } from "../../support/numbers.ts";

// What a task's pass rate may be. Everything that weighs trials shares this model.

/** Passes out of trials. */
export interface Tally {
  passes: number;
  trials: number;
}

/** The chance of each of `RATES`. */
export type Belief = number[];

export const UNTRIED: Tally = { passes: 0, trials: 0 };

/** The grid is symmetric, so reversing a belief gives the one about failing. */
export const RATES = [0.005, 0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95, 0.995];
/** In published repeats of real models, most tasks nearly always pass or nearly always fail. */
const UNKNOWN: Belief = [0.2, 0.07, 0.06, 0.06, 0.07, 0.07, 0.07, 0.08, 0.32];
/** The chance that an edit changed any one task's rate. */
const EDIT_CHANGES = 0.15;
/** Beyond this, a tally would claim more precision than the grid has. */
const MOST_TRIALS = 24;

/**
 * A suite that shows many flaky tasks has more of them, so it is taken to be steady,
 * ordinary or flaky as a whole. Each kind has its odds, and a factor on each rate.
 */
export const SUITE_KINDS = [
  { odds: 0.3, factors: [1, 0.2, 0.1, 0.1, 0.1, 0.1, 0.1, 0.2, 2] },
  { odds: 1, factors: [1, 1, 0.7, 0.7, 0.7, 0.7, 0.7, 1, 1] },
  { odds: 0.7, factors: [1, 1, 5, 5, 5, 5, 5, 1, 1] },
].map(({ odds, factors }) => {
  const total = sum(factors.map((factor, i) => factor * UNKNOWN[i]));
  return { odds, factors: factors.map((factor) => factor / total) };
});

export function pooled(tallies: Tally[]): Tally {
  const total = (key: keyof Tally): number => sum(tallies.map((tally) => tally[key]));
  return { passes: total("passes"), trials: total("trials") };
}

export function varies({ passes, trials }: Tally): boolean {
  return passes > 0 && passes < trials;
}

/** The chance of these very results, for a task that passes at `rate`. */
export function chanceOf({ passes, trials }: Tally, rate: number): number {
  return rate ** passes * (1 - rate) ** (trials - passes);
}

/** A tally that is no longer than the grid can do justice to. */
export function tempered({ passes, trials }: Tally): Tally {
  const scale = Math.min(1, MOST_TRIALS / trials);
  return { passes: passes * scale, trials: trials * scale };
}

/**
 * What a task's rate on one version is likely to be. `own` holds its results on
 * that version. `before` and `after` hold those on each other version, the
 * nearest last; every edit between makes them count for less.
 */
export function beliefFrom(own: Tally, before: Tally[] = [], after: Tally[] = []): Belief {
  const edited = (belief: Belief): Belief =>
    belief.map((p, i) => p + EDIT_CHANGES * (UNKNOWN[i] - p));
  const [left, right] = [before, after].map((versions) =>
    versions.reduce((belief, tally) => edited(updated(belief, tally)), UNKNOWN)
  );
  return updated(UNKNOWN.map((p, i) => left[i] * right[i] / p), own);
}

function updated(belief: Belief, tally: Tally): Belief {
  const weights = belief.map((p, i) => p * chanceOf(tempered(tally), RATES[i]));
  const total = sum(weights);
  return weights.map((weight) => weight / total);
}
