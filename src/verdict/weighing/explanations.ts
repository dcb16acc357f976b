import { type Belief, chanceOf, pooled, RATES, SUITE_KINDS, type Tally } from "./rates.ts";

// The explanations of a drop, and how likely each is, given the trials so far.

type Cause = "noise" | "off-run" | "edit" | "other";

/** The odds of harm by the edit and by something else, against noise, before any trial. */
export type HarmOdds = Record<"edit" | "other", number>;

/** All that is known of one task. */
export interface Case {
  /** About its pass rate in the reference. */
  belief: Belief;
  /** What it counts for in the drop; 1 for a whole task. */
  weight: number;
  /** Whether it had never passed before the reference. */
  wasFixed: boolean;
  /** Its results in earlier runs of this version, and in this run. */
  earlier: Tally;
  first: Tally;
  /** Its results in extra trials of this version, and of the reference's. */
  current: Tally;
  old: Tally;
}

export interface Explanation {
  cause: Cause;
  /** Against plain noise, before any trial. */
  odds: number;
  /** The chance that it hits a task, and the share of its pass rate that it then leaves. */
  reach: number;
  leaves: number;
  /** Whether it hits only the tasks that the reference had fixed. */
  undoes?: boolean;
  /** The kind of suite that it supposes. */
  factors: number[];
}

/** `few` is the share of the suite that makes the smallest break worth finding. */
export function explanationsFor(few: number, { edit, other }: HarmOdds): Explanation[] {
  const harm = (cause: Cause, odds: number, shares: number[]): Omit<Explanation, "factors">[] =>
    [
      // It broke a few tasks, broke most, made some flaky, or dulled them all.
      { reach: few, leaves: 0.01 },
      { reach: 0.6, leaves: 0.01 },
      { reach: Math.max(few, 0.3), leaves: 0.4 },
      { reach: 1, leaves: 0.7 },
    ].map((way, i) => ({ cause, odds: odds * shares[i], ...way }));
  const all: Omit<Explanation, "factors">[] = [
    { cause: "noise", odds: 1, reach: 0, leaves: 1 },
    // A bad few minutes at the provider, which extra trials do not share.
    { cause: "off-run", odds: 0.1, reach: 1, leaves: 0.6 },
    { cause: "off-run", odds: 0.01, reach: 1, leaves: 0.1 },
    ...harm("edit", edit, [0.35, 0.15, 0.25, 0.25]),
    { cause: "edit", odds: edit * 0.2, reach: 0.8, leaves: 0.01, undoes: true },
    ...harm("other", other, [0.7, 0.1, 0.05, 0.1]),
  ];
  return all.filter(({ odds }) => odds > 0).flatMap((one) =>
    SUITE_KINDS.map(({ odds, factors }) => ({ ...one, odds: one.odds * odds, factors }))
  );
}

/** How one explanation fits one task, or all of them: each field adds up over tasks. */
export interface Fit {
  /** The logarithm of the chance of the results. */
  log: number;
  /** The mean and the variance of the pass rate that was lost. */
  loss: number;
  variance: number;
}

export function fitOf(task: Case, { cause, reach, leaves, undoes, factors }: Explanation): Fit {
  if (undoes && !task.wasFixed) reach = 0;
  const { first, current, earlier, old } = task;
  const [exposed, spared] = {
    "noise": [[], [first, current, earlier, old]],
    "off-run": [[first], [current, earlier, old]],
    "edit": [[first, current, earlier], [old]],
    "other": [[first, current, old], [earlier]],
  }[cause].map(pooled);

  let [total, loss, square] = [0, 0, 0];
  RATES.forEach((rate, i) => {
    const base = task.belief[i] * factors[i] * chanceOf(spared, rate);
    const hit = base * reach * chanceOf(exposed, rate * leaves);
    const lost = cause === "off-run" ? 0 : rate * (1 - leaves) * task.weight;
    total += hit + base * (1 - reach) * chanceOf(exposed, rate);
    loss += hit * lost;
    square += hit * lost * lost;
  });
  loss /= total;
  return { log: Math.log(total), loss, variance: square / total - loss ** 2 };
}

export function plus(a: Fit, { log, loss, variance }: Fit, sign = 1): Fit {
  return {
    log: a.log + sign * log,
    loss: a.loss + sign * loss,
    variance: a.variance + sign * variance,
  };
}

/** The chance that a loss is over `allowed`. It is a sum, so about normal, or logistic. */
export function chanceOver(allowed: number, { loss, variance }: Fit): number {
  return 1 / (1 + Math.exp(1.7 * (allowed - loss) / Math.sqrt(Math.max(variance, 1e-6))));
}
