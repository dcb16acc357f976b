import {
  assert,
  assertEquals,
  assertMatch,
  assertObjectMatch,
  assertStringIncludes,
} from "@std/assert";
import type { Result } from "../../../src/engine/result.ts";
import { detectConvergence, detectRegression } from "../../../src/evals/convergence.ts";
import { totalSpent } from "../../../src/evals/spent.ts";
import { diffLines } from "../../../src/reports/commands/diff.ts";
import { historyRows, taskGridLines, taskGrids } from "../../../src/reports/commands/history.ts";
import { guardedShare } from "../../../src/reports/commands/search.ts";
import { annotationsOf } from "../../../src/reports/formats/github.ts";
import { benchmarkJson, resultJson } from "../../../src/reports/formats/json.ts";
import { junitOf } from "../../../src/reports/formats/junit.ts";
import { markdownOf } from "../../../src/reports/formats/markdown.ts";
import { explain } from "../../../src/reports/result/explain.ts";
import { factsOf, passesWithoutSkill, triggerStatsOf } from "../../../src/reports/result/facts.ts";
import { headline } from "../../../src/reports/result/headline.ts";
import {
  duration,
  percent,
  progressBar,
  rateCell,
  signed,
  taskList,
} from "../../../src/reports/text/format.ts";
import { hidden, inert, inertJson, inertMarkdown } from "../../../src/reports/text/inert.ts";
import { type Line, textIn } from "../../../src/reports/text/layout.ts";
import { exitCodeOf } from "../../../src/verdict/decide.ts";
import { seriesOf } from "../../../src/verdict/series.ts";
import { detectTrend } from "../../../src/verdict/status.ts";
import { changesBetween } from "../../../src/verdict/taskStates.ts";
import { decideOn, lineOf, runWith, timelineWith } from "../verdict/records.ts";

/** The result of a run after one earlier run. Both are written as for `lineOf`. */
async function resultOf(results: string, earlier: string, member = "m"): Promise<Result> {
  const [run, best] = [{ ...runWith("new", results), member }, lineOf("best", earlier)];
  const { record, gate } = await decideOn(run, [best]);
  const timeline = timelineWith([best, record]);
  return {
    run,
    record,
    gate,
    best,
    timeline,
    exitCode: exitCodeOf(gate.verdict),
    series: seriesOf(timeline, run),
    recording: "recorded",
    spent: totalSpent([]),
    regression: detectRegression(timeline.runs, 0.1),
    convergence: detectConvergence(timeline.runs),
    trend: detectTrend(timeline.runs),
    baseline: { path: "baseline.json", updated: false },
    isPullRequest: false,
    isResumable: true,
    isLatest: true,
    problems: [],
  };
}

Deno.test("the last line gives the verdict and what the run was compared with", async () => {
  const cases = [
    ["10", "11", "REGRESSION: 50.0%, 50.0 points below iteration 1 (100.0%)."],
    ["11", "11", "PASS: 100.0%, level with iteration 1 (100.0%)."],
    ["111", "11", "PASS: 100.0%, level with iteration 1 on the 2 tasks they share."],
    ["1?", "11", "NO VERDICT: 1 of 2 tasks could not be judged."],
  ];
  for (const [results, earlier, line] of cases) {
    assertEquals(headline(await resultOf(results, earlier)).join(": "), line);
  }
});

Deno.test("JUnit tells errors from failures, and escapes answers", async () => {
  const xml = junitOf([await resultOf("100?", "1111")], [{ member: 'a"b', error: "bad" }]);
  for (
    const part of [
      '<testsuites name="skilltrack" tests="5" failures="2" errors="2" time="6.000">',
      '<testsuite name="s" tests="4" failures="2" errors="1" time="6.000">',
      '<testcase classname="m.s" name="t0" time="1.500"/>',
      '<failure message="failed: is polite">',
      '<error message="down">',
      "&lt;b&gt;answer",
      '<testsuite name="a&quot;b"',
    ]
  ) assertStringIncludes(xml, part);
});

