// What `record` makes of the files that other harnesses really write.
import { assertEquals } from "@std/assert";
import { HISTORY, ids, Project, repoPath } from "../support/project.ts";

const passing = (names: string[]) => names.map((name) => `<testcase name="${name}"/>`).join("");
const failing = (name: string) => `<testcase name="${name}"><failure/></testcase>`;
const suite = (cases: string, name = "unit") => `<testsuite name="${name}">${cases}</testsuite>`;
const denoTest = (...suites: string[]) =>
  `<testsuites name="deno test">${suites.join("")}</testsuites>`;
const grading = (passed: boolean | null, text = "It works") => ({
  expectations: [{ text, passed }],
});

function recordAll(project: Project, files: Record<string, unknown>, ...args: string[]) {
  for (const [path, content] of Object.entries(files)) project.write(path, content);
  return project.run("record", "demo", ...Object.keys(files), "--json", ...args);
}

const record = (project: Project, results: unknown, ...args: string[]) =>
  recordAll(project, { results }, ...args);

Deno.test("a grading file is known by its place, and not by its content", async () => {
  using project = new Project();
  const files = (first: boolean) => ({
    "eval-0/with_skill/grading.json": grading(first),
    "eval-0/without_skill/grading.json": grading(false),
    "eval-1/with_skill/grading.json": grading(!first),
    "eval-1/without_skill/grading.json": grading(false),
  });
  for (const first of [false, true]) {
    const { json } = (await recordAll(project, files(first))).exits(0);
    assertEquals([json.record.passRate, json.recording], [0.5, "recorded"]);
    assertEquals(json.record.tasks[0].passes, Number(first));
  }
});

Deno.test("record mixes neither two models' gradings, nor a benchmark with its own", async () => {
  using project = new Project();
  const models = {
    "eval-0/big/grading.json": grading(true),
    "eval-0/small/grading.json": grading(false),
  };
  (await recordAll(project, models)).exits(2).says("--select", "big", "small");
  (await recordAll(project, {
    "benchmark.json": { runs: [{ eval_id: 0, configuration: "with_skill", ...grading(true) }] },
    "eval-0/with_skill/grading.json": grading(true),
  })).exits(2).says("count twice");
});

Deno.test("record reads the Agent Skills guide's grading.json", async () => {
  using project = new Project();
  const { json } = (await recordAll(project, {
    "eval-a/with_skill/grading.json": { assertion_results: grading(true).expectations },
    "eval-b/with_skill/grading.json": { assertion_results: grading(false).expectations },
  })).exits(0);
  assertEquals([json.record.passRate, json.record.taskCount], [0.5, 2]);
});

Deno.test("record reads a grading that a model fenced, with a quoted number", async () => {
  using project = new Project();
  const text = JSON.stringify({ ...grading(true), timing: { total_duration_seconds: "1.5" } });
  const { json } = (await record(project, `\`\`\`json\n${text}\n\`\`\`\n`)).exits(0);
  assertEquals([json.record.passRate, json.record.durationMs], [1, 1500]);
});

Deno.test("a promptfoo test is the same with its fields reordered and its accents respelt", async () => {
  using project = new Project();
  const file = (success: boolean, vars: object) => ({
    results: { results: [{ success, vars, gradingResult: { pass: success } }] },
  });
  (await record(project, file(true, { q: "caf\u00e9", lang: "fr" }))).exits(0);
  const { json } = (await record(project, file(false, { lang: "fr", q: "cafe\u0301" }))).exits(1);
  assertEquals(json.gate.broken.length, 1);
});

Deno.test("dropping an expectation is no regression", async () => {
  using project = new Project();
  for (const count of [4, 2]) {
    const expectations = ids(count).map((text) => ({ text, passed: true }));
    const { json } = (await record(project, { eval_id: 1, expectations })).exits(0);
    assertEquals(json.gate.verdict, count === 4 ? "first-run" : "pass");
  }
});

Deno.test("a grader's failure leaves its task unjudged", async () => {
  using project = new Project();
  const file = (success: boolean, part: object) => ({
    results: {
      results: [{
        success,
        failureReason: success ? 0 : 1,
        gradingResult: { pass: success, componentResults: [part] },
      }],
    },
  });
  const outage = { pass: false, reason: "429", metadata: { graderError: true } };
  (await record(project, file(true, { pass: true }))).exits(0);
  for (
    const results of [
      file(false, outage),
      file(true, outage),
      file(false, { pass: false, componentResults: [outage] }),
      grading(null),
    ]
  ) assertEquals((await record(project, results)).exits(3).json.record.passRate, -1);
});

