import { assert, assertAlmostEquals, assertEquals } from "@std/assert";
import * as fc from "fast-check";
import { computeVariance, detectConvergence, detectRegression } from "../../../src/mod.ts";
import { plainRecord } from "../../support/project.ts";

const runs = (...rates: number[]) => rates.map((rate) => plainRecord(rate));
const CONFIG = { windowSize: 5, threshold: 0.02, minRuns: 3 };

Deno.test("computeVariance() is the population variance", () => {
  assertEquals(computeVariance([2, 4, 4, 4, 5, 5, 7, 9]), 4);
  assertEquals(computeVariance([0.8, 0.8, 0.8]), 0);
  assertEquals(computeVariance([0.3]), 0);
  assertEquals(computeVariance([]), 0);
});

Deno.test("detectConvergence() gives zeros for an empty history", () => {
  assertEquals(detectConvergence([]), {
    converged: false,
    runsObserved: 0,
    variance: 0,
    meanPassRate: 0,
    config: CONFIG,
  });
});

Deno.test("detectConvergence() needs minRuns runs", () => {
  assertEquals(detectConvergence(runs(0.8)).converged, false);
  assertEquals(detectConvergence(runs(0.8, 0.8)).converged, false);
  assertEquals(detectConvergence(runs(0.8, 0.8, 0.8)).converged, true);
});

Deno.test("detectConvergence() looks only at the window", () => {
  const result = detectConvergence(runs(0, 0.1, 0.8, 0.8, 0.8, 0.8, 0.9));
  assertEquals([result.converged, result.runsObserved], [true, 5]);
  assertAlmostEquals(result.meanPassRate, 0.82);
  assertEquals(detectConvergence(runs(0.2, 0.9, 0.3, 1)).converged, false);
});

Deno.test("detectConvergence() does not count a variance of exactly the threshold", () => {
  assertEquals(detectConvergence(runs(0.5, 0.6, 0.7, 0.8, 0.9)).converged, false);
  assertEquals(detectConvergence(runs(0.1, 0.2, 0.3, 0.4, 0.5)).converged, false);
});

Deno.test("the detectors leave out unjudged, incomplete and narrowed runs", () => {
  assertEquals(detectConvergence(runs(-1, -1, -1)).converged, false);
  const partial = [
    plainRecord(1, { incomplete: true }),
    plainRecord(1, { narrowed: true }),
    plainRecord(-1),
  ];
  assertEquals(detectConvergence([...partial, plainRecord(0.5)]).runsObserved, 1);
  assertEquals(detectRegression([...partial, plainRecord(0.5)]).bestPassRate, 0.5);
  for (const latest of partial) {
    assertEquals(
      detectRegression([plainRecord(1), {
        ...latest,
        passRate: Math.min(0, latest.passRate),
      }]).isRegression,
      false,
    );
  }
});

Deno.test("detectRegression() compares the latest run with the best", () => {
  assertEquals(detectRegression(runs(0.5, 0.9, 0.75, 0.7)), {
    isRegression: true,
    currentPassRate: 0.7,
    bestPassRate: 0.9,
    delta: 0.2,
    threshold: 0.1,
  });
  assertEquals(detectRegression(runs(0.9, 0.7), 0.3).isRegression, false);
  assertEquals(detectRegression(runs(0.4)).delta, 0);
  assertEquals(detectRegression([]), {
    isRegression: false,
    currentPassRate: 0,
    bestPassRate: 0,
    delta: 0,
    threshold: 0.1,
  });
});

Deno.test("detectRegression() lets a drop of exactly the threshold pass", () => {
  assertEquals(detectRegression(runs(0.8, 0.7)).isRegression, false);
  assertEquals(detectRegression(runs(0.9, 0.8)).isRegression, false);
});

Deno.test("detectRegression() takes 300,000 runs", () => {
  assert(
    detectRegression([...Array(300_000).fill(plainRecord(0.9)), plainRecord(0.5)]).isRegression,
  );
});

Deno.test("the detectors agree with integer arithmetic", () => {
  const histories = fc.constantFrom(3, 5, 7, 10, 20, 50, 100).chain((tasks) =>
    fc.tuple(
      fc.constant(tasks),
      fc.array(fc.integer({ min: 0, max: tasks }), { minLength: 1, maxLength: 9 }),
    )
  );
  fc.assert(
    fc.property(
      histories,
      fc.integer({ min: 0, max: 30 }),
      ([tasks, passes], percent) => {
        const history = runs(...passes.map((count) => count / tasks));
        const drop = Math.max(...passes) - passes.at(-1)!;
        assertEquals(
          detectRegression(history, percent / 100).isRegression,
          drop * 100 > percent * tasks,
        );

        const window = passes.slice(-5);
        const total = window.reduce((a, b) => a + b);
        const spread = window.length * window.reduce((a, b) => a + b * b, 0) -
          total ** 2;
        assertEquals(
          detectConvergence(history, { ...CONFIG, threshold: percent / 100 })
            .converged,
          window.length >= 3 && spread * 100 < percent * (window.length * tasks) ** 2,
        );
      },
    ),
    { seed: 1, numRuns: 3000 },
  );
});
