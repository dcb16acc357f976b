import { sum } from "../../support/numbers.ts";
import { capped, chanceOf, RATES, type Tally } from "../rates.ts";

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
 * Either the check is harmed when one of `causes` is present, or every part does a little harm.
 * With no cause, nothing harms it. An empty cause is always present, so the check fails anyway.
 */
export interface Explanation {
  kind: "causes" | "no-harm" | "fails-anyway" | "spread";
  causes: Cause[];
}

export interface Weighed extends Explanation {
  chance: number;
  /** The check's expected pass rate without the harm, and with all of it. */
  sound: number;
  harmed: number;
}

/** What is known before any trial. */
export interface Prior {
  parts: number[];
  /** The chance of each kind of explanation. */
  kinds: Record<Explanation["kind"], number>;
  /** The causes that were found for another check. */
  known: Cause[];
  /** The check's earlier results with no part altered. */
  record: Tally;
}

/**
 * The share of its pass rate that a harmed check keeps. A rule that is gone mostly leaves next to
 * nothing. The list ends at a half, because a check that keeps more does not count as broken.
 */
const EFFECTS = [
  { keeps: 0.02, chance: 0.6 },
  { keeps: 0.25, chance: 0.15 },
  { keeps: 0.5, chance: 0.25 },
];
/** The lowest of `RATES` is that of a check that never works, which "fails-anyway" stands for. */
const SOUND_RATES = RATES.slice(1);
/** Most harm is done by one part. This is the chance of each further cause, or part of a cause. */
const ONE_MORE = 0.15;
/** Checks that broke in the same edit mostly share a cause. This is the chance that they do. */
const SHARED = 0.8;
/** Harm that is spread over fewer parts than this is simply one cause for each part. */
const FEWEST_SPREAD = 3;
/** An explanation this much less likely than the runner-up changes no choice, and only costs time. */
const NEGLIGIBLE = 1e-8;

export function isPresent(cause: Cause, altered: ReadonlySet<number>): boolean {
  return cause.every((part) => altered.has(part));
}

/** Gives the share of the full harm, from 0 to 1, that an explanation expects of a mixture. */
export function harmIn(
  altered: ReadonlySet<number>,
  parts: number[],
): (explanation: Explanation) => number {
  const share = parts.filter((part) => altered.has(part)).length / parts.length;
  return ({ kind, causes }) =>
    kind === "spread" ? share : Number(causes.some((cause) => isPresent(cause, altered)));
}

/** An explanation that is being considered, with the trials that it says were harmed. */
interface Candidate extends Explanation {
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
 * There are too many sets of causes to list. The posterior starts with each part by itself.
 * Whenever another explanation takes the lead, all that differ from it by one part are added.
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
  explanations(): Weighed[] {
    for (;;) {
      const weighed = this.#weigh();
      const leader = weighed.find(({ kind }) => kind === "causes")?.causes;
      if (!leader || this.#leaders.has(leader.join(" "))) return weighed;
      this.#leaders.add(leader.join(" "));
      for (const causes of neighboursOf(leader, this.#prior.parts)) this.#consider(causes);
    }
  }

  #consider(unsorted: Cause[], kind: Explanation["kind"] = "causes"): void {
    const causes = unsorted.toSorted((a, b) => a[0] - b[0]);
    const key = kind === "causes" ? causes.join(" ") : kind;
    if (this.#candidates.has(key)) return;
    const chance = this.#prior.kinds[kind] *
      (kind === "causes" ? chanceOfSet(causes.map((cause) => priorOf(cause, this.#prior))) : 1);
    const harmed = { passes: 0, trials: 0 };
    this.#candidates.set(key, { kind, causes, logPrior: Math.log(chance), harmed, seen: 0 });
  }

  #weigh(): Weighed[] {
    const { parts } = this.#prior;
    const observations = this.#observations;
    const harms = observations.map(({ altered }) => harmIn(altered, parts));
    const passes = observations.filter(({ passed }) => passed).length;
    // Explanations with the same tally of harmed trials fit alike, and there are few such tallies.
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

/** The chance of drawing just these items, in any order, if `ONE_MORE` decides when to stop. */
function chanceOfSet(chances: number[]): number {
  const inAnyOrder = chances.reduce((product, chance, i) => product * chance * (i + 1), 1);
  return (1 - ONE_MORE) * ONE_MORE ** (chances.length - 1) * inAnyOrder;
}

/** Each pair of pass rates that a check may have, with its chance given the check's record. */
function ratesFor(record: Tally): Rates[] {
  return SOUND_RATES.flatMap(({ rate, chance }) =>
    EFFECTS.map((effect) => ({
      sound: rate,
      harmed: rate * effect.keeps,
      logChance: Math.log(chance * chanceOf(capped(record), rate) * effect.chance),
    }))
  );
}

/** How well trials with these shares of the harm fit, over every pair of pass rates. */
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

/** Weights are kept as logarithms, since those of many trials are too small for a number. */
function normalised(logs: number[]): { shares: number[]; logTotal: number } {
  const top = logs.reduce((a, b) => Math.max(a, b));
  const weights = logs.map((log) => Math.exp(log - top));
  const total = sum(weights);
  return { shares: weights.map((weight) => weight / total), logTotal: top + Math.log(total) };
}
