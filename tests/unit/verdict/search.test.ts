import { assert, assertEquals } from "@std/assert";
import * as fc from "fast-check";
import {
  type Question,
  search,
  tallyObservations,
  withOnly,
} from "../../../src/verdict/search/search.ts";
import { BLAME, type Case, COVERAGE, measure, SPREAD } from "../../bench/searches.ts";
import { seeded } from "../../../src/support/random.ts";

const record = { passes: 1, trials: 1 };
const range = (count: number) => [...Array(count).keys()];

Deno.test("search() finds every cause of a steady task, however many", async () => {
  const questions = fc.integer({ min: 1, max: 40 }).chain((count) =>
    fc.tuple(
      fc.constant(count),
      fc.shuffledSubarray(range(count), { maxLength: Math.min(6, count) }),
      fc.integer({ min: 1, max: 3 }),
    )
  );
  await fc.assert(
    fc.asyncProperty(questions, async ([count, guilty, size]) => {
      const causes = Object.values(
        Object.groupBy(guilty, (_, i) => Math.floor(i / size)),
      ) as number[][];
      const answer = await search({
        parts: range(count),
        record,
        run: (altered) =>
          Promise.resolve(!causes.some((cause) => cause.every((part) => altered.includes(part)))),
      });
      const sorted = (causes: number[][]) => causes.map((cause) => cause.toSorted().join()).sort();
      assertEquals([answer.ending, sorted(answer.causes)], ["complete", sorted(causes)]);
      assertEquals(answer.harmless.length, count - guilty.length);
      assert(tallyObservations(withOnly(answer.harmless, answer.observations)).passes > 0);
    }),
    { seed: 1, numRuns: 300 },
  );
});

Deno.test("search() names nothing if the task always fails, or if its trials are errors", async () => {
  for (const [result, ending] of [[false, "fails-anyway"], [undefined, "cut-short"]] as const) {
    const answer = await search({ parts: range(8), record, run: () => Promise.resolve(result) });
    assertEquals([answer.ending, answer.causes], [ending, []]);
  }
});

/** A check that always fails with any of these parts altered, and otherwise always passes. */
const needing = (guilty: number[]): Question["run"] => (altered) =>
  Promise.resolve(!altered.some((part) => guilty.includes(part)));

Deno.test("search() copes with no part, one, thousands, and a hundred that are all guilty", async () => {
  const cases: [number, number[]][] = [[0, []], [1, []], [1, [0]], [2000, [77, 1234]], [
    100,
    range(100),
  ]];
  for (const [count, guilty] of cases) {
    const { ending, causes } = await search({ parts: range(count), record, run: needing(guilty) });
    assertEquals([ending, causes.flat().sort((a, b) => a - b)], ["complete", guilty]);
  }
});

Deno.test("search() first tries what broke another check", async () => {
  const trialsWith = async (known: number[][]) => {
    const answer = await search({ parts: range(64), known, record, run: needing([40]) });
    assertEquals(answer.causes, [[40]]);
    return answer.observations.length;
  };
  assert(await trialsWith([[40]]) <= 5);
  assert(await trialsWith([[3]]) > 7);
});

Deno.test("search() takes the same steps for the same results, whatever errors come between", async () => {
  await fc.assert(
    fc.asyncProperty(
      fc.nat(),
      fc.nat(11),
      fc.integer({ min: 5, max: 9 }),
      async (seed, guilty, gap) => {
        const searchWith = (errsEvery: number) => {
          const random = seeded(seed);
          let calls = 0;
          const run = (altered: number[]) =>
            Promise.resolve(
              ++calls % errsEvery === 0
                ? undefined
                : random() < (altered.includes(guilty) ? 0.4 : 0.9),
            );
          return search({ parts: range(12), record, run });
        };
        const answer = await searchWith(Infinity);
        assertEquals(await searchWith(gap), answer);
        // Whatever is named was seen to fail by itself, and more than once.
        for (const cause of answer.causes) {
          const { passes, trials } = tallyObservations(withOnly(cause, answer.observations));
          assert(trials - passes >= 2);
        }
      },
    ),
    { seed: 1, numRuns: 40 },
  );
});

Deno.test("search() runs no trial if those of another check already give the answer", async () => {
  const question = { parts: range(16), record, run: needing([9]) };
  const first = await search(question);
  assertEquals(await search({ ...question, observed: first.observations }), first);
});

// A small, seeded part of `bench:search`. The bounds leave room for the luck of so few draws.
Deno.test("search() is right on noisy checks, in few trials", async () => {
  const figures = (test: Case, draws = 100) => measure(test, draws, seeded(1));
  const clean = await figures(BLAME["one guilty hunk of 16"], 400);
  assert(clean.exact >= 97 && clean.wrong <= 1 && clean.trials <= 13, JSON.stringify(clean));
  const partial = await figures(BLAME["one of 16, from 0.9 to 0.4"]);
  assert(
    partial.exact >= 85 && partial.wrong <= 3 && partial.trials <= 35,
    JSON.stringify(partial),
  );
  for (const name of ["two culprits of 16", "two of 16 that fail only together"] as const) {
    const { exact, trials } = await figures(BLAME[name], 50);
    assert(exact >= 90 && trials <= 35, name);
  }
  for (const name of ["the old version fails too", "the drop was noise"] as const) {
    assert((await figures(BLAME[name])).wrong <= 4, name);
  }
  const { guiltyFound, innocentNamed, trials } = await figures(Object.values(COVERAGE)[0], 20);
  assert(guiltyFound >= 90 && innocentNamed <= 2 && trials <= 120);
});

Deno.test("search() cannot tell when the harm is spread over many parts, and names no innocent", async () => {
  const { unclear, wrong } = await measure(SPREAD["8 of 16 share a break"], 40, seeded(1));
  assert(unclear >= 90 && wrong === 0, `${unclear} ${wrong}`);
});
