import { assert, assertEquals, assertMatch } from "@std/assert";
import {
  ECHO_SKILL,
  HISTORY,
  ids,
  type Outcome,
  plainRecord,
  Project,
  task,
} from "../support/project.ts";
import { evaluate } from "../../src/mod.ts";
import { type Call, failure, ModelServer } from "../support/server.ts";

/** Models whose names start with "weak" pass only t0. */
const byModel = ({ body, ids }: Call) =>
  ids.length === 0 && body.model.startsWith("weak") ? "[t0]" : undefined;
const using = (server: ModelServer, ...models: string[]) => [
  ...["--provider", "openai", "--base-url", `${server.url}/v1`],
  ...models.flatMap((model) => ["--model", model]),
];
const label = (model: string) => `openai/${model}@127.0.0.1`;
const judged = () => ids(2).map((id) => task(id, { expectedOutput: "good" }));

function assertFits({ stdout }: Outcome) {
  assertEquals(stdout.split("\n").filter((line) => line.length > 80), []);
}

Deno.test("several models are recorded in order, each against its own bar", async () => {
  using project = new Project();
  await using server = new ModelServer(byModel);
  (await project.eval(...using(server, "strong"), "--update-baseline")).exits(0);
  const both = (await project.eval(...using(server, "weak", "strong"), "--concurrency", "2")).exits(
    0,
  );
  both.says(`Only ${label("strong")} is held to the baseline`, "weak: t1");
  assertMatch(both.stdout, /\nt1 +fail +pass\n[^]*\nPass rate +25.0% +100.0%\n/);
  assert(server.peak <= 2);
  assertEquals(project.history().map(({ agent, verdict }) => [agent, verdict]), [
    [label("strong"), "first-run"],
    [label("weak"), "first-run"],
    [label("strong"), "pass"],
  ]);

  project.skill(["t0"]);
  const { results } =
    (await project.eval(...using(server, "strong", "weak"), "--json")).exits(1).json;
  assertEquals(
    results.map((
      { model, iteration, exitCode }: Record<string, unknown>,
    ) => [model, iteration, exitCode]),
    [["strong", 4, 1], ["weak", 5, 0]],
  );
});

Deno.test("a model that was only compared is not the bar for the next upgrade", async () => {
  using project = new Project();
  await using server = new ModelServer(byModel);
  (await project.eval(...using(server, "strong"))).exits(0);
  (await project.eval(...using(server, "strong", "weak"))).exits(0);
  (await project.eval(...using(server, "weak-upgrade"))).exits(1);
});

Deno.test("one model judges all, unless a series would be lost", async () => {
  using project = new Project();
  project.suite(judged(), { metrics: ["answer_correctness"] });
  await using server = new ModelServer();
  const judges = async (says: string, ...flags: string[]) => {
    server.calls = [];
    (await project.eval(...flags)).exits(0).says(says);
    return [...new Set(server.calls.filter(({ ids }) => ids.length).map(({ body }) => body.model))]
      .sort();
  };
  assertEquals(await judges(`${label("a")} judges every model`, ...using(server, "a", "b")), ["a"]);
  assertEquals(await judges(`${label("a")} judges every model`, ...using(server, "b", "a")), ["a"]);
  await project.eval(...using(server, "c"));
  assertEquals(await judges("The judges differ", ...using(server, "a", "c")), ["a", "c"]);
  assertEquals(await judges("Judge: openai/j", ...using(server, "a", "c"), "--judge-model", "j"), [
    "j",
  ]);
});

Deno.test("models share one budget, and resume with only the trials that they lack", async () => {
  using project = new Project();
  await using server = new ModelServer();
  const flags = [...using(server, "a", "b", "c"), "--concurrency", "1"];
  (await project.eval(...flags, "--max-calls", "6", "--note", "trio")).exits(3);
  assertEquals(server.calls.length, 6);
  (await project.eval(...flags, "--resume")).exits(0);
  assertEquals(server.calls.length, 12);
  assertEquals(
    project.history().filter(({ incomplete }) => !incomplete).map((
      { agent, note },
    ) => [agent, note]),
    ["a", "b", "c"].map((model) => [label(model), "trio"]),
  );
  (await project.eval(...flags, "--resume")).exits(2);
});

Deno.test("many long names fit 80 columns", async () => {
  using project = new Project(1);
  project.env.COLUMNS = "80";
  await using server = new ModelServer();
  const names = ids(6).map((id) => `a-model-with-a-long-name-${id}`);
  assertFits((await project.eval(...using(server, ...names))).exits(0).says("Agent F"));
});

Deno.test("what cannot go with several models is refused before any call", async () => {
  using project = new Project();
  await using server = new ModelServer();
  const flags = using(server, "a", "b");
  (await project.eval(...flags, "--update-baseline")).exits(2).says("takes one --model");
  (await project.run("accept", "demo", ...flags)).exits(2).says("accept takes one --model");
  (await project.eval(...ECHO_SKILL, "--model", "a", "--model", "b")).exits(2);
  assertEquals(
    (await project.eval(...flags, "--dry-run", "--json")).exits(0).json.results.length,
    2,
  );
  assertEquals(server.calls.length, 0);
});

/** A run for each mark. `versions` has a letter for each, and `marks` P, F or - for each task. */
function runsOf(versions: string, marks: Record<string, string>, agent = "one") {
  return [...versions].map((skillHash, i) =>
    plainRecord(0.5, {
      timestamp: new Date(Date.UTC(2026, 0, 1, i)).toISOString(),
      runId: `${agent}${i}`,
      skillHash,
      agent,
      tasks: Object.entries(marks).filter(([, own]) => own[i] !== "-").map(([id, own]) => ({
        id,
        fingerprint: id,
        passes: Number(own[i] === "P"),
        trials: 1,
      })),
    })
  );
}

