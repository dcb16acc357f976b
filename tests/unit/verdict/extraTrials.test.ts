// The gate's extra trials, with each version's results written out as in `runWith`.
import { assertEquals, assertRejects } from "@std/assert";
import { recordOf } from "../../../src/evals/run.ts";
import { findFixes } from "../../../src/verdict/gate/checkTest.ts";
import { Comparison } from "../../../src/verdict/gate/comparison.ts";
import { CutShort, ExtraTrials } from "../../../src/verdict/gate/extraTrials.ts";
import { Version, type VersionHistory } from "../../../src/verdict/gate/past.ts";
import { lineOf, runWith } from "./records.ts";

const TASK = { fingerprint: "0" };

/** A run that passed its one task. `left` holds the results that were not asked for yet. */
function scripted(onCurrent: string, onOld = "") {
  const left = { current: [...onCurrent], old: [...onOld] };
  const next = (results: string[]) => () =>
    results.length > 0
      ? Promise.resolve(runWith("r", results.shift()!).tasks[0].trials[0])
      : Promise.reject(new Error("One trial too many was asked for."));
  const run = runWith("new", "1");
  const record = recordOf(run, "2026-01-01T00:00:00.000Z");
  const trials = new ExtraTrials(record, run.tasks, {
    concurrency: 1,
    current: next(left.current),
    on: () => Promise.resolve(next(left.old)),
    random: () => 0,
    attempt: 1,
    rivals: () => Promise.resolve(1),
  });
  return { trials, left, record, old: new Version("old", lineOf("old", "0")) };
}

Deno.test("errors between judged trials never cut the gate short, and are not counted", async () => {
  for (const results of ["?1".repeat(8), "?????1?????0", "1?????0??1"]) {
    const { trials, old } = scripted(results, results);
    const judged = results.replaceAll("?", "");
    for (const _ of judged) await trials.runWave([TASK, { ...TASK, old }]);
    const tally = { passes: judged.replaceAll("0", "").length, trials: judged.length };
    assertEquals([trials.tally(TASK), trials.tally(TASK, old)], [tally, tally], results);
    assertEquals(trials.count, 2 * judged.length);
  }
});

for (const side of ["current", "old"] as const) {
  Deno.test(`six errors in a row end the trials of the ${side} version, and not the other's`, async () => {
    const [broken, sound] = ["??????1", "11"];
    const { trials, old, left } = side === "old"
      ? scripted(sound, broken)
      : scripted(broken, sound);
    for (const count of [1, 2]) {
      await assertRejects(() => trials.runWave([TASK, { ...TASK, old }]), CutShort);
      assertEquals([left[side], trials.errors, trials.count], [["1"], { [side]: "down" }, count]);
    }
  });
}

Deno.test("a task is fixed only after four passes now and four failures on the old version", async () => {
  // The run's own trial is one more pass on the current version.
  type Sides = [current: string, old: string];
  const table: [history: Sides, extra: Sides, wanted: number, isFixed: boolean][] = [
    [["", "0"], ["111", "000"], 1, true],
    [["", "0000"], ["111", ""], 1, true],
    [["111", "0"], ["", "000"], 1, true],
    [["111", "0000"], ["", ""], 0, true],
    [["11", "0000"], ["", ""], 0, false],
    [["111", "000"], ["", ""], 0, false],
    [["", "0000"], ["110", ""], 1, false],
    [["111", "0"], ["", "001"], 1, false],
    [["1110", "0000"], ["", ""], 1, false],
    [["111", "00001"], ["", ""], 1, false],
    [["", "0"], ["", ""], 2, false],
  ];
  for (const [history, extra, wanted, isFixed] of table) {
    const { trials, old, left, record } = scripted(...extra);
    const current = new Version("new", record);
    for (const [i, version] of [current, old].entries()) {
      for (const result of history[i]) version.add(recordOf(runWith("r", result), "").tasks);
    }
    const comparison = new Comparison(record.tasks!, old, { current } as VersionHistory, trials);
    assertEquals(
      [await findFixes(comparison, comparison.tasks, wanted), left],
      [isFixed ? [TASK] : [], { current: [], old: [] }],
      JSON.stringify([history, extra]),
    );
  }
});
