// Reads the trials of two versions, and estimates which checks an edit broke. The estimates only
// choose the next trials, so they affect the cost of a verdict and the harm that it can miss. They
// can never prove that an edit did harm: only stake.ts does that.

import type { Noise, TaskOutcome } from "../../evals/record.ts";
import type { JudgedTrial } from "../../evals/trial.ts";
import { sum } from "../../support/numbers.ts";
import {
  byFingerprint,
  capSampleSize,
  chanceOf,
  type CheckRef,
  checksOf,
  hasFailed,
  pooled,
  rateOf,
  RATES,
  type Tally,
  tallyOf,
  UNTRIED,
} from "../rates.ts";
import { type ExtraTrials, passedIn } from "./extraTrials.ts";
import type { Version, VersionHistory } from "./past.ts";

/** The settings that choose the next trials. "Odds" are those of `Suspicion.odds`. */
export const STEERING = {
  /** A check stops being a suspect when its odds fall to this, which is close to even. */
  letGo: 1.2,
  /** At these odds a check goes to blind trials. Two failures of a reliable check reach them. */
  standsOut: 8,
  /** Once harm is proven, a check is named as broken at these odds. About 1 name in 20 is wrong. */
  named: 20,
  /** A check that is still a suspect after this many retries goes to blind trials too. */
  mostRetries: 4,
  /**
   * The base limit on blind trials in one attempt. It is about fifteen times the number needed to
   * prove that a check has gone from always passing to always failing.
   */
  mostBlind: 120,
  /**
   * The suite is run again if it is down by this many standard errors. Luck does that to 1 run in
   * 10.
   */
  unusual: 1.28,
  /** The limit on rounds of the whole suite in one attempt. */
  mostRounds: 5,
};

export type Steering = typeof STEERING;

/**
 * The sizes of harm that are considered. A broken check `keeps` this share of its pass rate, and
 * `chance` is how common that size is taken to be.
 */
const HARMS = [{ keeps: 0.02, chance: 0.6 }, { keeps: 0.45, chance: 0.4 }];
/**
 * The prior odds that something other than the edit, such as a new model, has harmed both versions
 * since the history was recorded. They are low enough that a reliable check must fail twice on the
 * old version before the edit stops being suspected.
 */
const DRIFT = 0.004;

export interface Suspicion {
  /** How much likelier the trials are if an edit broke the check than if none did. */
  odds: number;
  /** The check's estimated pass rates on the old and the current version, if an edit broke it. */
  before: number;
  after: number;
}

/**
 * Estimates whether an edit broke a check. `record` holds the check's trials from the history, one
 * tally for each version from the old one to the current one. `old` and `now` are the trials of
 * this command. Any edit along the way may have done the harm. The latest edit is taken to be as
 * likely as all the others together.
 */
function suspicionOf(record: Tally[], old: Tally, now: Tally): Suspicion {
  const edits = record.slice(1).map((_, i) => {
    const guess = suspicionOfEdit(
      pooled(record.slice(0, i + 1)),
      old,
      pooled([...record.slice(i + 1), now]),
    );
    return i === record.length - 2 ? guess : { ...guess, odds: guess.odds / (record.length - 2) };
  });
  const likeliest = edits.reduce((a, b) => b.odds > a.odds ? b : a);
  return { ...likeliest, odds: sum(edits.map(({ odds }) => odds)) };
}

/**
 * The odds that one edit broke a check, averaged over the possible pass rates and sizes of harm.
 */
