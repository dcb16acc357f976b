import { assertEquals } from "@std/assert";
import type { GradeChange } from "../../../src/engine/regrading/regrade.ts";
import { NOTHING_SPENT } from "../../../src/evals/spent.ts";
import { regradeLines } from "../../../src/reports/commands/regrade.ts";
import { outcomeLines } from "../../../src/reports/commands/show.ts";
import { type Line, textIn } from "../../../src/reports/text/layout.ts";
import { lineOf } from "../verdict/records.ts";

const plain = (lines: Line[]) => lines.map((line) => [line].flat().map(textIn).join("").trim());

Deno.test("from a history line, show ticks only a task that passed every trial", () => {
  const table = [[1, 1, "✓"], [3, 3, "✓"], [2, 3, "✗"], [1, 3, "✗"], [0, 3, "✗"], [
    0,
    0,
    "!",
  ]] as const;
  for (const [passes, trials, mark] of table) {
    const record = lineOf("r", "", { tasks: [{ id: "t", fingerprint: "t", passes, trials }] });
    assertEquals(plain(outcomeLines(record, 80)), [`${mark} t: passed ${passes} of ${trials}`]);
  }
  assertEquals(outcomeLines(lineOf("r", "", { tasks: undefined }), 80), []);
});

/** The lines that regrade prints about one changed trial. */
function linesAbout(change: Omit<GradeChange, "task" | "trial">) {
  const lines = plain(regradeLines({
    member: "m",
    suiteName: "s",
    runId: "r",
    judge: { before: null, after: null },
    trials: { regraded: 1, passedBefore: 0, passedAfter: 0 },
    changes: [{ task: "t", trial: 2, ...change }],
    notRegraded: [],
    spent: NOTHING_SPENT,
  }, 80));
  const start = lines.indexOf("Changed") + 1;
  return lines.slice(start, lines.indexOf("", start));
}

Deno.test("regrade says whether a trial's grade flipped, stayed or is now unknown", () => {
  const table = [
    [true, false, "pass → fail"],
    [false, true, "fail → pass"],
    [true, true, "still pass"],
    [false, false, "still fail"],
    [true, null, "pass → unknown"],
    [false, null, "fail → unknown"],
  ] as const;
  for (const [before, after, words] of table) {
    assertEquals(linesAbout({ before, after, checks: [] }), [`t, trial 2: ${words}`]);
  }
});

Deno.test("regrade lists each check that changed or is new, with its reason", () => {
  const checks = [
    { label: "a", before: true, after: false, reason: "too long" },
    { label: "b", before: false, after: true },
    { label: "c", before: null, after: false },
  ];
  assertEquals(linesAbout({ before: false, after: false, checks }).slice(1), [
    "pass → fail  a: too long",
    "fail → pass  b",
    "new → fail  c",
  ]);
});
