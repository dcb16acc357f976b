// Tests whether an edit broke single checks. A check that fails now and passed on the old version
// is a "suspect". Suspects are retried, and those that still look broken go on to the blind trials
// of stake.ts.
import type { TaskOutcome } from "../../evals/record.ts";
import { type CheckRef, checksOf, hasFailed, pooled, rateOf } from "../rates.ts";
import { type Comparison, NO_RECORD, type Steering, type Suspect } from "./comparison.ts";
import type { TrialRequest } from "./extraTrials.ts";
import type { Stake } from "./stake.ts";

/** `found`: the harm is proven. `undecided`: it is likely, but the trials ran out. */
export type TestResult = "found" | "undecided" | "none";

export interface CheckTestOptions {
  /** How many of `tasks` must have a broken check for the result to be `found`. */
  needed: number;
  tasks: TaskOutcome[];
  /**
   * How many trials the old version gets to pass a check that it has not passed yet. If it fails
   * them all, the edit is not blamed for that check.
   */
  tries: number;
  stake: Stake;
  steering: Steering;
}

/** A check that the old version fails this many times, and never passes, was already failing. */
export const FAILS_ANYWAY = 3;
/**
 * A task counts as fixed after this many passes now, and as many failures on the old version. A
 * flaky task does that by luck at most 1 time in 2⁸.
 */
const FIX_TRIALS = 4;
/**
 * A break that was proven earlier is settled once the odds are 30 to 1 for it, or against it. For a
 * reliable check, four passes in a row reach those odds.
 */
const SURE = 30;
/** After this many trials, such a break is settled by whichever answer is likelier. */
const MOST_TRIES = 16;

/** The most suspect check of each task, grouped by the trial that it needs next. */
interface Shortlist {
  /** Checks that look broken, and go to blind trials. The likeliest is first. */
  strong: Suspect[];
  /** Checks that need more retries. The likeliest is first. */
  weak: Suspect[];
  /** Checks that need a trial on the old version, since it is not known to pass them. */
  unknown: Suspect[];
  /** How many tasks stopped being suspects after retries. */
  letGo: number;
  /** How many checks have failed in this command. */
  failing: number;
}

/**
 * Runs trials until `needed` tasks are proven broken, too few suspects are left, or the trials run
 * out.
 */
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
      await trials.runWave(wave.slice(0, Math.max(concurrency, needed - strong.length)));
      continue;
    }

    // The stake proves only that some check was harmed. When many checks fail by chance, each check
    // after the first needs higher odds to be named as broken.
    const crowd = comparison.noise === "grades" ? Math.max(1, failing / needed - 1) : 1;
    const broken = strong.filter(({ odds }, i) => odds >= steering.named * (i > 0 ? crowd : 1));
    const unnamed = stake.isProven ? needed - broken.length : 0;
    if (stake.isProven && unnamed <= 0 && stake.seenOnBoth >= 2) {
      // If the agent has never varied, even in its wording, one failure shows that a task is
      // broken. So the weak suspects are named too.
      return { result: "found", broken: comparison.noise ? broken : [...strong, ...weak] };
    }
    if (
      stake.played >= attempt * (steering.mostBlind + steering.mostRetries * (needed - 1 + letGo))
    ) {
      // The trials have run out. Badly chosen bets can lose the stake even when the harm is real,
      // so the run is also undecided if enough checks look broken.
      const isLikely = (stake.isLikely || broken.length >= needed) && stake.seenOnBoth > 0;
      return { result: isLikely ? "undecided" : "none", broken: [] };
    }

    // A bet on a healthy check tends to shrink the stake, so bet on the likeliest checks. Once harm
    // is proven, try the checks that do not yet have the odds to be named.
    const targets = unnamed > 0
      ? strong.slice(broken.length)
      : strong.filter(({ odds }, i) => i < needed || odds >= strong[0].odds / steering.standsOut);
    await trials.open(old);
    const length = Math.max(unnamed, Math.min(concurrency, await stake.betsNeeded()));
    const bets = Array.from({ length }, () => targets[turn++ % targets.length]);
    await stake.onBlindTrials(bets, comparison);
  }
}

