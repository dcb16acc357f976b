import { assert, assertEquals } from "@std/assert";
import * as fc from "fast-check";
import { detectRegression } from "../../../src/mod.ts";
import { drawSuite, SYNTHETIC } from "../../bench/rates.ts";
import { seeded } from "../../support/random.ts";
import { Simulation } from "../../support/simulation.ts";

Deno.test("the gate equals the bare rule for a deterministic agent, and a small drop is free", async () => {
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
        simulation.isTerse = true;
        for (const { outcomes, hash, drifts } of steps) {
          for (
            const version of drifts ? [hash, ...simulation.versions.keys()] : [hash]
          ) simulation.versions.set(version, outcomes);
          const gate = await simulation.evaluate(hash, { threshold });
          const { isRegression } = detectRegression(simulation.history, threshold);
          assertEquals(gate.exitCode, Number(isRegression));
          if (!isRegression) assertEquals(gate.extraTrials, 0);
        }
      },
    ),
    { seed: 1, numRuns: 500 },
  );
});

Deno.test("running a regression again never turns it green", async () => {
  const random = seeded(1);
  let regressions = 0;
  for (let i = 0; i < 100; i++) {
    const rates = drawSuite(SYNTHETIC, random, 10, 3);
    const simulation = new Simulation(random);
    simulation.versions.set("old", rates).set(
      "new",
      rates.map((rate, task) => task < 3 ? 0.3 : rate),
    );
    for (let run = 0; run < 4; run++) simulation.remember("old");
    if ((await simulation.evaluate("new")).exitCode !== 1) continue;
    regressions++;
    for (let run = 0; run < 5; run++) assertEquals((await simulation.evaluate("new")).exitCode, 1);
  }
  assert(regressions > 50);
});

/** A history of one version, whose tasks passed as `runs` say. */
function after(...runs: number[][]) {
  const simulation = new Simulation(() => 0.5);
  for (const outcomes of runs) {
    simulation.versions.set("old", outcomes);
    simulation.remember("old");
  }
  return simulation;
}

const ALL = [1, 1, 1, 1];

Deno.test("a regression by the edit stays red through a lucky run, at no cost", async () => {
  const simulation = after([1, 1, 1, 0]);
  simulation.versions.set("new", [0, 1, 1, 0]);
  assertEquals((await simulation.evaluate("new")).basis, "edit");
  simulation.versions.set("new", ALL);
  const { verdict, basis, extraTrials } = await simulation.evaluate("new");
  assertEquals([verdict, basis, extraTrials], ["regression", "already-confirmed", 0]);
});

Deno.test("a regression by the model stays red while it lasts, and then clears", async () => {
  const simulation = after(ALL, ALL, ALL, ALL);
  const codes = [];
  for (const first of [0, 0, 0, 1, 1]) {
    simulation.versions.set("old", [first, 1, 1, 1]);
    codes.push((await simulation.evaluate("old")).exitCode);
  }
  assertEquals(codes, [1, 1, 1, 0, 0]);
});

Deno.test("a rare pass is called luck only if the agent is random", async () => {
  for (const [isTerse, verdict] of [[false, "noise"], [true, "regression"]] as const) {
    const simulation = after(...[0, 0, 1, 0].map((first) => [first, 1, 1, 1]));
    simulation.isTerse = isTerse;
    assertEquals((await simulation.evaluate("old")).verdict, verdict);
  }
});

Deno.test("the edit is not blamed when the old version fails too", async () => {
  for (const now of [[0, 1, 1, 1], [0, 0, 0, 1], [0, 0, 0, 0]]) {
    const simulation = after(...Array(19).fill(ALL));
    simulation.versions.set("old", now).set("new", now);
    assertEquals((await simulation.evaluate("new")).basis, "stays-broken");
  }
});

Deno.test("errors in extra trials are no evidence, and cut the check short", async () => {
  const simulation = after(ALL);
  simulation.versions.set("new", [0, 1, 1, 1]);
  simulation.extraTrialsFail = true;
  const { exitCode, extraTrials } = await simulation.evaluate("new");
  assertEquals([exitCode, extraTrials], [3, 0]);
});

Deno.test("a task that passed once, and now never does, fails the run on the balance of the odds", async () => {
  const simulation = after(ALL);
  simulation.versions.set("old", [0, 1, 1, 1]);
  assertEquals((await simulation.evaluate("old")).exitCode, 1);
});

Deno.test("a changed agent is the likelier cause, so its drop takes fewer trials", async () => {
  const trialsAfter = async (agent: string) => {
    const simulation = after(ALL, ALL);
    for (const run of simulation.history) run.agent = agent;
    simulation.versions.set("old", [0, 1, 1, 1]);
    const { exitCode, extraTrials } = await simulation.evaluate("old");
    assertEquals(exitCode, 1);
    return extraTrials;
  };
  assertEquals([await trialsAfter("another"), await trialsAfter("agent")], [6, 14]);
});
