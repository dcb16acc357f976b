import type { Noise, TaskOutcome } from "../../evals/record.ts";
import type { JudgedTrial } from "../../evals/trial.ts";
import { pooled, type Tally, UNTRIED } from "../rates.ts";
import { type ExtraTrials, passedIn } from "./extraTrials.ts";
import type { Past, Version } from "./past.ts";
import { type Suspicion, suspicionOf } from "./steering.ts";
import { byFingerprint, checksOf, rateOf, tallyOf, type Unit } from "./units.ts";

/** The record of a check that neither version has run before. */
export const NO_RECORD = [UNTRIED, UNTRIED];

/** A check that may be broken. */
export interface Suspect extends Unit, Suspicion {
  /** All its trials on the old version, and this command's on this one. */
  old: Tally;
  now: Tally;
}

/**
 * All the trials of an old version and of this one, as the tests read them. In its mirror image
 * passes and failures are swapped, so the tests for harm find a gain.
 */
export class Comparison {
  /** The run's judged tasks. */
  readonly tasks: TaskOutcome[];
  readonly #first: Map<string, TaskOutcome>;
  readonly #suspects = new Map<string, { trials: number; suspects: Suspect[] }>();

  constructor(
    tasks: readonly TaskOutcome[],
    readonly old: Version,
    readonly past: Past,
    readonly trials: ExtraTrials,
    readonly isMirrored = false,
  ) {
    this.tasks = tasks.filter(({ trials }) => trials > 0);
    this.#first = byFingerprint(this);
  }

  /** The most that the agent has been seen to vary, in this run or in a recent one. */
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

  /** The run's own trials, which make its pass rate. */
  first({ fingerprint, check }: Unit): Tally {
    return this.#read(tallyOf(this.#first.get(fingerprint), check));
  }

  /** The extra trials on this version. */
  retries(unit: Unit): Tally {
    return this.#read(this.trials.tally(unit));
  }

  now(unit: Unit): Tally {
    return pooled([this.first(unit), this.retries(unit)]);
  }

  /** This command's trials on the old version. */
  fresh(unit: Unit): Tally {
    return this.#read(this.trials.tally(unit, this.old));
  }

  /** Every trial on the old version, those of earlier commands too. */
  before(unit: Unit): Tally {
    return this.#read(pooled([this.old.tally(unit), this.trials.tally(unit, this.old)]));
  }

  weigh(unit: Unit, record = this.#recordOf(unit)): Suspect {
    const [fresh, now] = [this.fresh(unit), this.now(unit)];
    // A record of failures is out of date if the old version passes today, as when a tool was missing.
    const isStale = fresh.trials > 0 && !hasFailed(fresh) &&
      rateOf(pooled(record.slice(0, -1))) < 1 / 3;
    const suspicion = suspicionOf(isStale ? NO_RECORD : record, fresh, now);
    return { ...unit, ...suspicion, old: this.before(unit), now };
  }

  /** Each check of a task that has failed in this command, the most suspect first. */
  suspectsIn(task: TaskOutcome): Suspect[] {
    const { fingerprint } = task;
    const trials = this.trials.of(task).length +
      this.trials.of({ fingerprint, old: this.old }).length;
    const known = this.#suspects.get(fingerprint);
    if (known?.trials === trials) return known.suspects;
    const suspects = checksOf(task).filter((unit) => hasFailed(this.now(unit)))
      .map((unit) => this.weigh(unit)).sort((a, b) => b.odds - a.odds);
    this.#suspects.set(fingerprint, { trials, suspects });
    return suspects;
  }

  #recordOf(unit: Unit): Tally[] {
    const { old, past, isMirrored } = this;
    return (isMirrored ? [old.tally(unit), past.own.tally(unit)] : past.recordOf(unit))
      .map((tally) => this.#read(tally));
  }

  #read({ passes, trials }: Tally): Tally {
    return { passes: this.isMirrored ? trials - passes : passes, trials };
  }
}

export const hasFailed = ({ passes, trials }: Tally): boolean => passes < trials;
