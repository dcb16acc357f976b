import { highest, sum } from "../../support/numbers.ts";
import type { Tally } from "../rates.ts";
import { mixturesToTry } from "./mixtures.ts";
import {
  type Cause,
  harmIn,
  isPresent,
  type Observation,
  Posterior,
  type Prior,
  type Weighed,
} from "./posterior.ts";

// Finds the parts of a skill that harm a check when they are altered: the hunks of an edit that
// are applied, or the sections that are cut. It runs the most informative trial until it is sure
// of a cause. It then sets that cause aside and asks the same of the other parts, so there can be
// any number of causes, each with an effect of its own size. The same results always lead to the
// same trials, which is how `--resume` retraces its steps.

export interface Question {
  /** The parts, as numbers in ascending order. */
  parts: number[];
  /** The check's earlier results with no part altered. */
  record: Tally;
  /** The causes of another check that broke with this one. They are tried first. */
  known?: Cause[];
  /** Trials that were run for another check of the same task. */
  observed?: Observation[];
  /** Runs a trial with these parts altered. It gives nothing for an error. */
  run(altered: number[]): Promise<boolean | undefined>;
  /** Whether `run` has a stored trial to give for these parts. Such a mixture is preferred. */
  isPaidFor?(altered: number[]): Promise<boolean>;
}

export interface Answer {
  causes: Cause[];
  /** The parts that can all be altered with the check still passing. */
  harmless: number[];
  /**
   * `complete`: it passes with every part altered but the causes. `fails-anyway`: it fails with
   * none altered. `unclear`: the trials point at no few parts. `cut-short`: by errors.
   */
  ending: "complete" | "fails-anyway" | "unclear" | "cut-short";
  observations: Observation[];
}

/** A search is asked for where harm was seen, so it most likely has a cause. */
const AT_FIRST: Prior["kinds"] = {
  "causes": 0.82,
  "no-harm": 0.1,
  "spread": 0.05,
  "fails-anyway": 0.03,
};
/** Once a cause is found, the harm is explained, and most likely there is no more. */
const AFTER_A_CAUSE: Prior["kinds"] = {
  "causes": 0.15,
  "no-harm": 0.82,
  "spread": 0.02,
  "fails-anyway": 0.01,
};
/** The chance at which a part is named. This is strict, since a wrong name misleads the author. */
const SURE_OF_CAUSE = 0.98;
/** The chance at which any other answer is taken. Harm that is missed shows again in the next run. */
const SURE = 0.95;
/** A flaky check can fail once or twice by chance, so a cause must be seen to fail more often. */
const FEWEST_FAILURES = { alone: 2, inAll: 3 };
/** A harmed check can pass once by chance, so the other parts must be seen to pass twice. */
const FEWEST_PASSES = 2;
/** A search gives up at this many times what a partial effect needs. Few that can end take longer. */
export const OVERRUN = 2;
/** A search goes on through this many errors, and one more for every four trials. */
const ERRORS_ALLOWED = 3;

/**
 * About how many trials it takes to find clean breaks among so many parts, and partial effects.
 * A check's own cause takes a little over one trial for each halving, and about six to confirm.
 * One that is shared with another check only has to be confirmed. A trial of a check that lost
 * only half its pass rate carries about a third as much information.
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

  /** Runs trials until one explanation for `parts` is sure, or until it has to stop. */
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

      // What is reported must also have been seen directly, and not only be inferred.
      const mixtures = mixturesToTry(explanations, parts, suspect.cause);
      if (suspect.chance >= SURE_OF_CAUSE) {
        if (isSeenToFail(suspect.cause, withoutAny(causes, observations))) return suspect.cause;
        mixtures.unshift(suspect.cause);
      } else if (sure === "no-harm") {
        const { passes } = tallyOf(withOnly(parts, observations));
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
      // A failure says nothing about a part unless the check passes without that part.
      const isShown = found.ending !== "fails-anyway" && tallyOf(observations).passes > 0;
      return { ...found, causes: isShown ? causes : [], observations };
    }
    causes.push(found);
    parts = parts.filter((part) => !found.includes(part));
  }
}

/** The surest cause of the most likely explanation that has any, and the chance that it is one. */
function suspectIn(explanations: Weighed[]): { cause: Cause; chance: number } {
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

/** What a search that could not finish still knows: the largest mixture that surely does no harm. */
function harmlessIn(
  explanations: Weighed[],
  parts: number[],
  observations: Observation[],
): number[] {
  const mixtures = observations.filter(({ altered, passed }) => {
    const harmOf = harmIn(altered, parts);
    return passed && sum(explanations.map((it) => harmOf(it) > 0 ? it.chance : 0)) <= 1 - SURE;
  }).map(({ altered }) => parts.filter((part) => altered.has(part)));
  return highest(mixtures, ({ length }) => length) ?? [];
}

/** A journal from another release of skilltrack may hold other trials than this one would choose. */
async function preferPaid(mixtures: number[][], { isPaidFor }: Question): Promise<number[]> {
  for (const mixture of mixtures) {
    if (await isPaidFor?.(mixture)) return mixture;
  }
  return mixtures[0];
}

export function tallyOf(observations: Observation[]): Tally {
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
