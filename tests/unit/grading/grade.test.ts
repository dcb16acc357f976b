import { assertEquals } from "@std/assert";
import type { Meter } from "../../../src/agents/model.ts";
import { withWorkspace } from "../../../src/agents/workspace.ts";
import { prose } from "../../../src/checks/prose.ts";
import { type Check, checkOf } from "../../../src/checks/registry.ts";
import { grade } from "../../../src/grading/grade.ts";
import type { Task } from "../../../src/suites/task.ts";
import { Secrets } from "../../../src/support/secrets.ts";

const meter = {
  secrets: new Secrets(),
  call: (make) => make(new AbortController().signal),
} as Meter;

/** Grades the answer "1" in a trial without the skill, with a judge that gives these scores. */
function graded(parts: Partial<Task>, scores: Record<string, number> = {}) {
  const task = { input: "i", checks: [], metrics: [], ...parts } as Task;
  const results = Object.entries(scores).map(([id, score]) => ({ id, score, reason: "r" }));
  const askJudge = () => Promise.resolve(JSON.stringify({ results }));
  return withWorkspace({}, (workspace) => {
    const request = { taskId: "t", input: "i", followUps: [], attachments: [], workspace };
    return grade(task, request, "1", { steps: [], reportsTools: true, files: [] }, {
      askJudge,
      meter,
    });
  });
}

const passing = (weight: number) => checkOf({ kind: "json" }, { weight });
const failing = (weight: number) => checkOf({ kind: "json" }, { weight, negated: true });

Deno.test("a task passes on all of its scored checks, and its score is weighted", async () => {
  const needsSkill = { ...failing(1), needsSkill: true };
  const table: [Check[], passed: boolean, score: number][] = [
    [[passing(3), failing(1)], false, 0.75],
    [[passing(0), failing(0)], false, 0.5],
    [[passing(1), failing(0)], false, 1],
    [[passing(1), needsSkill], true, 1],
    [[needsSkill], false, 0],
  ];
  for (const [checks, ...expected] of table) {
    const { passed, scores } = await graded({ checks });
    assertEquals([passed, scores.assertions], expected);
  }
});

Deno.test("a score passes when it reaches its threshold", async () => {
  const checks = [checkOf(prose("a")), passing(1), checkOf(prose("b", 0.9))];
  const result = await graded({ checks }, { c1: 0.5, c2: 0.8 });
  assertEquals(result.checks.map(({ passed }) => passed), [true, true, false]);
  for (const [relevance, passed] of [[0.7, true], [0.69, false]] as const) {
    assertEquals((await graded({ metrics: ["relevance"] }, { relevance })).passed, passed);
  }
});

Deno.test("a command runs after the checks on files, and a missing file fails a negated check", async () => {
  const search = { patterns: [{ literal: "a" }] };
  const { checks } = await graded({
    checks: [
      checkOf({ kind: "command", command: "echo a > made.txt" }),
      checkOf({ kind: "file", paths: ["made.txt"], entry: "any" }),
      checkOf({ kind: "file", paths: ["made.txt"], entry: "any", search }, { negated: true }),
    ],
  });
  assertEquals(checks.map(({ passed }) => passed), [true, false, false]);
});
