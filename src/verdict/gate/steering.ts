// Guesses at where harm lies, to choose the next trials. They decide what a verdict costs and what
// it can miss. They cannot convict an edit: see stake.ts.
import { sum } from "../../support/numbers.ts";
import { capped, chanceOf, pooled, RATES, type Tally } from "../rates.ts";

export const STEERING = {
  /** A check is let go once its trials are no likelier than this with harm than without. */
  letGo: 1.2,
  /** At these odds it stands out, and is tried blind. Two failures of a reliable check reach them. */
  standsOut: 8,
  /** Once the edit is convicted, a check is called broken at these odds: 1 in 20 is not. */
  named: 20,
  /** A check that is neither let go nor stands out after this many retries is tried blind too. */
  mostRetries: 4,
  /** The blind trials of one attempt: about fifteen times what a clean break needs. */
  mostBlind: 120,
  /** The suite is run again if it is down by this many standard errors, as 1 run in 10 is by luck. */
  unusual: 1.28,
  /** The rounds of the whole suite in one attempt. */
  mostRounds: 5,
};

export type Steering = typeof STEERING;

/** The share of its pass rate that a broken check keeps, and how often it is so. */
const HARMS = [{ keeps: 0.02, chance: 0.6 }, { keeps: 0.45, chance: 0.4 }];
/**
 * The odds that something other than the edit has harmed both versions since the record was made.
 * It is low enough that a reliable check must fail twice on the old version to clear the edit.
 */
const DRIFT = 0.004;

export interface Suspicion {
  /** How much likelier the trials are if an edit broke the check than if none did. */
  odds: number;
  /** Its pass rate on the old version and on this one, if an edit did. */
  before: number;
  after: number;
}

/**
 * Weighs one check. `record` has its earlier trials on each version, from the old one to this one.
 * `old` and `now` are this command's trials. Any of the edits between may have done the harm, and
 * the latest is as likely as all the others together.
 */
export function suspicionOf(record: Tally[], old: Tally, now: Tally): Suspicion {
  const edits = record.slice(1).map((_, i) => {
    const guess = weigh(pooled(record.slice(0, i + 1)), old, pooled([...record.slice(i + 1), now]));
    return i === record.length - 2 ? guess : { ...guess, odds: guess.odds / (record.length - 2) };
  });
  const likeliest = edits.reduce((a, b) => b.odds > a.odds ? b : a);
  return { ...likeliest, odds: sum(edits.map(({ odds }) => odds)) };
}

function weigh(...tallies: [record: Tally, old: Tally, now: Tally]): Suspicion {
  const [record, old, now] = tallies.map((tally) => capped(tally));
  let [same, harm, before, after] = [0, 0, 0, 0];
  for (const { rate, chance } of RATES) {
    const prior = chance * chanceOf(record, rate);
    const onOld = chanceOf(old, rate);
    same += prior * onOld * chanceOf(now, rate);
    for (const { keeps, chance } of HARMS) {
      const harmed = prior * chance * chanceOf(now, rate * keeps);
      same += DRIFT * harmed * chanceOf(old, rate * keeps);
      harm += harmed * onOld;
      before += harmed * onOld * rate;
      after += harmed * onOld * rate * keeps;
    }
  }
  return { odds: harm / same, before: before / harm, after: after / harm };
}

/** How a suite's later trials differ from its earlier ones. */
export interface Difference {
  /** The mean fall in its tasks' pass rates. */
  loss: number;
  /** The same fall in standard errors, by the Cochran–Mantel–Haenszel test. */
  z: number;
}

/** Compares each task with itself. One that lacks trials on either side is left out. */
export function differenceOf(tasks: [before: Tally, now: Tally][]): Difference {
  const both = tasks.filter(([before, now]) => before.trials > 0 && now.trials > 0);
  let [loss, shortfall, variance] = [0, 0, 0];
  for (const [before, now] of both) {
    const { passes, trials } = pooled([before, now]);
    const rate = passes / trials;
    loss += (before.passes / before.trials - now.passes / now.trials) / both.length;
    shortfall += now.trials * rate - now.passes;
    variance += before.trials * now.trials * rate * (1 - rate) / (trials - 1);
  }
  return { loss, z: variance > 0 ? shortfall / Math.sqrt(variance) : 0 };
}
