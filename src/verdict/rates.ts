import { sum } from "../support/numbers.ts";

/** Passes out of trials. */
export interface Tally {
  passes: number;
  trials: number;
}

export const UNTRIED: Tally = { passes: 0, trials: 0 };

/**
 * The pass rates that a check may have, each with its chance before any trial. In published
 * repeats of real models, most checks nearly always pass or nearly always fail.
 */
export const RATES: { rate: number; chance: number }[] = [
  { rate: 0.02, chance: 0.14 },
  { rate: 0.2, chance: 0.06 },
  { rate: 0.4, chance: 0.06 },
  { rate: 0.6, chance: 0.08 },
  { rate: 0.75, chance: 0.1 },
  { rate: 0.87, chance: 0.12 },
  { rate: 0.95, chance: 0.14 },
  { rate: 0.995, chance: 0.3 },
];

export function pooled(tallies: Tally[]): Tally {
  const total = (key: keyof Tally): number => sum(tallies.map((tally) => tally[key]));
  return { passes: total("passes"), trials: total("trials") };
}

/** Whether the trials went both ways. */
export function varies({ passes, trials }: Tally): boolean {
  return passes > 0 && passes < trials;
}

/** The chance of these very results, for a check that passes at `rate`. */
export function chanceOf({ passes, trials }: Tally, rate: number): number {
  return rate ** passes * (1 - rate) ** (trials - passes);
}

/**
 * The same rate over at most `most` trials. A long tally would claim more precision than `RATES`
 * has, and its chance would be too small for a number to hold.
 */
export function capped({ passes, trials }: Tally, most = 24): Tally {
  return trials > most ? { passes: passes * most / trials, trials: most } : { passes, trials };
}
