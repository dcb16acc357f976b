// What must hold of the gate for any agent. The figures are in `bench:gate`.
import { assert, assertEquals } from "@std/assert";
import * as fc from "fast-check";
import { detectRegression } from "../../../src/mod.ts";
import { seeded } from "../../../src/support/random.ts";
import { STEERING } from "../../../src/verdict/gate/comparison.ts";
import { ErrorBudget } from "../../../src/verdict/gate/stake.ts";
import {
  COINS,
  EDITS,
  HARD_SUITES,
  measure,
  PLAIN_SUITES,
  playOut,
  PROSE,
  STEADY,
  type Suite,
  times,
} from "../../bench/worlds.ts";
import { type Noise, type Rates, Simulation } from "../../support/simulation.ts";

const single = (rates: number[]): Rates => rates.map((rate) => [rate]);

/** A simulation in which the version `old` has run a few times, and `new` is about to. */
function after(runs: number, old: Rates, now: Rates = old, seed = 1, noise: Noise = {}) {
  const simulation = new Simulation(seeded(seed), noise);
  simulation.versions.set("old", old).set("new", now);
  times(runs, () => simulation.remember("old"));
  return simulation;
}

const drawn = ({ task }: Suite, count: number, seed: number) => {
  const random = seeded(~seed);
  return times(count, () => task(random));
};

Deno.test("for a deterministic agent the exit code is the rule's, whoever changed what", async () => {
  const lives = fc.integer({ min: 1, max: 22 }).chain((tasks) => {
    const outcomes = fc.array(fc.constantFrom(0, 1, 1), { minLength: tasks, maxLength: tasks });
    return fc.record({
      /** What each version passes, if the agent reads the skill. */
      versions: fc.array(outcomes, { minLength: 5, maxLength: 5 }),
      steps: fc.array(fc.tuple(fc.nat(4), outcomes), { minLength: 2, maxLength: 25, size: "max" }),
      readsSkill: fc.boolean(),
      threshold: fc.constantFrom(0, 0.1, 0.25),
    });
  });
  await fc.assert(
    fc.asyncProperty(lives, async ({ versions, steps, readsSkill, threshold }) => {
      const simulation = new Simulation(seeded(1), { isTerse: true });
      for (const [version, today] of steps) {
        versions.forEach((own, i) =>
          simulation.versions.set(`${i}`, single(readsSkill ? own : today))
        );
        const { exitCode, basis } = await simulation.evaluate(`${version}`, { threshold });
        const { isRegression } = detectRegression(simulation.history, threshold);
        assertEquals(exitCode, Number(isRegression));
        assert(readsSkill || basis !== "edit");
      }
    }),
    { seed: 1, numRuns: 400 },
  );
});

Deno.test("no steering, however absurd, convicts more than 2 harmless edits in 100", async () => {
  const steerings = fc.record({
    letGo: fc.constantFrom(0, 0.01, 1),
    standsOut: fc.constantFrom(0, 0.1, 2),
    named: fc.constantFrom(0, 1),
    mostRetries: fc.constantFrom(0, 1),
    mostBlind: fc.constantFrom(8, 60),
    unusual: fc.constantFrom(-9, 0),
    mostRounds: fc.constantFrom(1, 20),
  });
  const suites = fc.constantFrom(COINS, PROSE, ...HARD_SUITES);
  const worlds = await fc.sample(fc.tuple(steerings, suites, fc.integer({ min: 1, max: 5 })), {
    seed: 1,
    numRuns: 10,
  });
  let seed = 0;
  for (const [steering, suite, tasks] of worlds) {
    const { fails, trials } = await measure(400, () => {
      const rates = drawn(suite, tasks, ++seed);
      return after(seed % 2, rates, rates, seed, { ...suite.noise, shift: 2 })
        .evaluate("new", { base: "old", steering });
    });
    // 3.5% is the bound and two standard errors.
    assert(fails <= 3.5 && trials > 0, `${fails}% with ${JSON.stringify(steering)}`);
  }
});

Deno.test("a version that errs far more than the other is not convicted for it", async () => {
  let seed = 0;
  for (const errors of [{ old: 0.6 }, { new: 0.6 }] as Noise["errors"][]) {
    const { fails, trials } = await measure(500, () => {
      const rates = drawn(COINS, 4, ++seed);
      const steering = { ...STEERING, standsOut: 1 };
      return after(3, rates, rates, seed, { errors }).evaluate("new", { steering });
    });
    assert(fails <= 2 && trials > 3, `${fails}%`);
  }
});

