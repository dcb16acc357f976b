// Finds the parts of a skill that harm a check when they are altered. For `blame`, to alter a part
// is to apply one hunk of an edit. For `coverage`, it is to cut one section. A "mixture" is a
// version of the skill with some parts altered. The search runs the most informative mixture until
// it is sure of one cause. It then leaves that cause out and searches the other parts, so it can
// find any number of causes. The same results always lead to the same trials, which lets `--resume`
// reuse the stored ones.

import { highest, sum } from "../../support/numbers.ts";
import type { Tally } from "../rates.ts";
import {
  basesOf,
  type Cause,
  harmIn,
  isPresent,
  type Observation,
  Posterior,
  type Prior,
  type WeighedExplanation,
} from "./posterior.ts";

/** What to search: one check, and the parts that may harm it. */
export interface Question {
  /** The parts, as numbers in ascending order. */
  parts: number[];
  /** The check's earlier results with no part altered. */
  record: Tally;
  /** The causes of another check that broke with this one. They are tried first. */
  known?: Cause[];
  /** Trials that were run for another check of the same task. */
  observed?: Observation[];
  /**
   * Runs a trial with these parts altered, and says whether the check passed. An error gives
   * nothing.
   */
  run(altered: number[]): Promise<boolean | undefined>;
  /** Whether a trial of this mixture is already stored. It costs no call, so it is preferred. */
  isPaidFor?(altered: number[]): Promise<boolean>;
}

export interface Answer {
  causes: Cause[];
  /** The parts that can all be altered with the check still passing. */
  harmless: number[];
  /**
   * How the search ended. `complete`: the check passes with every part altered except the causes.
   * `fails-anyway`: it fails with no part altered. `unclear`: the trials do not point to any small
   * set of parts. `cut-short`: there were too many errors.
   */
  ending: "complete" | "fails-anyway" | "unclear" | "cut-short";
  observations: Observation[];
}

/** The prior at the start. A search runs because harm was seen, so there most likely is a cause. */
const AT_FIRST: Prior["kinds"] = {
  "causes": 0.82,
  "no-harm": 0.1,
  "spread": 0.05,
  "fails-anyway": 0.03,
};
/**
 * The prior once a cause is found. The harm is explained, so there is most likely no other cause.
 */
const AFTER_A_CAUSE: Prior["kinds"] = {
  "causes": 0.15,
  "no-harm": 0.82,
  "spread": 0.02,
  "fails-anyway": 0.01,
};
/**
 * A part is named as a cause at this probability. It is high, since a wrong name misleads the
 * author.
 */
const SURE_OF_CAUSE = 0.98;
/**
 * An answer that blames no part needs this probability. It can be lower than `SURE_OF_CAUSE`,
 * because harm that is missed appears again in the next run.
 */
const SURE = 0.95;
/**
 * A flaky check can fail once or twice by chance. So the check must fail `inAll` times with the
 * cause present, and in `alone` of those trials nothing else may be altered.
 */
const FEWEST_FAILURES = { alone: 2, inAll: 3 };
/** A harmed check can pass once by chance, so the other parts must be seen to pass twice. */
const FEWEST_PASSES = 2;
/**
 * A search gives up after this many times the trials that a partial effect should need. Few
 * searches that can reach an answer take longer.
 */
export const OVERRUN = 2;
/** A search stops at this many errors, plus one more for every four trials. */
const ERRORS_ALLOWED = 3;

/**
 * Estimates the trials that a search needs, for total breaks (`clean`) and for partial effects.
 * `own` counts new causes. Each takes a little over one trial for each halving of the parts, and
 * about six to confirm. `shared` counts causes already found for another check, which only have to
 * be confirmed. If a check lost only half its pass rate, each trial gives about a third as much
 * information.
 */
export function likelyTrials(parts: number, own = 1, shared = 0): [clean: number, partial: number] {
  const clean = Math.round(own * (6 + 1.25 * Math.log2(Math.max(1, parts))) + 4 * shared);
  return [clean, 3 * clean];
}