Deno.test("tasks that are gone or skipped give no verdict until that is accepted", async () => {
  const skipped = ids(9, 1).map((id) => `<testcase name="${id}"><skipped/></testcase>`).join("");
  for (const rest of ["", skipped + failing("beforeAll")]) {
    using project = new Project();
    (await record(project, suite(passing(ids(10))))).exits(0);
    const few = suite(passing(["t0"]) + rest);
    assertEquals((await record(project, few)).exits(3).json.record.goneCount, 9);
    (await project.run("record", "demo", "results")).exits(3).says("skilltrack accept demo");
    (await record(project, `${few}<!-- another run -->`)).exits(3);
    (await project.run("accept", "demo")).exits(0);
    (await record(project, `${few}<!-- another run -->`)).exits(0);
    (await record(project, few)).exits(0);
    (await record(project, suite(failing("t0")))).exits(1);
  }
});

Deno.test("tasks cannot go a few at a time, and accept takes no run with other errors", async () => {
  using project = new Project();
  (await record(project, suite(passing(ids(10)) + failing("hard")))).exits(0);
  (await record(project, suite(passing(ids(9))))).exits(0).says("missing or skipped: t9.");
  (await record(project, suite(passing(ids(8))))).exits(3);
  (await record(project, suite('<testcase name="t0"><error/></testcase>'))).exits(3);
  const { json } = (await project.run("accept", "demo", "--json")).exits(0);
  assertEquals(json.accepted.taskCount, 8);
});

Deno.test("a JUnit suite that gains or loses a file is still compared", async () => {
  using project = new Project();
  const [a, b] = [suite(passing(ids(2)), "./a_test.ts"), suite(passing(ids(2, 2)), "./b_test.ts")];
  (await record(project, denoTest(a))).exits(0);
  const broken = suite(passing(["t0"]) + failing("t1"), "./a_test.ts");
  (await record(project, denoTest(broken, b))).exits(1);
  (await record(project, denoTest(b))).exits(3);
  (await record(project, denoTest(b), "--suite-name", "apart")).exits(0);
  (await record(project, suite(passing(["other"])))).exits(0);
  assertEquals(new Set(project.history().map((run) => run.suiteName)).size, 3);
});

Deno.test("what 0.1.0 recorded is still compared", async () => {
  using project = new Project();
  project.write(
    HISTORY,
    Deno.readTextFileSync(repoPath("tests/fixtures/format-1-imported/demo.jsonl")),
  );
  const { json } = (await recordAll(project, {
    "alpha/with_skill/grading.json": grading(true, "alpha"),
    "beta/with_skill/grading.json": grading(false, "beta"),
  })).exits(1);
  assertEquals(json.gate.broken, ["beta"]);
  const broken = suite(passing(["t0"]) + failing("t1"), "./a_test.ts");
  (await record(project, denoTest(broken, suite(passing(["t2"]))))).exits(1);
});

Deno.test("record reads Node's colour codes and to-dos, and pytest's teardown errors", async () => {
  using project = new Project();
  const { json } = (await record(
    project,
    suite(`<testcase name="\x1b[1mraw\x1b[0m"><failure message="\x1b[31mred\0"/></testcase>
      <testcase name="escaped"><failure>&#27;[31mred&#x1B;[0m&#7;&#10;</failure></testcase>
      <testcase name="later"><skipped type="todo"/><failure/></testcase>
      ${failing("both")}
      <testcase name="both"><error message='failed on teardown with "down"'/></testcase>
      <testcase name="flagged" status="failed"/>${passing(["fine"])}`),
  )).exits(0);
  assertEquals(
    json.record.tasks.map(({ id, passes }: { id: string; passes: number }) => `${id} ${passes}`),
    ["raw 0", "escaped 0", "both 0", "flagged 0", "fine 1"],
  );
});

Deno.test("no secret reaches the history through an imported name", async () => {
  using project = new Project();
  const key = "sk-test-0123456789abcdef";
  const file = (passed: boolean) => ({
    suite: `run with ${key}`,
    tasks: [{ input: "q", status: "completed", passed, scores: { [key]: 1 } }],
  });
  project.env.OPENAI_API_KEY = key;
  (await record(project, file(true))).exits(0);
  (await record(project, file(false))).exits(1);
  (await record(project, file(true), "--suite-name", key)).exits(0);
  assertEquals(project.files(".agenthood").filter((path) => project.read(path).includes(key)), []);

  project.write(HISTORY, project.read(HISTORY).replaceAll("[redacted]", key));
  (await record(project, file(false))).exits(2).says("Revoke the secret");
});