Deno.test("a pull request of 40 skills shares one error budget, and still catches a break", async () => {
  async function pullRequest(seed: number, broken: number) {
    const budget = new ErrorBudget();
    const outcomes = await Promise.all(times(40, (skill) => {
      const rates = skill < broken ? single([1, 1]) : drawn(COINS, 2, 40 * seed + skill);
      const now = skill < broken ? single([0, 1]) : rates;
      return after(0, rates, now, 40 * seed + skill)
        .evaluate("new", { base: "old", membership: budget.join() });
    }));
    return outcomes.map(({ exitCode }) => exitCode === 1);
  }
  let failed = 0;
  for (let seed = 0; seed < 150; seed++) {
    failed += Number((await pullRequest(seed, 0)).includes(true));
  }
  assert(failed <= 3, `${failed} of 150`);
  assertEquals(await pullRequest(0, 2), times(40, (skill) => skill < 2));
});

Deno.test("only the runs that come to bet share the error budget", async () => {
  const budget = new ErrorBudget();
  const [first, second, third] = times(3, () => budget.join());
  const counts = Promise.all([first.rivals(), second.rivals(), first.rivals()]);
  first.leave();
  third.leave();
  assertEquals(await counts, [2, 2, 2]);
});

Deno.test("with a reliable agent, every share of broken tasks over the threshold exits 1", async () => {
  const cases = fc.oneof(fc.integer({ min: 1, max: 25 }), fc.integer({ min: 1, max: 200 }))
    .chain((tasks) =>
      fc.record({
        tasks: fc.constant(tasks),
        broken: fc.integer({ min: Math.floor(tasks / 10) + 1, max: tasks }),
        earlier: fc.constantFrom(0, 1, 5),
        seed: fc.nat(),
      })
    );
  const extremes = [1, 200].flatMap((tasks) =>
    [0, 1, 5].flatMap((earlier) =>
      [Math.floor(tasks / 10) + 1, tasks].map((broken) => [{ tasks, broken, earlier, seed: 1 }])
    )
  );
  await fc.assert(
    fc.asyncProperty(cases, async ({ tasks, broken, earlier, seed }) => {
      const now = times(tasks, (task) => [Number(task >= broken)]);
      const gate = await after(earlier, times(tasks, () => [1]), now, seed)
        .evaluate("new", { base: earlier === 0 ? "old" : undefined });
      assertEquals([gate.exitCode, gate.basis], [1, "edit"]);
      assert(gate.broken.every(({ fingerprint }) => Number(fingerprint) < broken));
    }),
    { seed: 1, numRuns: 300, examples: extremes as never },
  );
});

Deno.test("an alarm is dismissed only by a fresh trial of each task that dropped", async () => {
  const worlds = fc.tuple(
    fc.constantFrom(...PLAIN_SUITES),
    fc.integer({ min: 1, max: 30 }),
    fc.nat(),
  );
  let dismissed = 0;
  await fc.assert(
    fc.asyncProperty(
      worlds,
      fc.constantFrom("old", "new"),
      async ([suite, tasks, seed], version) => {
        const simulation = after(3, drawn(suite, tasks, seed), undefined, seed);
        const { exitCode, drop, evidence } = await simulation.evaluate(version, { off: 0.3 });
        if (exitCode !== 0 || !detectRegression(simulation.history).isRegression) return;
        dismissed++;
        const retried = evidence.filter(({ current }) => current.trials > 0).map(({ id }) => id);
        simulation.history.at(-1)!.tasks!.forEach(({ id, passes }, i) =>
          assert(passes >= drop!.reference.tasks![i].passes || retried.includes(id), id)
        );
      },
    ),
    { seed: 1, numRuns: 200 },
  );
  assert(dismissed > 100);
});

Deno.test("more harm is never caught less often", async () => {
  async function caught(suite: Suite, broken: number, keeps: number) {
    let seed = 0;
    return (await measure(100, () => {
      const old = drawn(suite, 10, ++seed);
      const now = old.map((rates, task) =>
        rates.map((rate) => task < broken ? rate * keeps : rate)
      );
      return after(2, old, now, seed).evaluate("new");
    })).fails;
  }
  for (const suite of [STEADY, COINS]) {
    const byShare = await Promise.all([0, 2, 4, 7, 10].map((broken) => caught(suite, broken, 0)));
    const bySize = await Promise.all([1, 0.7, 0.4, 0].map((keeps) => caught(suite, 10, keeps)));
    for (const shares of [byShare, bySize]) {
      // Two points are left for sampling error.
      assert(shares.every((share, i) => i === 0 || share >= shares[i - 1] - 2), `${shares}`);
      assert(shares[0] <= 2 && shares.at(-1)! >= 95, `${shares}`);
    }
  }
});

