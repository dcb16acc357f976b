import { sum } from "../../support/numbers.ts";
import { capSampleSize, chanceOf, RATES, type Tally } from "../rates.ts";

// How likely each explanation of a check's failures is, given the trials so far. An explanation
// says which parts do harm. The check's usual pass rate and the size of the harm are not known
// either, so the likelihood of each explanation is averaged over both.

/** Parts that do harm when they are all altered, in ascending order. Most causes are one part. */
export type Cause = number[];

/** One trial: the parts that were altered in it, and whether the check passed. */
export interface Observation {
  altered: ReadonlySet<number>;
  passed: boolean;
}

/**
 * One explanation of a check's results. `causes`: the check is harmed whenever one of `causes` is
 * present. `no-harm`: no part harms it. `fails-anyway`: it fails whatever is altered, which is
 * written as one empty cause. `spread`: every part does a little harm.
 */
export interface Hypothesis {
  kind: "causes" | "no-harm" | "fails-anyway" | "spread";
  causes: Cause[];
}

export interface WeighedExplanation extends Hypothesis {
  chance: number;
  /** The check's expected pass rate without the harm, and with all of it. */
  sound: number;
  harmed: number;
}

/** What is known before any trial. */
export interface Prior {
  parts: number[];
  /** The chance of each kind of explanation. */
  kinds: Record<Hypothesis["kind"], number>;
  /** The causes that were found for another check. */
  known: Cause[];
  /** The check's earlier results with no part altered. */
  record: Tally;
}

/**
 * The sizes of harm that are considered, as the share of its pass rate that a check keeps. Removing
 * a rule from a skill usually leaves almost nothing. The list ends at a half, because a check that
 * keeps more does not count as broken.
 */
const EFFECTS = [
  { keeps: 0.02, chance: 0.6 },
  { keeps: 0.25, chance: 0.15 },
  { keeps: 0.5, chance: 0.25 },
];
/**
 * The possible pass rates of an unharmed check. The lowest of `RATES` is left out, because the
 * explanation "fails-anyway" already covers a check that never passes.
 */
const SOUND_RATES = RATES.slice(1);
/**
 * Most harm comes from one part. This is the probability of each further cause, and of each further
 * part in a cause.
 */
const ONE_MORE = 0.15;
/**
 * The probability that a check shares its cause with another that broke in the same edit. Most do.
 */
const SHARED = 0.8;
/**
 * "Spread" is considered only with this many parts. With fewer, it is the same as one cause per
 * part.
 */
const FEWEST_SPREAD = 3;
/**
 * Explanations this much less likely than the second best are dropped. They would change no choice,
 * and would only cost time.
 */
const NEGLIGIBLE = 1e-8;

export function isPresent(cause: Cause, altered: ReadonlySet<number>): boolean {
  return cause.every((part) => altered.has(part));
}

/**
 * Returns a function that says how much harm an explanation predicts for this mixture, from 0
 * (none) to 1 (all of it).
 */
export function harmIn(
  altered: ReadonlySet<number>,
  parts: number[],
): (explanation: Hypothesis) => number {
  const share = parts.filter((part) => altered.has(part)).length / parts.length;
  return ({ kind, causes }) =>
    kind === "spread" ? share : Number(causes.some((cause) => isPresent(cause, altered)));
}

/** An explanation under consideration. `harmed` counts the trials in which it predicts harm. */
interface Candidate extends Hypothesis {
  logPrior: number;
  harmed: Tally;
  /** How many of the observations `harmed` takes account of. */
  seen: number;
}

interface Rates {
  sound: number;
  harmed: number;
  logChance: number;
}

interface Fit {
  logLikelihood: number;
  sound: number;
  harmed: number;
}

/**
 * The probability of each explanation. There are too many sets of causes to list them all, so it
 * starts with each part as a cause by itself. Whenever a new explanation becomes the likeliest, all
 * explanations that differ from it by one part are added.
 */
export class Posterior {
  readonly #prior: Prior;
  readonly #rates: Rates[];
  readonly #observations: Observation[];
  readonly #candidates = new Map<string, Candidate>();
  readonly #leaders = new Set<string>();

  constructor(prior: Prior, observations: Observation[]) {
    this.#prior = prior;
    this.#rates = ratesFor(prior.record);
    this.#observations = [...observations];
    this.#consider([], "no-harm");
    this.#consider([[]], "fails-anyway");
    if (prior.parts.length >= FEWEST_SPREAD) this.#consider([], "spread");
    for (const cause of [...prior.known, ...prior.parts.map((part) => [part])]) {
      this.#consider([cause]);
    }
  }

  observe(observation: Observation): void {
    this.#observations.push(observation);
  }

