import { highest } from "../../support/numbers.ts";
import { type Evidence, passedUnit } from "./evidence.ts";
import type { Unit } from "./units.ts";

// A bet on each pair. If no task got worse, a loss is no likelier than a win
// and the two factors average 1, so the stake is a supermartingale. By Ville's
// inequality it then reaches 100 at most 1% of the time, however the reference,
// the suspects and the waves were chosen.
const LOSS = 1.7;
const WIN = 0.3;
const PROOF = 100;

/** When to give up: under this score, or after this many pairs. */
export interface Patience {
  score: number;
  pairs: number;
}
export const USUAL: Patience = { score: 0.3, pairs: 30 };
export const LONG: Patience = { score: 0.1, pairs: 100 };

export interface Versions {
  current: Evidence;
  old: Evidence;
}

/**
 * Step 2. Whether the edit made the suspects worse, from fresh pairs of trials,
 * one on each version. `usualRate` only decides where the trials go.
 */
export async function editMadeItWorse(
  suspects: Unit[],
  { current, old }: Versions,
  usualRate: (unit: Unit) => number,
  patience: Patience,
): Promise<boolean> {
  const bets = suspects.map((unit) => ({
    unit,
    prior: Math.max(0.5, usualRate(unit)),
    pairs: 0,
    losses: 0,
    wins: 0,
  }));
  const score = (bet: typeof bets[number]): number =>
    (bet.prior + bet.losses - bet.wins) / (1 + bet.pairs);
  let stake = 1;
  let pairs = 0;

  while (stake < PROOF) {
    const bet = highest(bets, score);
    if (!bet || score(bet) < patience.score || pairs >= patience.pairs) return false;
    // A suspect that has lost every pair gets as many again at once, up to the
    // number that would settle it. Any other could be dropped after one more.
    const settling = Math.ceil(Math.log(PROOF / stake) / Math.log(LOSS));
    const trusted = bet.losses === bet.pairs ? Math.max(1, bet.pairs) : 1;
    const wave = Array.from(
      { length: Math.min(trusted, settling, patience.pairs - pairs) },
      () => Promise.all([old.gather(bet.unit), current.gather(bet.unit)]),
    );
    for (const [before, now] of await Promise.all(wave)) {
      if (!before || !now) continue;
      pairs++;
      bet.pairs++;
      if (passedUnit(before, bet.unit) === passedUnit(now, bet.unit)) continue;
      const lost = passedUnit(before, bet.unit);
      bet[lost ? "losses" : "wins"]++;
      stake *= lost ? LOSS : WIN;
    }
    if (stake < PROOF) {
      [old, current].forEach((version) => version.checkErrors());
    }
  }
  return true;
}