Deno.test("a task is called broken only if this version failed it, and the old one passed", async () => {
  const worlds = fc.record({
    suite: fc.constantFrom(...PLAIN_SUITES, ...HARD_SUITES),
    edit: fc.constantFrom(EDITS.kill, EDITS.any, EDITS.partial, EDITS.all),
    tasks: fc.integer({ min: 1, max: 20 }),
    earlier: fc.constant(0),
  });
  await fc.assert(
    fc.asyncProperty(worlds, fc.nat(), async (cell, seed) => {
      const { broken, evidence } = await playOut(cell, seeded(seed));
      for (const { id } of broken) {
        const { old, current } = evidence.find((task) => task.id === id)!;
        assert(old.passes > 0 && (current.trials === 0 || current.passes < current.trials));
      }
    }),
    { seed: 1, numRuns: 200 },
  );
});

Deno.test("luck does not clear a proven break, and enough fresh passes do", async () => {
  let [reruns, green] = [0, 0];
  for (let seed = 0; seed < 150; seed++) {
    const simulation = after(4, single([1, 1, 1, 1]), single([0.3, 1, 1, 1]), seed);
    const base = seed % 2 ? "old" : undefined;
    if ((await simulation.evaluate("new", { base })).exitCode !== 1) continue;
    // However the next run starts: under `--changed` or not, and after a run with no extra trials.
    await simulation.evaluate("new", { confirm: "never" });
    reruns++;
    green += Number((await simulation.evaluate("new")).exitCode !== 1);

    simulation.versions.set("new", single([1, 1, 1, 1]));
    assertEquals((await simulation.evaluate("new", { base })).exitCode, 0);
    assertEquals((await simulation.evaluate("new", { base })).extraTrials, 0);
  }
  assert(reruns > 70 && green <= 3, `${green} of ${reruns}`);
});

Deno.test("a suite that was proven to be down as a whole stays red until it is back", async () => {
  const simulation = after(5, times(40, () => [1]), times(40, () => [0.8]), 3);
  const steering = { ...STEERING, letGo: Infinity };
  assertEquals((await simulation.evaluate("new", { steering })).exitCode, 1);
  assertEquals(simulation.history.at(-1)!.confirmed!.tasks, []);
  for (const _run of [1, 2, 3, 4, 5]) {
    assertEquals((await simulation.evaluate("new")).basis, "already-confirmed");
  }
  simulation.versions.set("new", times(40, () => [1]));
  assertEquals((await simulation.evaluate("new")).exitCode, 0);
});

Deno.test("there is no tie-break: out of trials with harm likely, a run is undecided", async () => {
  const simulation = after(5, single([1, 1]), single([0, 1]));
  const steering = { ...STEERING, mostBlind: 7, named: Infinity };
  const { verdict, exitCode } = await simulation.evaluate("new", {
    steering,
    threshold: 0.6,
    confirm: "always",
  });
  assertEquals([verdict, exitCode, simulation.history.at(-1)!.incomplete], ["undecided", 3, true]);
});

Deno.test("errors in extra trials are no evidence, and cut the check short", async () => {
  for (const errors of [{ old: 1 }, { new: 1 }] as Noise["errors"][]) {
    const gate = await after(1, single([1, 1]), single([0, 1]), 1, { errors }).evaluate("new");
    assertEquals([gate.verdict, gate.exitCode, gate.broken], ["inconclusive", 3, []]);
  }
});

Deno.test("a real fix makes up for a break, and a flaky task's luck does not", async () => {
  const swapped = after(1, single([1, 0, 1, 1]), single([0, 1, 1, 1]));
  const { exitCode, broken, fixed } = await swapped.evaluate("new");
  assertEquals([exitCode, broken.map(({ id }) => id), fixed.map(({ id }) => id)], [0, ["t0"], [
    "t1",
  ]]);

  const lucky = after(1, single([1, 0, 1, 1]), single([0, 1, 1, 1]));
  lucky.versions.set("old", single([1, 1, 1, 1]));
  assertEquals((await lucky.evaluate("new")).exitCode, 1);
});

Deno.test("a lucky pass does not make a harmful edit the old version", async () => {
  const simulation = after(3, single([1, 1, 1, 1]));
  await simulation.evaluate("new");
  simulation.versions.set("new", single([0, 1, 1, 1])).set("next", single([0, 1, 1, 1]));
  const { basis, old } = await simulation.evaluate("next");
  assertEquals([basis, old!.versionHash], ["edit", "old"]);
});

