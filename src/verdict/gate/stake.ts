// The proof that an edit made a difference. No other file can show that an edit is to blame.
//
// The proof is a betting game, and the "stake" is the money, which starts at 1. In a "blind trial",
// a coin decides whether the old version or the current one runs. Before the coin is tossed, we bet
// that the result will tell which version ran. If the two versions behave alike, the result says
// nothing about the coin, so every bet is fair. By Ville's inequality, a fair game ever takes a
// stake from 1 to 100 at most 1 time in 100. That holds whatever the pass rates, the judge or the
// provider do, and however the bets are chosen.
import type { JudgedTrial } from "../../evals/trial.ts";
import type { Comparison, Suspect } from "./comparison.ts";
import type { ExtraTrials } from "./extraTrials.ts";
import type { Version } from "./past.ts";

/** A stake this large proves a difference, if the command tests only one run. */
const PROVEN = 100;
/** If the trials run out with the stake at least this large, the run is undecided. */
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

  /**
   * Set `isShared` if the stake can fail a run. When `n` runs of one command place bets, each must
   * then grow `n` times as far, so that the bound holds for the command as a whole.
   */
  constructor(trials: ExtraTrials, isShared: boolean) {
    this.#trials = trials;
    this.#isShared = isShared;
  }

  get value(): number {
    return this.#value;
  }

  /**
   * Ville's inequality bounds the highest value ever reached, so later losses do not undo a proof.
   */
  get isProven(): boolean {
    return this.#peak >= this.#goal;
  }

  get isLikely(): boolean {
    return this.isProven || this.#value >= LIKELY;
  }

  /**
   * The smaller of two counts over the blind trials: passes of the old version, and failures of the
   * current one. The coin can pick the same version every time, but a report should have evidence
   * from both.
   */
  get seenOnBoth(): number {
    return Math.min(this.#wins.old, this.#wins.current);
  }

  /**
   * Sets the goal, and returns the fewest further bets that could reach it. A bet can at most
   * double the stake.
   */
  async betsNeeded(): Promise<number> {
    this.#goal = PROVEN * (this.#isShared ? await this.#trials.source!.rivals() : 1);
    return Math.max(1, Math.ceil(Math.log2(this.#goal / this.#value)));
  }

  /**
   * Runs one blind trial for each suspect, and bets on which version ran. A pass suggests the old
   * version, and a failure the current one. The suspect's estimated pass rates set the size of the
   * bet.
   */
  async onBlindTrials(bets: Suspect[], comparison: Comparison): Promise<void> {
    const wave = bets.map(({ fingerprint }) => ({ fingerprint, old: this.#toss(comparison.old) }));
    const trials = await this.#trials.runWave(wave);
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
   * Runs each task on both versions, in an order that a coin picks, and bets `share` of the stake
   * that the old version scores higher. Returns the pairs of trials.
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
    const trials = await this.#trials.runWave(wave);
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

  /**
   * Adds 1 to the stake, once, so that the test of the whole suite can start even after lost bets.
   * This raises the bound on a false proof from 1 in 100 to 2 in 100.
   */
  topUp(): void {
    if (!this.#isToppedUp) this.#value += 1;
    this.#isToppedUp = true;
  }

  #toss(old: Version): Version | undefined {
    return this.#trials.source!.random() < 0.5 ? old : undefined;
  }
}

/** The handle through which one run uses an `ErrorBudget`. */
export interface Membership {
  /**
   * Says that this run will place bets. It waits until every other run has said whether it will,
   * and returns how many will.
   */
  rivals(): Promise<number>;
  /** The number of runs that joined. */
  members(): number;
  /** Says that this run will place no bets. It does nothing after a call to `rivals`. */
  leave(): void;
}

/**
 * Keeps the bound on false alarms true for a command that tests several skills or models. It counts
 * the runs that place bets, so that they can divide the allowed chance between them.
 */
export class ErrorBudget {
  readonly #counted = Promise.withResolvers<number>();
  #undeclared = 0;
  #claims = 0;
  #members = 0;

  /**
   * Adds a run. All runs must join before any calls `rivals` or `leave`, or the count would end
   * early.
   */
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