Deno.test("the JSON documents hold each task's outcome and the verdict", async () => {
  const result = await resultOf("10?", "111");
  const tasks = [
    { status: "completed", passed: true, tokens: 10, durationMs: 1500 },
    { status: "completed", passed: false, scores: { assertions: 0 } },
    { status: "error", passed: null },
  ];
  assertObjectMatch(resultJson(result), {
    report: { tasks },
    iteration: 2,
    exitCode: 1,
    gate: { verdict: "regression", basis: "no-agent", broken: ["t1"], drop: 0.333333333333 },
  });
  assertObjectMatch(benchmarkJson(result) as object, {
    tasks,
    taskCount: 3,
    evaluatedCount: 2,
    errorCount: 1,
    passRate: 0.5,
    avgTimeMs: 1500,
    avgTokens: 10,
  });
});

Deno.test("Markdown lists the worst result first, and fits in a comment", async () => {
  const results = [
    await resultOf("11", "11", "fine"),
    await resultOf("10", "11", "a|b"),
    await resultOf("00", "11", "worst"),
  ];
  const notRun = { skipped: [{ member: "bad", error: "<oops>" }], withoutSuite: [] };
  const rows = markdownOf(results, notRun, false).split("\n").filter((line) => line[0] === "|");
  assertEquals(rows.slice(2, 6), [
    "| worst | REGRESSION | 0.0% | -100.0 | broken: t0, t1 |",
    "| a\\|b | REGRESSION | 50.0% | -50.0 | broken: t1 |",
    "| bad | NOT RUN |  |  | &#60;oops&#62; |",
    "| fine | pass | 100.0% | 0.0 |  |",
  ]);
  assert(markdownOf(Array(200).fill(results[2]), notRun, false).length < 65_536);
});

Deno.test("annotations are escaped, limited to ten, and only for failures", async () => {
  const skipped = { member: "a,b", error: "100%\nwrong" };
  assertEquals(
    annotationsOf([await resultOf("1", "1")], Array(11).fill(skipped), "."),
    "::error title=a%2Cb%3A NOT RUN::100%25%0Awrong\n".repeat(10),
  );
});

Deno.test("precision and recall count wanted and unwanted loads", () => {
  const run = runWith("new", "111111");
  const wanted = [true, true, true, true, false, false];
  const loaded = [["m"], ["other"], [], [], ["m"], []];
  run.tasks.forEach((task, i) => {
    task.shouldLoad = wanted[i];
    Object.assign(task.trials[0], { offer: { own: "m", loaded: loaded[i] } });
  });
  const { precision, recall, trueNegatives, missed, nothingLoaded } = triggerStatsOf(run)!;
  assertEquals([precision, recall, trueNegatives, nothingLoaded], [0.5, 0.25, 1, false]);
  assertEquals(missed[0], { task: "t1", takenBy: ["other"] });
});

Deno.test("a row of the history shows the change since the last complete run", () => {
  const runs = [lineOf("1", "11"), lineOf("2", "0", { narrowed: true }), lineOf("3", "10")];
  const rows = historyRows([timelineWith(runs)], 2);
  assertEquals(rows.map((row) => [row.iteration, row.change]), [[2, null], [3, -0.5]]);
  assertEquals(historyRows([timelineWith(runs)]).map(({ best }) => best), [true, false, false]);
});

Deno.test("numbers and task names are written so that they cannot mislead", () => {
  assertEquals([percent(-1), signed(-0.0001), signed(0.25)], ["n/a", "0.0", "+25.0"]);
  assertEquals([progressBar(0.99, 2), progressBar(1, 2)], ["█░", "██"]);
  assertEquals([999, 1000, 120_000].map(duration), ["999 ms", "1.0 s", "2.0 min"]);
  assertEquals(rateCell(runWith("1", "1?").tasks), "1/2 judged");
  assertEquals([["a", "b"], ["3"], ["3", "4"]].map((ids) => taskList(ids)), [
    "a, b",
    "task 3",
    "tasks 3 and 4",
  ]);
});

const plain = (lines: Line[]) => lines.map((line) => [line].flat().map(textIn).join("")).join("\n");

