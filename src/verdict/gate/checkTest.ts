// Did the edit break some checks? Suspects are retried, and those that stand out are tried blind.
import type { TaskOutcome } from "../../evals/record.ts";
import { pooled } from "../rates.ts";
import { type Comparison, hasFailed, NO_RECORD, type Suspect } from "./comparison.ts";
import type { Wanted } from "./extraTrials.ts";
import type { Stake } from "./stake.ts";
import type { Steering } from "./steering.ts";
import { checksOf, rateOf, type Unit } from "./units.ts";

/** `found`: the stake proves it. `undecided`: the trials ran out while it was likely. */
export type TestResult = "found" | "undecided" | "none";

export interface CheckTestOptions {
  /** How many of `tasks` must have a broken check for it to matter. */
  needed: number;
  tasks: TaskOutcome[];
  /** How often the old version tries a check that it has never passed, before that is let go. */
  tries: number;
  stake: Stake;
  steering: Steering;
}

/** A check that the old version fails this many times, with no pass, fails there anyway. */
export const FAILS_ANYWAY = 3;
/** A fix needs this many trials on each version. A flaky task looks fixed at most 1 time in 2⁸. */
const FIX_TRIALS = 4;
/** The odds at which a proven break is still there, or is gone: four passes, for a reliable check. */
const SURE = 30;
/** After this many trials, it goes by whichever is likelier. */
const MOST_TRIES = 16;

/** Each task's most suspect check, by what should happen to it next, the likeliest first. */
interface Shortlist {
  /** To be tried blind. */
  strong: Suspect[];
  /** To be retried. */
  weak: Suspect[];
  /** To be tried on the old version, which has not yet been seen to pass them. */
  unknown: Suspect[];
  /** How many tasks were retried and let go, and how many checks have failed. */
  letGo: number;
  failing: number;
}

export async function testChecks(
  comparison: Comparison,
  options: CheckTestOptions,
): Promise<{ result: TestResult; broken: Suspect[] }> {
  const { old, trials } = comparison;
  const { needed, stake, steering } = options;
  const { concurrency, attempt } = trials.source!;
  const shortlist = shortlister(comparison, options);
  for (let turn = 0;;) {
    const { strong, weak, unknown, letGo, failing } = shortlist();
    if (strong.length + weak.length + unknown.length < needed) {
      return { result: "none", broken: [] };
    }
    if (strong.length < needed) {
      const wave = [
        ...weak.map((suspect) => retryOf(suspect, comparison)),
        ...unknown.map(({ fingerprint }) => ({ fingerprint, old })),
      ];
      await trials.gather(wave.slice(0, Math.max(concurrency, needed - strong.length)));
      continue;
    }

    // The stake proves harm to one check. Among many flaky ones, it takes more to name the others.
    const crowd = comparison.noise === "grades" ? Math.max(1, failing / needed - 1) : 1;
    const broken = strong.filter(({ odds }, i) => odds >= steering.named * (i > 0 ? crowd : 1));
    const unnamed = stake.isProven ? needed - broken.length : 0;
    if (stake.isProven && unnamed <= 0 && stake.seenOnBoth >= 2) {
      // An agent that has never varied, even in its wording, needs no second trial of each task.
      return { result: "found", broken: comparison.noise ? broken : [...strong, ...weak] };
    }
    if (
      stake.played >= attempt * (steering.mostBlind + steering.mostRetries * (needed - 1 + letGo))
    ) {
      // Bad bets can lose the stake though the harm is real, so checks that look broken count too.
      const isLikely = (stake.isLikely || broken.length >= needed) && stake.seenOnBoth > 0;
      return { result: isLikely ? "undecided" : "none", broken: [] };
    }

    // A false lead loses the stake, so bets go to the likeliest checks. Once it is proven, they go
    // to the checks that are yet to be named.
    const targets = unnamed > 0
      ? strong.slice(broken.length)
      : strong.filter(({ odds }, i) => i < needed || odds >= strong[0].odds / steering.standsOut);
    await trials.open(old);
    const length = Math.max(unnamed, Math.min(concurrency, await stake.betsNeeded()));
    const bets = Array.from({ length }, () => targets[turn++ % targets.length]);
    await stake.onBlindTrials(bets, comparison);
  }
}

