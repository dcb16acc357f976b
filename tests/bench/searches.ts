// What `blame` and `coverage` can meet, and how their search does on many draws of each.
import { mean } from "../../src/support/numbers.ts";
import { search } from "../../src/verdict/search/search.ts";
import { beliefFrom } from "../../src/verdict/weighing/rates.ts";

const BROKEN = 0.02;

export interface Case {
  name: string;
  parts: number;
  /** Each task's causes, from a shuffled list of the parts. `[[]]` is a task that always fails. */
  tasks(parts: number[], random: () => number): number[][][];
}

const oneOrTwo = (parts: number[], random: () => number) =>
  shuffled(parts, random).slice(0, random() < 0.5 ? 1 : 2).map((part) => [part]);

export const BLAME: Case[] = [
  { name: "one guilty hunk of 16", parts: 16, tasks: ([a]) => [[[a]]] },
  { name: "one of 64", parts: 64, tasks: ([a]) => [[[a]]] },
  { name: "two culprits of 16", parts: 16, tasks: ([a, b]) => [[[a], [b]]] },
  { name: "two of 16 that fail only together", parts: 16, tasks: ([a, b]) => [[[a, b]]] },
  { name: "the old version fails too", parts: 16, tasks: () => [[[]]] },
  { name: "the drop was noise", parts: 16, tasks: () => [[]] },
];

export const COVERAGE: Case[] = [
  {
    name: "20 sections, 5 tasks that each need one or two",
    parts: 20,
    tasks: (parts, random) => Array.from({ length: 5 }, () => oneOrTwo(parts, random)),
  },
  { name: "two of 20 that back each other up", parts: 20, tasks: ([a, b]) => [[[a, b]]] },
];

function shuffled(items: number[], random: () => number): number[] {
  return items.map((item) => [random(), item]).sort(([a], [b]) => a - b).map(([, item]) => item);
}

async function playOut(test: Case, random: () => number) {
  const parts = [...Array(test.parts).keys()];
  const tasks = test.tasks(shuffled(parts, random), random);
  const named = new Set<number>();
  let trials = 0;
  for (const causes of tasks) {
    const rate = 0.8 + 0.19 * random();
    const answer = await search({
      parts,
      // As after three runs that passed.
      belief: beliefFrom({ passes: 3, trials: 3 }),
      run(altered) {
        trials++;
        const isBroken = causes.some((cause) => cause.every((part) => altered.includes(part)));
        return Promise.resolve(random() < (isBroken ? BROKEN : rate));
      },
    });
    for (const part of answer.causes.flat()) named.add(part);
  }
  const guilty = new Set(tasks.flat(2));
  return {
    trials,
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
    guiltyFound: 100 * average(({ found }) => found) / average(({ guilty }) => guilty),
    innocentNamed: 100 * average(({ wrong }) => wrong) /
      average(({ guilty }) => test.parts - guilty),
    trials: average(({ trials }) => trials),
  };
}