function suspicionOfEdit(...tallies: [record: Tally, old: Tally, now: Tally]): Suspicion {
  const [record, old, now] = tallies.map((tally) => capSampleSize(tally));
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

/** The history of a check that neither version has run before. */
export const NO_RECORD = [UNTRIED, UNTRIED];

/** A check that may be broken. */
export interface Suspect extends CheckRef, Suspicion {
  /** `old` counts all trials on the old version. `now` counts this command's on the current one. */
  old: Tally;
  now: Tally;
}

/**
 * Counts the trials of one old version and of the current version. A mirrored comparison swaps
 * passes and failures, so that the tests for harm can also find a gain.
 */
export class Comparison {
  /** The run's judged tasks. */
  readonly tasks: TaskOutcome[];
  readonly #first: Map<string, TaskOutcome>;
  readonly #suspects = new Map<string, { trials: number; suspects: Suspect[] }>();

  constructor(
    tasks: readonly TaskOutcome[],
    readonly old: Version,
    readonly past: VersionHistory,
    readonly trials: ExtraTrials,
    readonly isMirrored = false,
  ) {
    this.tasks = tasks.filter(({ trials }) => trials > 0);
    this.#first = byFingerprint(this);
  }

  /**
   * How the agent has varied, in this run or a recent one. Varying grades outrank varying wording.
   */
  get noise(): Noise | undefined {
    const seen = [this.trials.noise, ...this.past.noise];
    return seen.includes("grades") ? "grades" : seen.find(Boolean);
  }

  with(old: Version): Comparison {
    return new Comparison(this.tasks, old, this.past, this.trials, this.isMirrored);
  }

  mirrored(): Comparison {
    return new Comparison(this.tasks, this.old, this.past, this.trials, !this.isMirrored);
  }

  passed(trial: JudgedTrial, check?: number): boolean {
    return passedIn(trial, check) !== this.isMirrored;
  }

  /** The run's original trials, which make its pass rate. */
  original({ fingerprint, check }: CheckRef): Tally {
    return this.#read(tallyOf(this.#first.get(fingerprint), check));
  }

  /** The extra trials on the current version. */
  retries(unit: CheckRef): Tally {
    return this.#read(this.trials.tally(unit));
  }

  /** All of this command's trials on the current version. */
  allOnCurrent(unit: CheckRef): Tally {
    return pooled([this.original(unit), this.retries(unit)]);
  }

  /** This command's trials on the old version. */
  freshOnOld(unit: CheckRef): Tally {
    return this.#read(this.trials.tally(unit, this.old));
  }

  /** All trials on the old version, including those in the history. */
  allOnOld(unit: CheckRef): Tally {
    return this.#read(pooled([this.old.tally(unit), this.trials.tally(unit, this.old)]));
  }

  suspectFor(unit: CheckRef, record = this.#talliesFor(unit)): Suspect {
    const [fresh, now] = [this.freshOnOld(unit), this.allOnCurrent(unit)];
    // If the history shows mostly failures but the old version passes today, the history is out of
    // date and is ignored. That happens when a missing tool has been installed.
    const isStale = fresh.trials > 0 && !hasFailed(fresh) &&
      rateOf(pooled(record.slice(0, -1))) < 1 / 3;
    const suspicion = suspicionOf(isStale ? NO_RECORD : record, fresh, now);
    return { ...unit, ...suspicion, old: this.allOnOld(unit), now };
  }

  /**
   * The checks of a task that have failed in this command, the most suspect first. The answer is
   * cached until the task has another trial.
   */
  suspectsIn(task: TaskOutcome): Suspect[] {
    const { fingerprint } = task;
    const trials = this.trials.of(task).length +
      this.trials.of({ fingerprint, old: this.old }).length;
    const known = this.#suspects.get(fingerprint);
    if (known?.trials === trials) return known.suspects;
    const suspects = checksOf(task).filter((unit) => hasFailed(this.allOnCurrent(unit)))
      .map((unit) => this.suspectFor(unit)).sort((a, b) => b.odds - a.odds);
    this.#suspects.set(fingerprint, { trials, suspects });
    return suspects;
  }

  #talliesFor(unit: CheckRef): Tally[] {
    const { old, past, isMirrored } = this;
    return (isMirrored ? [old.tally(unit), past.current.tally(unit)] : past.talliesFor(unit))
      .map((tally) => this.#read(tally));
  }

  #read({ passes, trials }: Tally): Tally {
    return { passes: this.isMirrored ? trials - passes : passes, trials };
  }
}