/** Makes a function that sorts the suspects by the trials so far. */
function shortlister(
  comparison: Comparison,
  { needed, tasks, tries, steering }: CheckTestOptions,
): () => Shortlist {
  // Among many noisy checks some always look broken, and each false lead loses part of the stake.
  // So the more tasks were retried and let go, the more it takes to stay a suspect.
  let doubt = 1;
  const retries = (suspect: Suspect): number => comparison.retries(suspect).trials;
  const isLongTried = (suspect: Suspect): boolean =>
    retries(suspect) >= steering.mostRetries + Math.log2(doubt);
  const leastOdds = (suspect: Suspect): number =>
    isLongTried(suspect)
      ? doubt * steering.standsOut / 2
      : steering.letGo * (rateOf(suspect.now) >= 0.5 ? doubt : 1);
  const isOpen = (suspect: Suspect): boolean =>
    suspect.old.passes > 0 && suspect.odds > leastOdds(suspect);
  const standsOut = (suspect: Suspect): boolean =>
    isLongTried(suspect) || (retries(suspect) > 0 && suspect.odds >= doubt * steering.standsOut);

  return () => {
    const all = tasks.map((task) => comparison.suspectsIn(task));
    const letGo = all.filter((checks) => checks.some(retries) && !checks.some(isOpen));
    doubt = Math.max(doubt, 1 + letGo.length / needed);
    const open = all.flatMap((checks) => checks.find(isOpen) ?? []).sort((a, b) => b.odds - a.odds);
    const strong = open.filter(standsOut);
    // One failure on the old version may be bad luck, which matters once other tasks look broken.
    const mostTries = strong.length > 0 ? Math.max(tries, 2) : tries;
    // A record of failures may be out of date. It is tested once at the base of a pull request, and
    // wherever the check has ever passed.
    const isUnknown = (suspect: Suspect): boolean =>
      suspect.now.passes === 0 &&
      (suspect.old.passes === 0 && suspect.old.trials < mostTries ||
        comparison.fresh(suspect).trials === 0 && (tries > 1 || suspect.old.passes > 0));
    return {
      strong,
      weak: open.filter((suspect) => !standsOut(suspect)),
      unknown: all.flatMap((checks) => checks.some(isOpen) ? [] : checks.find(isUnknown) ?? []),
      letGo: letGo.length,
      failing: all.flat().length,
    };
  };
}

/** A retry goes to the old version if little is known of that, or if it has just failed too. */
function retryOf(suspect: Suspect, comparison: Comparison): Wanted {
  const [fresh, retries] = [comparison.fresh(suspect), comparison.retries(suspect).trials];
  const isOldInDoubt = suspect.old.trials < Math.min(FAILS_ANYWAY, retries) ||
    (suspect.now.passes === 0 && (hasFailed(fresh) || rateOf(suspect.old) <= 0.5) &&
      fresh.trials < retries);
  return { fingerprint: suspect.fingerprint, old: isOldInDoubt ? comparison.old : undefined };
}

/**
 * The tasks that this version always passes, and that have a check which the old one never does.
 * They are tried until that is sure of `wanted` of them, or too few are left.
 */
export async function findFixes(
  comparison: Comparison,
  tasks: TaskOutcome[],
  wanted: number,
): Promise<Unit[]> {
  const { old, past, trials } = comparison;
  for (;;) {
    const candidates = tasks.flatMap((task) => {
      const { fingerprint } = task;
      const now = pooled([past.own.tally(task), comparison.now(task)]);
      const before = hasFailed(now)
        ? undefined
        : checksOf(task).map((unit) => comparison.before(unit)).find(({ passes }) => passes === 0);
      if (!before) return [];
      // A task is tried next on the version that has run it less.
      const next = before.trials <= now.trials ? old : undefined;
      return { fingerprint, old: next, isSure: Math.min(before.trials, now.trials) >= FIX_TRIALS };
    });
    const fixed = candidates.filter(({ isSure }) => isSure);
    if (fixed.length >= wanted || candidates.length < wanted) {
      return fixed.map(({ fingerprint }) => ({ fingerprint }));
    }
    const size = Math.max(trials.source!.concurrency, wanted - fixed.length);
    await trials.gather(candidates.filter(({ isSure }) => !isSure).slice(0, size));
  }
}

/**
 * The checks of a proven break that are still broken. One that fails again, and that the old version
 * never has, needs no trial. The others are tried on both versions, with the record left out, since
 * the proof may have come from luck.
 */
export async function stillBroken(comparison: Comparison, units: Unit[]): Promise<Unit[]> {
  const isPlain = ({ old, now }: Suspect): boolean => now.passes === 0 && !hasFailed(old);
  for (;;) {
    const suspects = units.map((unit) => comparison.weigh(unit, NO_RECORD));
    const unsure = suspects.filter((suspect) =>
      !isPlain(suspect) && suspect.odds < SURE && suspect.odds > 1 / SURE &&
      suspect.now.trials < MOST_TRIES
    );
    if (unsure.length === 0) {
      return suspects.filter((suspect) => isPlain(suspect) || suspect.odds >= 1);
    }
    await comparison.trials.gather(
      unsure.flatMap(({ fingerprint }) => [{ fingerprint }, { fingerprint, old: comparison.old }]),
    );
  }
}