Deno.test("a secret is hidden in text, Markdown and JSON", () => {
  const secret = "only-a-test-secret";
  hidden.add(secret);
  assertEquals(
    [inert(secret), inertMarkdown(secret), inertJson(secret)],
    ["[redacted]", "\\[redacted\\]", '"[redacted]"'],
  );
});

Deno.test("JUnit gives tasks with the same id different names", async () => {
  const result = await resultOf("11", "11");
  result.run.tasks[1].id = "t0";
  assertStringIncludes(junitOf([result], []), 'name="t0#2"');
});

Deno.test("a hunk that blame names is annotated, and cannot close its Markdown fence", async () => {
  const effects = [{ task: "t0", isPartial: false, isJoint: false }];
  const culprit = { file: "SKILL.md", startLine: 3, endLine: 5, diff: "+```", effects };
  const blame = { hunks: 2, culprits: [culprit], tasks: [] } as unknown as Result["blame"];
  const results = [{ ...await resultOf("0", "1"), blame }];
  assertStringIncludes(
    markdownOf(results, { skipped: [], withoutSuite: [] }, false),
    "SKILL.md:3-5 breaks t0:\n\n````diff\n+```\n````",
  );
  assertStringIncludes(annotationsOf(results, [], "."), "::error file=SKILL.md,line=3,endLine=5,");
});

Deno.test("a check is said to pass without the skill only if it always does", () => {
  const { tasks } = runWith("none", "110");
  tasks[1].trials.push(...tasks[2].trials);
  assertEquals(passesWithoutSkill({ name: "none", tasks }).map(({ task }) => task), ["t0"]);
  assertEquals(passesWithoutSkill({ name: "main", skillHash: "ref", tasks }), []);
});

Deno.test("tokens are mentioned once an edit has doubled them", async () => {
  const result = await resultOf("1", "1");
  result.best!.perTrial = { agentTokens: 10, tokens: 10, costUsd: null };
  const fact = (agentTokens: number) => {
    result.record.perTrial = { agentTokens, tokens: agentTokens, costUsd: null };
    return new Map(factsOf(result)).get("Tokens");
  };
  assertEquals(fact(19), undefined);
  assertEquals(fact(20), "2.0 times as many since the edit: 20 a trial, from 10");
});

Deno.test("the cause of a regression names what changed", async () => {
  const result = await resultOf("0", "1");
  const cause = () => new Map(explain(result).details).get("Cause")!;
  assertEquals(cause(), "Since the better run, the skill was edited.");
  result.record.skillHash = "best";
  assertStringIncludes(cause(), "The skill is unchanged");
  result.record.confirmed = { by: "edit", drop: 1, tasks: [] };
  assertEquals(cause(), "The edit to the skill.");
});

Deno.test("coverage counts only guarded sections, by size", () => {
  const sections = ["guarded", "unknown", "unguarded"].map((status, i) => ({
    status,
    size: i + 1,
  }));
  assertEquals(guardedShare({ sections } as Parameters<typeof guardedShare>[0]), 1 / 6);
});

Deno.test("the grid of tasks has a mark for each kind of result", () => {
  const mixed = lineOf("5", "1", { tasks: [{ id: "t0", fingerprint: "0", passes: 1, trials: 2 }] });
  const runs = [...["1", "0", "?", ""].map((results) => lineOf(results, results)), mixed];
  const text = plain(taskGridLines(taskGrids(timelineWith(runs), 9), 80));
  assertMatch(text, /t0 +✓✗\?·~ +2\/4 +flaky/);
});

Deno.test("diff calls a task broken or fixed only if that is proven", () => {
  const [from, to] = ["1100", "0011"].map((results) => ({
    ...lineOf(results, results),
    iteration: 1,
  }));
  const difference = { ...changesBetween(from, to), from, to, proven: ["t0", "t2"], diff: null };
  assertMatch(plain(diffLines(difference, 80)), /Broken +t0\nWorse +t1\nFixed +t2\nBetter +t3\n/);
});
