import { assert, assertAlmostEquals, assertEquals } from "@std/assert";
import * as fc from "fast-check";
import { chanceOfTotal } from "../../../src/verdict/gate/outlier.ts";
import { detectRegression } from "../../../src/mod.ts";
import { drawSuite, SYNTHETIC } from "../../bench/rates.ts";
import { seeded } from "../../support/random.ts";
import { Simulation } from "../../support/simulation.ts";

Deno.test("runGate() equals the bare rule for a deterministic agent, and a small drop is free", async () => {
  const sequences = fc.integer({ min: 1, max: 22 }).chain((tasks) =>
    fc.array(
      fc.record({
        outcomes: fc.array(fc.constantFrom(0, 1, 1), { minLength: tasks, maxLength: tasks }),
        hash: fc.constantFrom("a", "b", "c", "d"),
        /** Whether the model changes too, so that every old version behaves like the new. */
        drifts: fc.boolean(),
      }),
      { minLength: 2, maxLength: 25, size: "max" },
    )
  );
  await fc.assert(
    fc.asyncProperty(
      sequences,
      fc.constantFrom(0, 0.1, 0.25),
      async (steps, threshold) => {
        const simulation = new Simulation(() => 0.5);
        for (const { outcomes, hash, drifts } of steps) {
          for (
            const version of drifts ? [hash, ...simulation.versions.keys()] : [hash]
          ) simulation.versions.set(version, outcomes);
          const gate = await simulation.evaluate(hash, "auto", threshold);
          const { isRegression } = detectRegression(simulation.history, threshold);
          assertEquals(gate.verdict === "regression", isRegression);
          if (!isRegression) assertEquals(gate.extraTrials, 0);
        }
      },
    ),
    { seed: 1, numRuns: 500 },
  );
});

/** The share of 400 synthetic histories that exit 1, and their mean extra trials. */
async function calibrate(tasks: number, broken: number, confirm: "auto" | "always" = "auto") {
  const random = seeded(tasks + broken);
  let alarms = 0;
  let trials = 0;
  for (let i = 0; i < 400; i++) {
    const rates = drawSuite(SYNTHETIC, random, tasks, broken);
    const simulation = new Simulation(random);
    simulation.versions.set("old", rates).set(
      "new",
      rates.map((rate, task) => task < broken ? 0 : rate),
    );
    for (let run = 0; run < (i % 2 ? 4 : 19); run++) simulation.remember("old");
    const gate = await simulation.evaluate("new", confirm);
    alarms += Number(gate.verdict === "regression") / 400;
    trials += gate.extraTrials / 400;
  }
  assert(trials <= 20, `${trials} extra trials`);
  return alarms;
}

Deno.test("runGate() rarely fails a harmless edit", async () => {
  assert(await calibrate(4, 0) <= 0.05);
  assert(await calibrate(20, 0) <= 0.01);
});

Deno.test("runGate() catches an edit that breaks tasks", async () => {
  for (const [tasks, broken] of [[4, 1], [10, 3], [20, 4]]) {
    assert(await calibrate(tasks, broken) >= 0.9);
  }
  assert(await calibrate(20, 1, "always") >= 0.95);
});

Deno.test("runGate() keeps a confirmed regression red through a lucky run", async () => {
  const simulation = new Simulation(() => 0.5);
  simulation.versions.set("old", [1, 1, 1, 0]).set("new", [0, 1, 1, 0]);
  await simulation.evaluate("old");
  simulation.history[0].noise = "wording";
  assertEquals((await simulation.evaluate("new")).basis, "edit");
  simulation.versions.set("new", [1, 1, 1, 1]);
  const retry = await simulation.evaluate("new");
  assertEquals([retry.verdict, retry.basis, retry.extraTrials], [
    "regression",
    "already-confirmed",
    0,
  ]);
});

Deno.test("runGate() calls a rare pass luck only if the agent is random", async () => {
  for (
    const [noise, verdict] of [["grades", "noise"], ["wording", "regression"], [
      undefined,
      "regression",
    ]] as const
  ) {
    const simulation = new Simulation(() => 0.5);
    for (const first of [0, 0, 1, 0]) {
      simulation.versions.set("v", [first, 1, 1, 1]);
      simulation.remember("v");
    }
    simulation.history[0].noise = noise;
    assertEquals((await simulation.evaluate("v")).verdict, verdict);
  }
});

Deno.test("runGate() excuses only the task that rarely passes, and still names the other", async () => {
  const simulation = new Simulation(() => 0.5);
  for (const first of [0, 0, 0, 1]) {
    simulation.versions.set("v", [first, ...Array(9).fill(1)]);
    simulation.remember("v");
  }
  simulation.history[0].noise = "grades";
  simulation.versions.set("v", [0, 0, ...Array(8).fill(1)]);
  const { basis, flaky, broken } = await simulation.evaluate("v");
  assertEquals([basis, flaky.map(({ id }) => id), broken.map(({ id }) => id)], ["lucky", ["t0"], [
    "t1",
  ]]);
});

Deno.test("chanceOfTotal() is a binomial tail when the rates are equal", () => {
  const tasks = (failed: number) =>
    Array.from({ length: 4 }, (_, i) => {
      const passes = Number(i >= failed);
      return { now: { passes, trials: 1 }, earlier: { passes: 1 - passes, trials: 1 } };
    });
  assertAlmostEquals(chanceOfTotal(tasks(4)), 1 / 16);
  assertAlmostEquals(chanceOfTotal(tasks(3)), 5 / 16);
  assertEquals(chanceOfTotal(tasks(0)), 1);
});