export async function search(question: Question): Promise<Answer> {
  const { record, known = [], run } = question;
  const observations = [...question.observed ?? []];
  const causes: Cause[] = [];
  let parts = question.parts;
  let errors = 0;

  /** Runs trials until it is sure of one more cause among `parts`, or until the search ends. */
  async function next(): Promise<Cause | Pick<Answer, "ending" | "harmless">> {
    const posterior = new Posterior({
      parts,
      record,
      kinds: causes.length === 0 ? AT_FIRST : AFTER_A_CAUSE,
      known: known.filter((cause) => isPresent(cause, new Set(parts))),
    }, withoutAny(causes, observations));
    const limit = observations.length + OVERRUN * likelyTrials(question.parts.length)[1];
    for (;;) {
      const explanations = posterior.explanations();
      const suspect = suspectIn(explanations);
      const sure = explanations[0].chance >= SURE ? explanations[0].kind : undefined;
      const stop = (ending: Answer["ending"]) => (
        { ending, harmless: harmlessIn(explanations, parts, observations) }
      );
      if (sure === "fails-anyway") return stop("fails-anyway");

      // An answer must be seen directly, and not only inferred. So once one is likely enough, run
      // the mixture that shows it.
      const mixtures = mixturesToTry(explanations, parts, suspect.cause);
      if (suspect.chance >= SURE_OF_CAUSE) {
        if (isSeenToFail(suspect.cause, withoutAny(causes, observations))) return suspect.cause;
        mixtures.unshift(suspect.cause);
      } else if (sure === "no-harm") {
        const { passes } = tallyObservations(withOnly(parts, observations));
        if (passes >= FEWEST_PASSES) return { ending: "complete", harmless: parts };
        mixtures.unshift(parts);
      }
      if (observations.length >= limit) return stop("unclear");

      const mixture = await preferPaid(mixtures, question);
      let passed: boolean | undefined;
      while ((passed = await run(mixture)) === undefined) {
        if (++errors >= ERRORS_ALLOWED + observations.length / 4) return stop("cut-short");
      }
      observations.push({ altered: new Set(mixture), passed });
      posterior.observe(observations.at(-1)!);
    }
  }

  for (;;) {
    const found = await next();
    if (!Array.isArray(found)) {
      // If the check never passed, its failures cannot be blamed on any part.
      const isShown = found.ending !== "fails-anyway" && tallyObservations(observations).passes > 0;
      return { ...found, causes: isShown ? causes : [], observations };
    }
    causes.push(found);
    parts = parts.filter((part) => !found.includes(part));
  }
}

/**
 * Takes the likeliest explanation that has causes, and returns its likeliest cause. `chance` is the
 * total probability of all explanations that include that cause.
 */
function suspectIn(explanations: WeighedExplanation[]): { cause: Cause; chance: number } {
  const leader = explanations.find(({ kind }) => kind === "causes");
  const suspects = (leader?.causes ?? []).map((cause) => {
    const isSame = (other: Cause): boolean =>
      other.length === cause.length && other.every((part, i) => part === cause[i]);
    const agreeing = explanations.filter(({ causes }) => causes.some(isSame));
    return { cause, chance: sum(agreeing.map(({ chance }) => chance)) };
  });
  return highest(suspects, ({ chance }) => chance) ?? { cause: [], chance: 0 };
}

function isSeenToFail(cause: Cause, observations: Observation[]): boolean {
  const failures = observations.filter(({ altered, passed }) =>
    !passed && isPresent(cause, altered)
  );
  return failures.length >= FEWEST_FAILURES.inAll &&
    withOnly(cause, failures).length >= FEWEST_FAILURES.alone;
}

/**
 * The largest mixture that passed and is almost surely harmless. An unfinished search can still
 * report it.
 */
function harmlessIn(
  explanations: WeighedExplanation[],
  parts: number[],
  observations: Observation[],
): number[] {
  const mixtures = observations.filter(({ altered, passed }) => {
    const harmOf = harmIn(altered, parts);
    return passed && sum(explanations.map((it) => harmOf(it) > 0 ? it.chance : 0)) <= 1 - SURE;
  }).map(({ altered }) => parts.filter((part) => altered.has(part)));
  return highest(mixtures, ({ length }) => length) ?? [];
}

/**
 * Picks the first mixture that has a stored trial, or else the best one. A journal from another
 * release of skilltrack may hold trials that this release would not have chosen first.
 */
