// The proof that an edit made a difference. All that may convict an edit is in this file.
//
// A coin decides which version runs, and a bet is placed before it is tossed. If the two versions
// behave alike, the result says nothing about the coin, so every bet is fair. By Ville's inequality,
// a stake of 1 that is bet fairly ever reaches 100 at most 1 time in 100. That holds whatever the
// pass rates, the judge or the provider do, and however the bets are chosen.
import type { JudgedTrial } from "../../evals/trial.ts";
import type { Comparison, Suspect } from "./comparison.ts";
import type { ExtraTrials } from "./extraTrials.ts";
import type { Version } from "./past.ts";

/** The stake that proves a difference, for a command with one run. */
const PROVEN = 100;
/** If the trials run out at this stake or more, the run is undecided and does not pass. */
const LIKELY = 10;

export class Stake {
  readonly #trials: ExtraTrials;
  readonly #isShared: boolean;
  #value = 1;
  #peak = 1;
  #isToppedUp = false;
  readonly #wins = { old: 0, current: 0 };
  #goal = Infinity;
  /** How many blind trials were bet on. */
  played = 0;

  /** A stake that can fail a run is shared: with `n` such runs, each must grow `n` times as far. */
  constructor(trials: ExtraTrials, isShared: boolean) {
    this.#trials = trials;
    this.#isShared = isShared;
  }

  get value(): number {
    return this.#value;
  }

  /** The bound is on the highest value ever reached, so later losses do not undo a proof. */
  get isProven(): boolean {
    return this.#peak >= this.#goal;
  }

  get isLikely(): boolean {
    return this.isProven || this.#value >= LIKELY;
  }

  /**
   * How often blind trials have seen the old version pass, or this one fail, whichever is less. The
   * coin can pick one version every time, and a report should not rest on that.
   */
  get seenOnBoth(): number {
    return Math.min(this.#wins.old, this.#wins.current);
  }

  /** The fewest further bets that could prove it, since none does more than double the stake. */
  async betsNeeded(): Promise<number> {
    this.#goal = PROVEN * (this.#isShared ? await this.#trials.source!.rivals() : 1);
    return Math.max(1, Math.ceil(Math.log2(this.#goal / this.#value)));
  }

  /**
   * Runs one trial for each suspect, on the version that a coin picks, and bets on which it was. A
   * pass suggests the old one, by as much as the suspect's guessed rates say.
   */
  async onBlindTrials(bets: Suspect[], comparison: Comparison): Promise<void> {
    const wave = bets.map(({ fingerprint }) => ({ fingerprint, old: this.#toss(comparison.old) }));
    const trials = await this.#trials.gather(wave);
    bets.forEach(({ check, before, after }, i) => {
      const passed = comparison.passed(trials[i], check);
      const [ifOld, ifNew] = passed ? [before, after] : [1 - before, 1 - after];
      if (passed === Boolean(wave[i].old)) this.#wins[wave[i].old ? "old" : "current"]++;
      this.#value *= 2 * (wave[i].old ? ifOld : ifNew) / (ifOld + ifNew);
    });
    this.played += wave.length;
    this.#peak = Math.max(this.#peak, this.#value);
  }

  /**
   * Runs each task on both versions, in the order that a coin picks, and bets a share of the stake
   * that the old one scores higher. Gives each pair of trials with the old version's first.
   */
  async onPairs(
    fingerprints: string[],
    old: Version,
    share: number,
    scoreOf: (trial: JudgedTrial) => number,
  ): Promise<[old: JudgedTrial, current: JudgedTrial][]> {
    const wave = fingerprints.flatMap((fingerprint) => {
      const first = this.#toss(old);
      return [{ fingerprint, old: first }, { fingerprint, old: first ? undefined : old }];
    });
    const trials = await this.#trials.gather(wave);
    const pairs = fingerprints.map((_, i): [JudgedTrial, JudgedTrial] => {
      const [first, second] = trials.slice(2 * i);
      return wave[2 * i].old ? [first, second] : [second, first];
    });
    for (const [before, now] of pairs) {
      this.#value *= 1 + share * Math.sign(scoreOf(before) - scoreOf(now));
    }
    this.#peak = Math.max(this.#peak, this.#value);
    return pairs;
  }

  /** Adds a second stake of 1, once. With it, the chance of a false proof is at most 2 in 100. */
  topUp(): void {
    if (!this.#isToppedUp) this.#value += 1;
    this.#isToppedUp = true;
  }

  #toss(old: Version): Version | undefined {
    return this.#trials.source!.random() < 0.5 ? old : undefined;
  }
}

/** A run's part in an `ErrorBudget`. */
export interface Membership {
  /** Asks for a share, and gives the number of runs that did. It waits for the other runs. */
  rivals(): Promise<number>;
  /** The number of runs that joined. */
  members(): number;
  /** Says that the run will ask for no share, if it has not yet. */
  leave(): void;
}

/** Shares one chance of a false alarm among those runs of a command that come to place a bet. */
export class ErrorBudget {
  readonly #counted = Promise.withResolvers<number>();
  #undeclared = 0;
  #claims = 0;
  #members = 0;

  /** Every run must join before the first one leaves. */
  join(): Membership {
    let hasDeclared = false;
    const declare = (claims: number): Promise<number> => {
      if (!hasDeclared) {
        hasDeclared = true;
        this.#claims += claims;
        if (--this.#undeclared === 0) this.#counted.resolve(this.#claims);
      }
      return this.#counted.promise;
    };
    this.#undeclared++;
    this.#members++;
    return { rivals: () => declare(1), members: () => this.#members, leave: () => void declare(0) };
  }
}
