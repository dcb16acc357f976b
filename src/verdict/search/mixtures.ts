import { sum } from "../../support/numbers.ts";
import { basesOf, type Cause, harmIn, type Weighed } from "./posterior.ts";

// Chooses the next trial. A mixture is a version of the skill with some of its parts altered.

/** A few mixtures that are worth a trial, the most informative first. */
export function mixturesToTry(all: Weighed[], parts: number[], suspect: Cause): number[][] {
  // Spread harm also leads when the true causes are too intricate to have been considered yet.
  // Only trials that tell the other explanations apart can find those.
  const explanations = all[0].kind === "spread" ? all.slice(1) : all;
  const mixtures = [
    suspect,
    parts.filter((part) => !suspect.includes(part)),
    [],
    parts,
    // Halving from nothing finds a cause's last part. Halving from the suspect finds its partners.
    ...[[], ...basesOf(suspect)].map((base) => halfway(explanations, parts, base)),
    likeliestHalf(explanations),
  ];
  return [...new Map(mixtures.map((mixture) => [mixture.join(), mixture])).values()]
    .map((mixture) => ({ mixture, bits: informationIn(mixture, explanations, parts) }))
    .sort((a, b) => b.bits - a.bits)
    .map(({ mixture }) => mixture);
}

/**
 * Adds parts to `base`, in order, until it is as likely to be harmed as not. The order is always
 * the same, so that the trials close in on the first cause, however many others follow it.
 */
function halfway(explanations: Weighed[], parts: number[], base: Cause): number[] {
  const chanceAt = new Map<number, number>();
  for (const { causes, chance } of explanations) {
    // The part that completes a cause first. It is infinite if `base` has one, or there is none.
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

/** The parts that are most likely to be the only cause, up to half of the chance that one is. */
function likeliestHalf(explanations: Weighed[]): number[] {
  const singles = explanations.filter(({ causes }) =>
    causes.length === 1 && causes[0].length === 1
  );
  let left = sum(singles.map(({ chance }) => chance)) / 2;
  return singles.filter(({ chance }) => (left -= chance) > -chance / 2)
    .map(({ causes }) => causes[0][0]).sort((a, b) => a - b);
}

/** The mutual information between the result of a trial and the explanation, in bits. */
function informationIn(mixture: number[], explanations: Weighed[], parts: number[]): number {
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
