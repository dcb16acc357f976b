// What `blame` and `coverage` can meet, and how their search does on many draws of each.
import { mean } from "../../src/support/numbers.ts";
import { search } from "../../src/verdict/search/search.ts";

/** A check's pass rate with no harm and with all of it. */
type Rates = (random: () => number) => [sound: number, harmed: number];

const CLEAN: Rates = (random) => [0.8 + 0.19 * random(), 0.02];
const PARTIAL: Rates = () => [0.9, 0.4];

export interface Case {
  parts: number;
  /** Each check's causes, from a shuffled list of the parts. `[[]]` is a check that always fails. */
  checks(parts: number[], random: () => number): number[][][];
  /** By default, a clean break. */
  rates?: Rates;
  /** Set if each cause does only its share of the harm. */
  isSpread?: boolean;
}

const one = ([a]: number[]) => [[[a]]];
const two = ([a, b]: number[]) => [[[a], [b]]];
const joint = ([a, b]: number[]) => [[[a, b]]];
const each = (count: number) => (parts: number[]) => [parts.slice(0, count).map((part) => [part])];
const fiveChecks = (parts: number[], random: () => number) =>
  Array.from({ length: 5 }, () => each(random() < 0.5 ? 1 : 2)(shuffled(parts, random))[0]);

export const BLAME = {
  "one guilty hunk of 16": { parts: 16, checks: one },
  "one of 64": { parts: 64, checks: one },
  "two culprits of 16": { parts: 16, checks: two },
  "two of 16 that fail only together": { parts: 16, checks: joint },
  "one of 16, from 0.9 to 0.4": { parts: 16, checks: one, rates: PARTIAL },
  "one of 64, from 0.9 to 0.4": { parts: 64, checks: one, rates: PARTIAL },
  "one of 16, from 0.6 to 0.02": { parts: 16, checks: one, rates: () => [0.6, 0.02] },
  "the old version fails too": { parts: 16, checks: () => [[[]]] },
  "the drop was noise": { parts: 16, checks: () => [[]] },
} satisfies Record<string, Case>;

export const SPREAD = {
  "all 16 hunks share a break": { parts: 16, checks: each(16), isSpread: true },
  "8 of 16 share a break": { parts: 16, checks: each(8), isSpread: true },
  "8 of 16 share a fall from 0.9 to 0.4": {
    parts: 16,
    checks: each(8),
    rates: PARTIAL,
    isSpread: true,
  },
} satisfies Record<string, Case>;

export const COVERAGE = {
  "20 sections, 5 tasks that each need one or two": { parts: 20, checks: fiveChecks },
  "the same, from 0.9 to 0.4": { parts: 20, checks: fiveChecks, rates: PARTIAL },
  "two of 20 that back each other up": { parts: 20, checks: joint },
} satisfies Record<string, Case>;

function shuffled(items: number[], random: () => number): number[] {
  return items.map((item) => [random(), item]).sort(([a], [b]) => a - b).map(([, item]) => item);
}

async function playOut(test: Case, random: () => number) {
  const parts = [...Array(test.parts).keys()];
  const checks = test.checks(shuffled(parts, random), random);
  const named = new Set<number>();
  let [trials, isUnclear] = [0, false];
  for (const causes of checks) {
    const [sound, harmed] = (test.rates ?? CLEAN)(random);
    const answer = await search({
      parts,
      // As after three runs that passed.
      record: { passes: 3, trials: 3 },
      run(altered) {
        trials++;
        const present = causes.filter((cause) => cause.every((part) => altered.includes(part)));
        const harm = test.isSpread ? present.length / causes.length : Math.min(1, present.length);
        return Promise.resolve(random() < sound - harm * (sound - harmed));
      },
    });
    for (const part of answer.causes.flat()) named.add(part);
    isUnclear ||= answer.ending === "unclear";
  }
  const guilty = new Set(checks.flat(2));
  return {
    trials,
    isUnclear,
    guilty: guilty.size,
    found: guilty.intersection(named).size,
    wrong: named.difference(guilty).size,
  };
}

/** A case's figures over many draws. Shares are in percent. */
export async function measure(test: Case, draws: number, random: () => number) {
  const all: Awaited<ReturnType<typeof playOut>>[] = [];
  for (let i = 0; i < draws; i++) all.push(await playOut(test, random));
  const average = (of: (draw: typeof all[number]) => number | boolean) =>
    mean(all.map((draw) => Number(of(draw))));
  return {
    /** Draws in which the guilty parts were named, and no other. */
    exact: 100 * average(({ guilty, found, wrong }) => found === guilty && wrong === 0),
    /** Draws in which an innocent part was named. */
    wrong: 100 * average(({ wrong }) => wrong > 0),
    /** Draws in which the search said that it cannot tell. */
    unclear: 100 * average(({ isUnclear }) => isUnclear),
    guiltyFound: 100 * average(({ found }) => found) / average(({ guilty }) => guilty),
    innocentNamed: 100 * average(({ wrong }) => wrong) /
      average(({ guilty }) => test.parts - guilty),
    trials: average(({ trials }) => trials),
  };
}
