import { sum } from "../../support/numbers.ts";
import { type Belief, pooled, type Tally, UNTRIED } from "../weighing/rates.ts";
import { bisect, type Place } from "./bisect.ts";

// Finds the parts of a skill that break a task when they are altered: the hunks of
// an edit that are applied, or the sections that are cut. It adds parts one by one
// until the task breaks, so it needs no guess at how many are to blame.

export interface Question {
  /** The parts, as numbers. */
  parts: number[];
  /** The causes of another task that broke with this one. They are tried first. */
  known?: number[][];
  /** About the task's pass rate with no part altered. */
  belief: Belief;
  /** Runs a trial with these parts altered. It gives nothing for an error. */
  run(altered: number[]): Promise<boolean | undefined>;
}

export interface Answer {
  /** Each is the parts that break the task together. Most are a single part. */
  causes: number[][];
  /** The parts that can all be altered with the task still passing. */
  harmless: number[];
  /**
   * `complete`: it passes with every part altered but the causes. `fails-anyway`: it
   * fails with none altered. `unclear`: the trials disagree. `cut-short`: by errors.
   */
  ending: "complete" | "fails-anyway" | "unclear" | "cut-short";
  /** The trials with only `altered` altered. */
  tallyOf(altered: number[]): Tally;
}

/** Whether a part is among a task's causes. */
export function blames({ causes }: Answer, part: number): boolean {
  return causes.some((cause) => cause.includes(part));
}

/** Whether a part breaks any of these tasks by itself. */
export function breaksAlone(answers: Answer[], part: number): boolean {
  return answers.some(({ causes }) =>
    causes.some((cause) => cause.length === 1 && cause[0] === part)
  );
}

/** Before any trial: the chance that the task is broken at the start of a row, and nowhere in it. */
const CHANCES = {
  firstCause: { start: 0.03, never: 0.1 },
  /** Most causes are one part, and so need no partner. */
  partner: { start: 0.35, never: 0.2 },
  /** A task that has hardly passed yet may have failed all along. */
  afterFailures: { start: 0.7, never: 0.2 },
  nextCause: { start: 0.01, never: 0.7 },
};
/** The suspects together are this many times as likely as all the other parts. */
const SUSPICION = 4;
/** The chance at which an answer is taken, and at which a part is worth trying by itself. */
const SURE = 0.988;
const SUSPECT = 0.9;
/** A search goes on through this many errors, and one more for every four trials. */
const ERRORS_ALLOWED = 3;

class CutShort extends Error {}

export async function search({ parts, known = [], belief, run }: Question): Promise<Answer> {
  const suspects = known.flat();
  const tallies = new Map<string, Tally>();
  const keyOf = (altered: number[]): string => altered.toSorted((a, b) => a - b).join();
  const tallyOf = (altered: number[]): Tally => tallies.get(keyOf(altered)) ?? UNTRIED;
  const passes = (): number => pooled([...tallies.values()]).passes;
  let errors = 0;

  /** How many of `row` must be added to `base` to break the task; more than all, if it never breaks. */
  function firstBreak(
    base: number[],
    row: number[],
    { start, never }: typeof CHANCES.partner,
    sure = SURE,
  ): Promise<Place> {
    const at = (step: number): number[] => [...base, ...row.slice(0, step)];
    const keys = [0, ...row].map((_, step) => keyOf(at(step)));
    const likely = row.filter((part) => suspects.includes(part)).length;
    const weights = row.map((part) =>
      suspects.includes(part) ? SUSPICION * row.length / likely : 1
    );
    const scale = (1 - start - never) / sum(weights);
    return bisect({
      prior: row.length > 0
        ? [start, ...weights.map((weight) => weight * scale), never]
        : [0.5, 0.5],
      sureAt: (step) => row.length === 0 || (step > 0 && step <= row.length) ? sure : SURE,
      belief,
      tallyAt: (step) => tallies.get(keys[step]) ?? UNTRIED,
      async tryAt(step) {
        let passed: boolean | undefined;
        while ((passed = await run(at(step))) === undefined) {
          if (++errors >= ERRORS_ALLOWED + pooled([...tallies.values()]).trials / 4) {
            throw new CutShort();
          }
        }
        tallies.set(keys[step], pooled([tallyOf(at(step)), { passes: Number(passed), trials: 1 }]));
      },
    });
  }

  /** Nothing if the trials do not settle it. */
  async function breaks(altered: number[], sure = SURE): Promise<boolean | undefined> {
    const { step, isSettled } = await firstBreak(altered, [], CHANCES.partner, sure);
    return isSettled ? step === 0 : undefined;
  }

  /** `last` seemed to break the task when it was added to `before`. Which of those does it need? */
  async function causeEndingIn(last: number, before: number[]): Promise<number[] | undefined> {
    const cause = [last];
    for (;;) {
      const { step, isSettled } = await firstBreak(cause, before, CHANCES.partner);
      if (!isSettled || step > before.length) return undefined;
      if (step === 0) break;
      cause.unshift(before[step - 1]);
      before = before.slice(0, step - 1);
    }
    if (cause.length === 1) return cause;
    // If `last` was a false lead, its partners break the task without it.
    const partners = cause.slice(0, -1);
    const isBroken = await breaks(partners);
    return isBroken === undefined ? undefined : isBroken ? partners : cause;
  }

  const causes: number[][] = [];
  let harmless: number[] = [];
  let rest = [...suspects, ...parts.filter((part) => !suspects.includes(part))];
  const ended = (ending: Answer["ending"]): Answer => {
    // A failure shows nothing of a task that was never seen to pass.
    const hasPassed = passes() > 0;
    return {
      causes: hasPassed ? causes : [],
      harmless: hasPassed ? harmless : [],
      ending,
      tallyOf,
    };
  };
  try {
    // If undoing the one known cause mends this task too, there is no more to ask.
    const others = parts.filter((part) => !suspects.includes(part));
    if (known.length === 1 && await breaks(others, SUSPECT) === false) {
      return { causes: known, harmless: others, ending: "complete", tallyOf };
    }
    // The trials of a suspect by itself also confirm it, so at first a good guess will do.
    for (let sure = SUSPECT;;) {
      const { step, isSettled } = await firstBreak(
        harmless,
        rest,
        CHANCES[causes.length === 0 ? "firstCause" : passes() < 2 ? "afterFailures" : "nextCause"],
        rest.length > 0 ? sure : SURE,
      );
      const before = [...harmless, ...rest.slice(0, Math.max(0, step - 1))];
      if (!isSettled && step > 0) return { ...ended("unclear"), harmless: before };
      if (!isSettled && passes() > 1) return { ...ended("unclear"), harmless: [] };
      if (step === 0) {
        // It fails without the causes too, so any were false leads.
        [causes.length, harmless] = [0, []];
        return ended(await breaks([]) ? "fails-anyway" : "unclear");
      }
      if (step > rest.length) return { ...ended("complete"), harmless: before };
      const cause = await causeEndingIn(rest[step - 1], before);
      if (!cause && sure === SURE) return { ...ended("unclear"), harmless: before };
      sure = cause ? SUSPECT : SURE;
      if (!cause) continue;
      causes.push(cause);
      // What comes before the cause's last part is known to do no harm.
      const others = [...harmless, ...rest].filter((part) => !cause.includes(part));
      const safe = Math.max(0, [...harmless, ...rest].indexOf(cause.at(-1)!) + 1 - cause.length);
      [harmless, rest] = [others.slice(0, safe), others.slice(safe)];
    }
  } catch (error) {
    if (error instanceof CutShort) return ended("cut-short");
    throw error;
  }
}