/** Returns a function that builds the shortlist from all the trials so far. */
function shortlister(
  comparison: Comparison,
  { needed, tasks, tries, steering }: CheckTestOptions,
): () => Shortlist {
  // In a large, noisy suite some checks always look broken, and bets on them shrink the stake. So
  // `doubt` grows with the number of suspects that retries have cleared, and multiplies the odds
  // that the others need.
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
    // One failure on the old version may be bad luck. If other tasks look broken, one more could
    // change the verdict, so the old version gets a second trial.
    const mostTries = strong.length > 0 ? Math.max(tries, 2) : tries;
    // Recorded failures of the old version may be out of date. So it gets one new trial if it has
    // ever passed the check, or if it is a merge base (for which `tries` is over 1).
    const isUnknown = (suspect: Suspect): boolean =>
      suspect.now.passes === 0 &&
      (suspect.old.passes === 0 && suspect.old.trials < mostTries ||
        comparison.freshOnOld(suspect).trials === 0 && (tries > 1 || suspect.old.passes > 0));
    return {
      strong,
      weak: open.filter((suspect) => !standsOut(suspect)),
      unknown: all.flatMap((checks) => checks.some(isOpen) ? [] : checks.find(isUnknown) ?? []),
      letGo: letGo.length,
      failing: all.flat().length,
    };
  };
}

/**
 * Chooses the version for a suspect's next retry. It is the old version if that has had few trials,
 * or if it may be failing the check too.
 */
function retryOf(suspect: Suspect, comparison: Comparison): TrialRequest {
  const [fresh, retries] = [comparison.freshOnOld(suspect), comparison.retries(suspect).trials];
  const isOldInDoubt = suspect.old.trials < Math.min(FAILS_ANYWAY, retries) ||
    (suspect.now.passes === 0 && (hasFailed(fresh) || rateOf(suspect.old) <= 0.5) &&
      fresh.trials < retries);
  return { fingerprint: suspect.fingerprint, old: isOldInDoubt ? comparison.old : undefined };
}

/**
 * Finds the tasks that the edit fixed: the current version always passes them, and the old one
 * never passes one of their checks. It runs trials until `wanted` fixes are sure, or until fewer
 * than `wanted` candidates are left.
 */
export async function findFixes(
  comparison: Comparison,
  tasks: TaskOutcome[],
  wanted: number,
): Promise<CheckRef[]> {
  const { old, past, trials } = comparison;
  for (;;) {
    const candidates = tasks.flatMap((task) => {
      const { fingerprint } = task;
      const now = pooled([past.current.tally(task), comparison.allOnCurrent(task)]);
      const before = hasFailed(now)
        ? undefined
        : checksOf(task).map((unit) => comparison.allOnOld(unit)).find(({ passes }) =>
          passes === 0
        );
      if (!before) return [];
      // The next trial goes to the version that has run this task less often.
      const next = before.trials <= now.trials ? old : undefined;
      return { fingerprint, old: next, isSure: Math.min(before.trials, now.trials) >= FIX_TRIALS };
    });
    const fixed = candidates.filter(({ isSure }) => isSure);
    if (fixed.length >= wanted || candidates.length < wanted) {
      return fixed.map(({ fingerprint }) => ({ fingerprint }));
    }
    const size = Math.max(trials.source!.concurrency, wanted - fixed.length);
    await trials.runWave(candidates.filter(({ isSure }) => !isSure).slice(0, size));
  }
}

/**
 * Of the checks that an earlier run proved broken, finds those that still are. A check needs no
 * trial if it failed again and has never failed on the old version. The others are run on both
 * versions. Their history is ignored, because the earlier proof may itself have been bad luck.
 */
export async function stillBroken(comparison: Comparison, units: CheckRef[]): Promise<CheckRef[]> {
  const isClearlyBroken = ({ old, now }: Suspect): boolean => now.passes === 0 && !hasFailed(old);
  for (;;) {
    const suspects = units.map((unit) => comparison.suspectFor(unit, NO_RECORD));
    const unsure = suspects.filter((suspect) =>
      !isClearlyBroken(suspect) && suspect.odds < SURE && suspect.odds > 1 / SURE &&
      suspect.now.trials < MOST_TRIES
    );
    if (unsure.length === 0) {
      return suspects.filter((suspect) => isClearlyBroken(suspect) || suspect.odds >= 1);
    }
    await comparison.trials.runWave(
      unsure.flatMap(({ fingerprint }) => [{ fingerprint }, { fingerprint, old: comparison.old }]),
    );
  }
}