async function preferPaid(mixtures: number[][], { isPaidFor }: Question): Promise<number[]> {
  for (const mixture of mixtures) {
    if (await isPaidFor?.(mixture)) return mixture;
  }
  return mixtures[0];
}

export function tallyObservations(observations: Observation[]): Tally {
  const passes = observations.filter(({ passed }) => passed).length;
  return { passes, trials: observations.length };
}

/** The trials in which these parts were altered, and no others. */
export function withOnly(parts: number[], observations: Observation[]): Observation[] {
  return observations.filter(({ altered }) =>
    altered.size === parts.length && isPresent(parts, altered)
  );
}

/** The trials in which none of these causes was present. */
export function withoutAny(causes: Cause[], observations: Observation[]): Observation[] {
  return observations.filter(({ altered }) => !causes.some((cause) => isPresent(cause, altered)));
}

/** A few mixtures that are worth a trial, the most informative first. */
function mixturesToTry(all: WeighedExplanation[], parts: number[], suspect: Cause): number[][] {
  // "Spread" is also the likeliest explanation when the true causes are a combination that has not
  // been considered yet. To find that, choose trials that tell the other explanations apart.
  const explanations = all[0].kind === "spread" ? all.slice(1) : all;
  const mixtures = [
    suspect,
    parts.filter((part) => !suspect.includes(part)),
    [],
    parts,
    // A binary search from no parts finds the last part of a cause. One that starts from the
    // suspect finds the other parts that the suspect needs to do harm.
    ...[[], ...basesOf(suspect)].map((base) => halfway(explanations, parts, base)),
    likeliestHalf(explanations),
  ];
  return [...new Map(mixtures.map((mixture) => [mixture.join(), mixture])).values()]
    .map((mixture) => ({ mixture, bits: informationIn(mixture, explanations, parts) }))
    .sort((a, b) => b.bits - a.bits)
    .map(({ mixture }) => mixture);
}

/**
 * Adds parts to `base`, in order, until the mixture is as likely to be harmful as not. The order
 * never changes, so repeated trials narrow in on the first cause, however many others follow it.
 */
function halfway(explanations: WeighedExplanation[], parts: number[], base: Cause): number[] {
  const chanceAt = new Map<number, number>();
  for (const { causes, chance } of explanations) {
    // The first part whose addition makes the mixture contain a whole cause. It is infinite if
    // `base` already contains one, or if the explanation has no cause.
    const part = Math.min(
      ...causes.map((cause) => cause.findLast((part) => !base.includes(part)) ?? -Infinity),
    );
    if (Number.isFinite(part)) chanceAt.set(part, (chanceAt.get(part) ?? 0) + chance);
  }
  let left = sum([...chanceAt.values()]) / 2;
  return parts.filter((part) => {
    const chance = chanceAt.get(part) ?? 0;
    const isBeforeHalf = left > chance / 2;
    left -= chance;
    return isBeforeHalf || base.includes(part);
  });
}

/**
 * The parts that are likeliest to be the only cause. It takes parts until they hold half of the
 * probability that a single part is the cause.
 */
function likeliestHalf(explanations: WeighedExplanation[]): number[] {
  const singles = explanations.filter(({ causes }) =>
    causes.length === 1 && causes[0].length === 1
  );
  let left = sum(singles.map(({ chance }) => chance)) / 2;
  return singles.filter(({ chance }) => (left -= chance) > -chance / 2)
    .map(({ causes }) => causes[0][0]).sort((a, b) => a - b);
}

/** The mutual information between the result of a trial and the explanation, in bits. */
function informationIn(
  mixture: number[],
  explanations: WeighedExplanation[],
  parts: number[],
): number {
  const harmOf = harmIn(new Set(mixture), parts);
  let [passRate, noise, total] = [0, 0, 0];
  for (const explanation of explanations) {
    const { chance, sound, harmed } = explanation;
    const rate = sound - harmOf(explanation) * (sound - harmed);
    passRate += chance * rate;
    noise += chance * entropy(rate);
    total += chance;
  }
  return entropy(passRate / total) - noise / total;
}

function entropy(rate: number): number {
  return -rate * Math.log2(rate) - (1 - rate) * Math.log2(1 - rate);
}