Deno.test("a check that the old version fails is held to the version that mended it", async () => {
  const [failing, passing] = [single([0, 0.5, 1, 1]), single([1, 0.5, 1, 1])];
  let seed = 0;
  const { fails } = await measure(50, async () => {
    const simulation = after(3, failing, passing, ++seed);
    for (const version of ["new", "b", "c"]) {
      simulation.versions.set(version, passing);
      await simulation.evaluate(version);
    }
    simulation.versions.set("undone", failing);
    return simulation.evaluate("undone");
  });
  assert(fails >= 96, `${fails}`);
});

Deno.test("to restore a version that passed is never blamed on the edit", async () => {
  for (let seed = 0; seed < 30; seed++) {
    const simulation = after(1, single([0, 0.5, 1, 1]), single([1, 0.5, 1, 1]), seed);
    for (const _run of [1, 2, 3]) await simulation.evaluate("new");
    assert((await simulation.evaluate("old")).basis !== "edit");
  }
});

Deno.test("a break by the model is red while it lasts, and is not put on an edit beside it", async () => {
  for (const version of ["old", "new"]) {
    const simulation = after(4, single([1, 1, 1, 0.5]));
    const bases = [];
    for (const first of [0, 0, 0, 1, 1]) {
      for (const id of ["old", "new"]) simulation.versions.set(id, single([first, first, 1, 0.5]));
      const { exitCode, basis } = await simulation.evaluate(version);
      bases.push(exitCode && basis);
    }
    assertEquals(bases, ["stays-broken", "stays-broken", "stays-broken", 0, 0]);
  }
});

Deno.test("a drop with too short a record, by an agent that shows chance, is down but passes", async () => {
  const simulation = after(2, single([1, 1, 1, 1]));
  simulation.history[0].noise = "grades";
  for (const id of ["old", "new"]) simulation.versions.set(id, single([0, 1, 1, 1]));
  const { exitCode, basis } = await simulation.evaluate("new");
  assertEquals([exitCode, basis], [0, "not-the-edit"]);
});

Deno.test("with no edit, a noisy suite that stays down fails, unless its record is of other grading", async () => {
  for (const [grading, share] of [[undefined, 100], [1, 0]]) {
    let seed = 100;
    const { fails } = await measure(20, () => {
      const simulation = after(3, times(20, () => [0.9]), undefined, ++seed);
      for (const run of simulation.history) run.grading = grading ?? run.grading;
      simulation.versions.set("old", times(20, () => [0.4]));
      return simulation.evaluate("old");
    });
    assertEquals(fails, share);
  }
});

// A small, seeded part of `bench:gate`.
Deno.test("the gate catches the least break in few trials, and a harmless edit costs few", async () => {
  const figuresOf = (suite: Suite, edit: keyof typeof EDITS, tasks: number) => {
    const random = seeded(1);
    return measure(300, () => playOut({ suite, edit: EDITS[edit], tasks, earlier: 5 }, random));
  };
  for (const tasks of [4, 10, 20]) {
    const { fails, trials, waves } = await figuresOf(STEADY, "kill", tasks);
    assert(fails >= 95 && trials <= 13.5 && waves <= 4, `${fails} ${trials} ${waves}`);
  }
  assert((await figuresOf(PROSE, "kill", 4)).fails >= 95);
  const { fails, undecided, trials } = await figuresOf(PROSE, "harmless", 4);
  assert(fails <= 2 && undecided <= 2 && trials <= 13, `${fails} ${undecided} ${trials}`);
});

Deno.test("a false alarm on an unchanged suite does not stay red", async () => {
  let [red, redAgain] = [0, 0];
  for (let seed = 0; seed < 1000; seed++) {
    const simulation = after(0, drawn(COINS, 4, seed), undefined, seed);
    for (let run = 0, wasRed = false; run < 30; run++) {
      const isRed = (await simulation.evaluate("old")).exitCode === 1;
      [red, redAgain] = [red + Number(isRed), redAgain + Number(isRed && wasRed)];
      wasRed = isRed;
    }
  }
  assert(red > 10 && redAgain < red / 4, `${redAgain} of ${red}`);
});

Deno.test("an edit that halves hundreds of checks never passes", async () => {
  const all = (rate: number) => times(10, () => times(30, () => rate));
  for (let seed = 0; seed < 20; seed++) {
    assert((await after(3, all(0.9), all(0.45), seed).evaluate("new")).exitCode !== 0);
  }
});