Deno.test("tasks says of each task only what its trials show", async () => {
  using project = new Project();
  const marks = {
    steady: "PPPPPPPP",
    broken: "PPPPFFFF",
    fixed: "FFFFPPPP",
    flaky: "PFPPPPFP",
    worse: "PPPPPPPF",
    better: "FFFFFFFP",
    "never-passing": "FFFFFFFF",
    passing: "-------P",
    failing: "-------F",
  };
  project.seed(
    ...runsOf("aaaabbbb", { ...marks, gone: "PPPPPPP-" }),
    ...runsOf("aaa", { steady: "FFF" }, "two"),
  );
  const { series } = (await project.run("tasks", "demo", "--json", "--limit", "2")).exits(0).json;
  const statesOf = (name: string) =>
    Object.fromEntries(
      series.find(({ agent }: { agent: string }) => agent === name).tasks
        .map(({ id, state }: Record<string, string>) => [id, state]),
    );
  assertEquals(statesOf("one"), Object.fromEntries(Object.keys(marks).map((id) => [id, id])));
  assertEquals(statesOf("two"), { steady: "never-passing" });
  assertEquals(series[0].runs.length, 2);
  assertMatch((await project.run("tasks", "demo")).stdout, /\nbroken +✓✓✓✓✗✗✗✗ +4\/8 +broken\n/);
});

Deno.test("tasks fits 80 columns, and keeps the newest runs", async () => {
  using project = new Project();
  project.env.COLUMNS = "80";
  (await project.run("tasks", "demo")).exits(0).says("No results");
  project.seed(...runsOf("a".repeat(99), { ["long ".repeat(30)]: `${"P".repeat(98)}F` }));
  assertFits((await project.run("tasks", "demo", "--limit", "99")).exits(0).says("✓✗", "to #99"));
});

Deno.test("a note is stored without secrets or controls, and shown with the hash", async () => {
  using project = new Project();
  const key = "sk-0123456789abcdefghij";
  Object.assign(project.env, { COLUMNS: "80", OPENAI_API_KEY: key });
  const text = (more: string) => `---\nname: demo\nversion: 1.0.0\n---\n[t0][t1][t2][t3]${more}`;
  project.write("skills/demo/SKILL.md", text(""));
  (await project.eval(...ECHO_SKILL, "--note", `with\n${key}\x1b`)).exits(0);
  assert(!project.read(HISTORY).includes(key));
  assertMatch(project.history()[0].note, /^with \[redacted\]$/);
  project.write("skills/demo/SKILL.md", text("more"));
  (await project.eval(...ECHO_SKILL, "--note", "word ".repeat(39) + "end")).exits(0);
  const shown = (await project.eval("--history")).exits(0).says("with [redacted]", "word end");
  assertFits(shown);
  for (const { versionHash } of project.history()) shown.says(`1.0.0+${versionHash.slice(0, 4)}`);
  (await project.eval(...ECHO_SKILL, "--note", "x".repeat(201))).exits(2).says("--note");
});

Deno.test("record and evaluate() take a note", async () => {
  using project = new Project();
  project.write("out.xml", '<testsuite name="s"><testcase name="a"/></testsuite>');
  (await project.run("record", "demo", "out.xml", "--note", "nightly")).exits(0);
  await evaluate({ root: project.dir, skill: "demo", agent: ({ skill }) => skill, note: "a\tb" });
  assertEquals(project.history().map(({ note }) => note), ["nightly", "a b"]);
});

Deno.test("each model has its own cost, and --max-cost needs every price", async () => {
  using project = new Project();
  project.write(".agenthood/config.json", { eval: { price: ["a=10000,10000"] } });
  await using server = new ModelServer();
  (await project.eval(...using(server, "a", "b"), "--max-cost", "5")).exits(2).says('"b"');
  assertEquals(server.calls.length, 0);
  const { stdout } = (await project.eval(...using(server, "a", "b"))).exits(0);
  assertMatch(stdout, /\nCalls +4 +4\nCost +\$0.40 +unknown\n/);
});

Deno.test("a table gives no rate for a model that was judged on only some tasks", async () => {
  using project = new Project();
  await using server = new ModelServer(({ body, user }) =>
    body.model === "broken" && user !== "t0" ? failure(400, "no") : undefined
  );
  const { stdout } = (await project.eval(...using(server, "broken", "sound"), "--markdown", "r.md"))
    .exits(3);
  assertMatch(stdout, /\nPass rate +1\/4 judged +100.0%\n/);
  assertMatch(project.read("r.md"), /broken\) \| NO VERDICT \| 1\/4 judged \|/);
});

Deno.test("the baseline belongs to the model that ran last before it was stored", async () => {
  using project = new Project(1);
  await using server = new ModelServer();
  const at = (hour: number) => new Date(Date.UTC(2026, 0, 1, hour)).toISOString();
  project.seed(
    plainRecord(1, { agent: label("a"), timestamp: at(2) }),
    plainRecord(1, { agent: label("b"), timestamp: at(4) }),
    plainRecord(1, { agent: label("a"), timestamp: at(5), incomplete: true }),
    plainRecord(1, { agent: label("a"), timestamp: at(7) }),
  );
  // Before any run, it goes to the model that is named first.
  for (const [hour, owner] of [[1, "c"], [4, "b"], [6, "b"], [8, "a"]] as const) {
    project.write(".agenthood/baselines/demo.json", {
      member: "demo",
      suiteName: "main",
      timestamp: at(hour),
      taskCount: 1,
      aggregate: { assertions: 1 },
    });
    (await project.eval(...using(server, "c", "b", "a"), "--dry-run")).exits(0)
      .says(`Only ${label(owner)} is held to the baseline`);
  }
});
