import { assert, assertEquals } from "@std/assert";
import * as fc from "fast-check";
import { search } from "../../../src/verdict/search/search.ts";
import { beliefFrom } from "../../../src/verdict/weighing/rates.ts";
import { BLAME, COVERAGE, measure } from "../../bench/searches.ts";
import { seeded } from "../../support/random.ts";

const belief = beliefFrom({ passes: 1, trials: 1 });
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
        belief,
        run: (altered) =>
          Promise.resolve(!causes.some((cause) => cause.every((part) => altered.includes(part)))),
      });
      const sorted = (causes: number[][]) => causes.map((cause) => cause.toSorted().join()).sort();
      assertEquals([answer.ending, sorted(answer.causes)], ["complete", sorted(causes)]);
      assertEquals(answer.harmless.length, count - guilty.length);
      assert(answer.tallyOf(answer.harmless).passes > 0);
    }),
    { seed: 1, numRuns: 300 },
  );
});

Deno.test("search() names nothing if the task always fails, or if its trials are errors", async () => {
  for (const [result, ending] of [[false, "fails-anyway"], [undefined, "cut-short"]] as const) {
    const answer = await search({ parts: range(8), belief, run: () => Promise.resolve(result) });
    assertEquals([answer.ending, answer.causes], [ending, []]);
  }
});

Deno.test("search() first tries to undo what broke another task", async () => {
  const trialsWith = async (known: number[][]) => {
    let trials = 0;
    const run = (altered: number[]) => (trials++, Promise.resolve(!altered.includes(40)));
    assertEquals((await search({ parts: range(64), known, belief, run })).causes, [[40]]);
    return trials;
  };
  assertEquals(await trialsWith([[40]]), 1);
  assert(await trialsWith([[3]]) > 7);
});

// A small, seeded part of `bench:search`.
Deno.test("search() is right on noisy tasks, in few trials", async () => {
  const [one, , two, joint, failing, noise] = await Promise.all(
    BLAME.map((test) => measure(test, 200, seeded(1))),
  );
  assert(one.exact >= 97 && one.wrong <= 1 && one.trials <= 14);
  assert([two, joint].every(({ exact, trials }) => exact >= 90 && trials <= 35));
  assert(failing.wrong <= 2 && noise.wrong <= 2);
  const { guiltyFound, innocentNamed, trials } = await measure(COVERAGE[0], 40, seeded(1));
  assert(guiltyFound >= 90 && innocentNamed <= 2 && trials <= 120);
});

Deno.test("search() gives up on a task that fades, and keeps what it knows", async () => {
  let [trials, isPass] = [0, false];
  const { ending, causes, harmless } = await search({
    parts: range(12),
    belief,
    run(altered) {
      trials++;
      const lost = altered.filter((part) => part >= 7).length;
      return Promise.resolve(lost === 0 || (lost < 5 && (isPass = !isPass)));
    },
  });
  assertEquals([ending, causes], ["unclear", []]);
  assert(harmless.length > 0 && !harmless.includes(11));
  assert(trials <= 50, `${trials}`);
});