  /** The explanations with their chances, the most likely first. */
  explanations(): WeighedExplanation[] {
    for (;;) {
      const weighed = this.#weigh();
      const leader = weighed.find(({ kind }) => kind === "causes")?.causes;
      if (!leader || this.#leaders.has(leader.join(" "))) return weighed;
      this.#leaders.add(leader.join(" "));
      for (const causes of neighboursOf(leader, this.#prior.parts)) this.#consider(causes);
    }
  }

  #consider(unsorted: Cause[], kind: Hypothesis["kind"] = "causes"): void {
    const causes = unsorted.toSorted((a, b) => a[0] - b[0]);
    const key = kind === "causes" ? causes.join(" ") : kind;
    if (this.#candidates.has(key)) return;
    const chance = this.#prior.kinds[kind] *
      (kind === "causes" ? chanceOfSet(causes.map((cause) => priorOf(cause, this.#prior))) : 1);
    const harmed = { passes: 0, trials: 0 };
    this.#candidates.set(key, { kind, causes, logPrior: Math.log(chance), harmed, seen: 0 });
  }

  #weigh(): WeighedExplanation[] {
    const { parts } = this.#prior;
    const observations = this.#observations;
    const harms = observations.map(({ altered }) => harmIn(altered, parts));
    const passes = observations.filter(({ passed }) => passed).length;
    // Explanations with the same tally of harmed trials have the same likelihood. There are few
    // distinct tallies, so each is computed once.
    const fits = new Map<number, Fit>();
    const fitOf = (candidate: Candidate): Fit => {
      if (candidate.kind === "spread") {
        const each = observations.map(({ passed }, i) => (
          { harm: harms[i](candidate), passes: Number(passed), trials: 1 }
        ));
        return fit(this.#rates, each);
      }
      const { harmed } = candidate;
      for (; candidate.seen < observations.length; candidate.seen++) {
        if (harms[candidate.seen](candidate) === 0) continue;
        harmed.trials++;
        if (observations[candidate.seen].passed) harmed.passes++;
      }
      const key = harmed.trials * (passes + 1) + harmed.passes;
      if (!fits.has(key)) {
        const sound = {
          passes: passes - harmed.passes,
          trials: observations.length - harmed.trials,
        };
        fits.set(key, fit(this.#rates, [{ harm: 0, ...sound }, { harm: 1, ...harmed }]));
      }
      return fits.get(key)!;
    };

    const candidates = [...this.#candidates.values()];
    const found = candidates.map(fitOf);
    const { shares } = normalised(
      candidates.map(({ logPrior }, i) => logPrior + found[i].logLikelihood),
    );
    const weighed = candidates.map(({ kind, causes }, i) => (
      { kind, causes, chance: shares[i], sound: found[i].sound, harmed: found[i].harmed }
    )).sort((a, b) => b.chance - a.chance);
    return weighed.filter(({ chance }) => chance >= NEGLIGIBLE * weighed[1].chance);
  }
}

/** The sets of causes that have one part more than this one, one part fewer, or one replaced. */
function* neighboursOf(causes: Cause[], parts: number[]): Generator<Cause[]> {
  const free = parts.filter((part) => !causes.some((cause) => cause.includes(part)));
  for (const part of free) yield [...causes, [part]];
  for (const [i, cause] of causes.entries()) {
    for (const base of basesOf(cause)) {
      if (base.length > 0) yield causes.with(i, base);
      for (const part of free) yield causes.with(i, [...base, part].sort((a, b) => a - b));
    }
    if (causes.length > 1) yield causes.toSpliced(i, 1);
  }
}

/** A cause, and the cause without each of its parts in turn. */
export function basesOf(cause: Cause): Cause[] {
  return [cause, ...cause.map((_, i) => cause.toSpliced(i, 1))];
}

function priorOf(cause: Cause, { parts, known }: Prior): number {
  const byItself = chanceOfSet(cause.map(() => 1 / parts.length));
  if (known.length === 0) return byItself;
  const isKnown = known.some((other) => other.join() === cause.join());
  return (1 - SHARED) * byItself + (isKnown ? SHARED / known.length : 0);
}

/**
 * The probability of drawing exactly these items, in any order, when each draw is followed by
 * another with probability `ONE_MORE`.
 */
function chanceOfSet(chances: number[]): number {
  const inAnyOrder = chances.reduce((product, chance, i) => product * chance * (i + 1), 1);
  return (1 - ONE_MORE) * ONE_MORE ** (chances.length - 1) * inAnyOrder;
}

/** Each pair of pass rates (unharmed and harmed) that a check may have, weighted by its history. */
function ratesFor(record: Tally): Rates[] {
  return SOUND_RATES.flatMap(({ rate, chance }) =>
    EFFECTS.map((effect) => ({
      sound: rate,
      harmed: rate * effect.keeps,
      logChance: Math.log(chance * chanceOf(capSampleSize(record), rate) * effect.chance),
    }))
  );
}

/**
 * The likelihood of groups of trials, each with its share of the harm, summed over every pair of
 * pass rates. Also returns the expected value of both rates.
 */
function fit(rates: Rates[], groups: (Tally & { harm: number })[]): Fit {
  const { shares, logTotal } = normalised(rates.map(({ sound, harmed, logChance }) => {
    let log = logChance;
    for (const { harm, passes, trials } of groups) {
      const rate = sound - harm * (sound - harmed);
      log += passes * Math.log(rate) + (trials - passes) * Math.log(1 - rate);
    }
    return log;
  }));
  return {
    logLikelihood: logTotal,
    sound: sum(rates.map(({ sound }, i) => sound * shares[i])),
    harmed: sum(rates.map(({ harmed }, i) => harmed * shares[i])),
  };
}

/**
 * Turns logarithms of weights into shares that sum to 1. Logarithms are used because the weights of
 * many trials would underflow to 0.
 */
function normalised(logs: number[]): { shares: number[]; logTotal: number } {
  const top = logs.reduce((a, b) => Math.max(a, b));
  const weights = logs.map((log) => Math.exp(log - top));
  const total = sum(weights);
  return { shares: weights.map((weight) => weight / total), logTotal: top + Math.log(total) };
}
