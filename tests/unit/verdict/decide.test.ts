import { assertEquals } from "@std/assert";
import type { Verdict } from "../../../src/evals/record.ts";
import { type Baseline, baselineOf } from "../../../src/verdict/baseline.ts";
import { exitCodeOf } from "../../../src/verdict/decide.ts";
import { findDrop } from "../../../src/verdict/gate/alarm.ts";
import { acceptanceOf } from "../../../src/verdict/series.ts";
import { decideOn, lineOf, runWith, timelineWith } from "./records.ts";

const PERFECT = lineOf("best", "1111111111");

Deno.test("each verdict has its exit code, and a problem hides no regression", () => {
  const verdicts: Verdict[][] = [
    ["pass", "noise", "first-run", "narrowed"],
    ["regression"],
    [],
    ["undecided", "inconclusive", "incomplete"],
  ];
  verdicts.forEach((group, code) => {
    for (const verdict of group) {
      assertEquals([exitCodeOf(verdict), exitCodeOf(verdict, true)], [code, code || 3], verdict);
    }
  });
  assertEquals(exitCodeOf("regression", false, true), 0);
});

Deno.test("a drop must be over the threshold, and an error is no drop", async () => {
  const cases: [string, Verdict][] = [
    ["0111111111", "pass"],
    ["0011111111", "regression"],
    ["??11111111", "incomplete"],
    ["00?1111111", "regression"],
    ["111111111100", "pass"],
  ];
  for (const [results, verdict] of cases) {
    const { record } = await decideOn(runWith("new", results), [PERFECT]);
    assertEquals(record.verdict, verdict, results);
  }
});

Deno.test("a run that passed only after timeouts has no verdict", async () => {
  const run = runWith("new", "1111111111");
  run.tasks[0].timeouts = run.tasks[1].timeouts = 1;
  const { gate, record } = await decideOn(run, [PERFECT]);
  assertEquals([gate.verdict, gate.basis, record.incomplete], ["inconclusive", "timeouts", true]);
});

Deno.test("results that are recorded twice are compared with the same runs", async () => {
  const run = runWith("new", "10");
  const { record } = await decideOn(run, []);
  const { isDuplicate, gate } = await decideOn(run, [record, lineOf("later", "11")]);
  assertEquals([isDuplicate, gate.verdict], [true, "first-run"]);
});

Deno.test("a git ref and the history can each fail a run, but no skill cannot", async () => {
  const verdictOf = async (skillHash: string | undefined, other: string, earlier: string) => {
    const against = { name: "other", skillHash, tasks: runWith("other", other).tasks };
    return (await decideOn(runWith("new", "10"), [lineOf("1", earlier)], { against })).gate.verdict;
  };
  assertEquals(await verdictOf("ref", "11", "10"), "regression");
  assertEquals(await verdictOf("ref", "10", "11"), "regression");
  assertEquals(await verdictOf(undefined, "11", "10"), "pass");
});

Deno.test("a score more than 0.1 below a comparable baseline is a regression", async () => {
  const outcome = async (assertions: number, more: Partial<Baseline> = {}) => {
    const stored = baselineOf(lineOf("old", "11", { aggregate: { assertions } }));
    const { gate, baseline } = await decideOn(runWith("new", "10"), [], {
      baseline: { ...stored, ...more },
    });
    return baseline.note ?? gate.verdict;
  };
  assertEquals([await outcome(0.6), await outcome(0.61)], ["first-run", "regression"]);
  assertEquals(await outcome(1, { taskCount: 3 }), "not compared: it has 3 tasks, not 2");
  assertEquals(await outcome(1, { suiteName: "x" }), 'not compared: it is from the suite "x"');
});

Deno.test("a baseline from before the last accept is not compared", async () => {
  const old = lineOf("old", "10", { aggregate: { assertions: 1 } });
  const timeline = timelineWith([old], [acceptanceOf(old, timelineWith([old]))]);
  const more = { timeline, baseline: baselineOf(old) };
  const { baseline } = await decideOn(runWith("new", "10"), [], more);
  assertEquals(baseline.note, "not compared: it is older than the last accept");
});

Deno.test("a score must rise by more than 0.1 to be an improvement on the baseline", async () => {
  const improvements = async (assertions: number) => {
    const baseline = baselineOf(lineOf("old", "11", { aggregate: { assertions } }));
    const decision = await decideOn(runWith("new", "10"), [], { baseline });
    return decision.baseline.comparison!.improvements.length;
  };
  assertEquals([await improvements(0.4), await improvements(0.39)], [0, 1]);
});

Deno.test("timeouts are no problem if the best run had one too", async () => {
  const [run, best] = [runWith("new", "1"), lineOf("best", "1")];
  run.tasks[0].timeouts = 1;
  best.tasks = [{ ...best.tasks![0], timeouts: 1 }];
  assertEquals((await decideOn(run, [best])).gate.verdict, "pass");
});

Deno.test("a regression that came with many new tasks still shows on its second try", () => {
  const failed = lineOf("2", "001111", { verdict: "regression" });
  assertEquals(findDrop(lineOf("3", "001111"), [lineOf("1", "11"), failed])?.size, 1);
});
