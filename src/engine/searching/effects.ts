import type { Tally } from "../../verdict/rates.ts";
import { isPresent } from "../../verdict/search/posterior.ts";
import { tallyOf, withOnly, withoutAny } from "../../verdict/search/search.ts";
import type { Effect, Harm } from "./findings.ts";
import type { CheckAnswer } from "./startSearch.ts";

/** A check is only called broken if it passed at most this share of its trials. */
const BROKEN_RATE = 0.1;

/** What the trials show of one part, for each check that it harms. */
function effectsOf(part: number, answers: CheckAnswer[]): Effect[] {
  const isBroken = ({ passes, trials }: Tally): boolean => passes <= BROKEN_RATE * trials;
  return answers.flatMap(({ task, check, causes, observations }) => {
    const cause = causes.find((cause) => cause.includes(part));
    if (!cause) return [];
    // A trial that also had another cause says nothing about the size of this one's effect.
    const telling = withoutAny(causes.filter((other) => other !== cause), observations);
    const withCause = tallyOf(telling.filter(({ altered }) => isPresent(cause, altered)));
    return {
      task,
      check,
      isPartial: !isBroken(withCause) || !isBroken(tallyOf(withOnly(cause, observations))),
      isJoint: cause.length > 1,
      withCause,
      withoutCause: tallyOf(withoutAny(causes, observations)),
    };
  });
}

export function harmBy(part: number, answers: CheckAnswer[]): Harm {
  const effects = effectsOf(part, answers);
  return {
    tasks: [...new Set(effects.map(({ task }) => task))],
    isJoint: effects.length > 0 && effects.every(({ isJoint }) => isJoint),
    effects,
  };
}
