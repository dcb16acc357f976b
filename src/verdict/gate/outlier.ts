import { sum } from "../../support/numbers.ts";
import type { Tally } from "./units.ts";

/** A total this unlikely is not noise. */
export const OUTLIER_CHANCE = 0.002;

/**
 * Step 3. The chance of failing at least as many trials as this run did, if
 * every task passes at its rate pooled over earlier runs and this one: the tail
 * of a Poisson-binomial distribution.
 */
export function chanceOfTotal(tasks: { now: Tally; earlier: Tally }[]): number {
  const varying = tasks.filter(({ now }) => now.trials > 0).map(({ now, earlier }) => ({
    ...now,
    rate: (now.passes + earlier.passes) / (now.trials + earlier.trials),
  })).filter(({ rate }) => rate > 0 && rate < 1);
  const failures = sum(varying.map(({ passes, trials }) => trials - passes));

  // chances[k] is the chance of exactly k failures so far, for k < failures.
  const chances = new Float64Array(failures);
  chances[0] = 1;
  for (const { rate, trials } of varying) {
    for (let trial = 0; trial < trials; trial++) {
      for (let k = failures - 1; k >= 0; k--) {
        chances[k] = chances[k] * rate +
          (k > 0 ? chances[k - 1] * (1 - rate) : 0);
      }
    }
  }
  return Math.max(0, 1 - sum([...chances]));
}
