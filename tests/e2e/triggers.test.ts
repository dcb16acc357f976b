import { assert, assertEquals, assertNotEquals } from "@std/assert";
import { evaluate } from "../../src/mod.ts";
import { ECHO_SKILL, Project, SKILL, SUITE } from "../support/project.ts";
import { type Call, type Handler, ModelServer, script } from "../support/server.ts";

const TRIGGERS = "skills/demo/evals/trigger-evals.json";
const QUERIES = [
  ...["notes a", "notes b", "notes c"].map((query) => ({ query, should_trigger: true })),
  ...["flights", "hotels"].map((query) => ({ query, should_trigger: false })),
];

const skill = (description: string, name = "demo", body = "[t0] [t1] [t2] [t3]") =>
  `---\nname: ${name}\ndescription: ${description}\n---\n${body}\n`;

function triggerProject() {
  const project = new Project();
  project.write(SKILL, skill("For notes."));
  project.write(TRIGGERS, QUERIES);
  return project;
}

/** Loads the first skill whose description has the query's first word. */
const chooser: Handler = script(({ system, user }: Call) => {
  const name = new RegExp(`^- (\\S+): .*${user.split(" ")[0]}`, "m").exec(system)?.[1];
  return name ? [["load_skill", { name }]] : "Done.";
}, "Done.");

Deno.test("a description that stops triggering exits 1, and the report says who took the queries", async () => {
  using project = triggerProject();
  await using server = new ModelServer(chooser);
  const run = (...args: string[]) => project.eval("--triggers", ...server.flags(), ...args);
  (await run()).exits(0).says("100.0% (3 of 3 loads wanted)", "100.0% (3 of 3 wanted loads)");
  assertEquals(server.calls.length, QUERIES.length);

  project.write(SKILL, skill("Does things."));
  (await run("--no-record")).exits(1).says("REGRESSION", "No skill was loaded in any trial");

  project.write(SKILL, skill("For flights."));
  project.write("skills/rival/SKILL.md", skill("For notes.", "rival"));
  const { triggers } = (await run("--json", "--markdown", "out.md")).json;
  assertEquals(triggers, {
    precision: 0,
    recall: 0,
    truePositives: 0,
    falsePositives: 1,
    falseNegatives: 3,
    trueNegatives: 1,
    missed: ["1", "2", "3"].map((task) => ({ task, takenBy: ["rival"] })),
    nothingLoaded: false,
  });
  assert(/\*\*Taken by:\*\* rival/.test(project.read("out.md")));
});

Deno.test("a trigger suite has its own history and baseline, which --triggers names", async () => {
  using project = triggerProject();
  await using server = new ModelServer(chooser);
  (await project.run("eval", "--all", "--triggers", "--update-baseline", ...server.flags())).exits(
    0,
  );
  (await project.eval(...ECHO_SKILL)).exits(0);
  assertEquals(project.files(".agenthood/baselines"), [".agenthood/baselines/demo.triggers.json"]);
  for (const command of [["status"], ["show"], ["diff"], ["accept"], ["eval", "--history"]]) {
    const { stdout } = (await project.run(...command, "demo", "--triggers", "--json")).exits(0);
    assert(stdout.includes('"trigger-evals"') && !stdout.includes('"main"'), stdout);
  }
  project.remove(TRIGGERS);
  (await project.run("eval", "--all", "--triggers", ...server.flags())).exits(2).says("is gone");
});

Deno.test("shards and evaluate() run a trigger suite", async () => {
  using project = triggerProject();
  await using server = new ModelServer(chooser);
  for (const i of [1, 2]) {
    const shard = await project.eval("--triggers", "--shard", `${i}/2`, ...server.flags());
    project.write(`${i}.json`, shard.exits(0).stdout);
  }
  const joined = await project.run(
    "record",
    "demo",
    "1.json",
    "2.json",
    "--json",
    ...server.flags(),
  );
  assertEquals(joined.exits(0).json.triggers.truePositives, 3);
  const { record } = await evaluate({
    root: project.dir,
    skill: "demo",
    triggers: true,
    agent: { provider: "ollama", model: "m", baseUrl: `${server.url}/v1` },
  });
  assertEquals([record.suiteName, record.passRate], ["trigger-evals", 1]);
});

Deno.test("every shape of trigger file loads, wherever it lies, and is no part of the skill", async () => {
  using project = new Project();
  project.write(SKILL, skill("For notes.", "demo", "See ../../testing/demo/trigger-eval.json"));
  const dryRun = async (...args: string[]) =>
    (await project.eval("--dry-run", "--json", ...args)).exits(0).json;
  const { skillHash } = await dryRun();
  const entries = (key: string) =>
    [["yes", true], ["no", false]].map(([text, should_trigger]) => ({
      [key]: text,
      should_trigger,
    }));
  const files: [string, unknown, ...string[]][] = [
    ["testing/demo/trigger-eval.json", entries("prompt")],
    ["skills/demo/eval_set.json", { queries: entries("query") }],
    ["skills/demo/trigger-cases.json", { should_trigger: ["yes"], should_not_trigger: ["no"] }],
    ["skills/demo/mine.json", entries("query"), "--suite", "skills/demo/mine.json"],
  ];
  for (const [path, content, ...args] of files) {
    project.write(path, content);
    const { tasks } = await dryRun(...args.length > 0 ? args : ["--triggers"]);
    assertEquals(
      tasks.map(({ input, checks }: { input: string; checks: { label: string }[] }) =>
        `${input}: ${checks[0].label}`
      ),
      ["yes: loads the skill", "no: does not load the skill"],
    );
    const { record } = (await project.eval(...ECHO_SKILL, "--json", "--no-record")).json;
    assertEquals([record.skillHash, record.versionHash], [skillHash, skillHash]);
    project.remove(path);
  }
});

Deno.test("a bad trigger file, and an agent that cannot be tested so, exit 2", async () => {
  using project = triggerProject();
  (await project.eval("--triggers", ...ECHO_SKILL)).exits(2).says("cannot show a load");
  project.write(TRIGGERS, [...QUERIES, { query: "x", should_trigger: "yes" }]);
  (await project.eval("--triggers", "--dry-run")).exits(2).says("[5]", "should_trigger");
  project.write(TRIGGERS, [...QUERIES, { query: "flights", should_trigger: true }]);
  (await project.eval("--triggers", "--dry-run")).exits(2).says("both should and should not");
  project.remove(TRIGGERS);
  (await project.eval("--triggers", "--dry-run")).exits(2).says("has no trigger suite");
  project.write(SUITE, [{ prompt: "a", follow_ups: ["b"], assertions: [{ type: "json" }] }]);
  (await project.eval(...ECHO_SKILL)).exits(2).says("cannot take a follow-up");
});

Deno.test("an edit that a run could not test is told", async () => {
  using project = triggerProject();
  await using server = new ModelServer(chooser);
  const untested = async () => [
    (await project.eval(...ECHO_SKILL, "--json")).json.untested !== undefined,
    (await project.eval("--triggers", ...server.flags())).output.includes("Untested"),
  ];
  assertEquals(await untested(), [false, false]);
  project.write(SKILL, skill("For all notes."));
  assertEquals(await untested(), [true, false]);
  project.write("skills/demo/references/more.md", "More.");
  assertEquals(await untested(), [false, true]);
});

Deno.test("a case's expectations are checked if the agent can show them", async () => {
  using project = triggerProject();
  project.write("skills/rival/SKILL.md", skill("For flights.", "rival"));
  project.write("skills/demo/scripts/run.sh", "echo hi");
  const assertions = [{ type: "contains", value: "Done" }];
  const expectations = [
    { expected_skill: "demo", expected_script: "scripts/run.sh" },
    { expected_skill: "rival" },
    { expected_skill: "elsewhere", expected_script: "evals/target.py" },
    { expected_skill: null, should_trigger: false },
  ];
  const cases = ["notes", "flights", "hotels", "trains"].map((prompt) => ({ prompt, assertions }));
  const fingerprints = async (...args: string[]) =>
    (await project.eval("--json", "--no-record", ...args)).json.record.tasks
      .map(({ fingerprint }: { fingerprint: string }) => fingerprint);
  project.write(SUITE, cases);
  const plain = await fingerprints(...ECHO_SKILL);
  project.write(SUITE, cases.map((entry, i) => ({ ...entry, ...expectations[i] })));
  assertEquals(await fingerprints(...ECHO_SKILL), plain);
  (await project.eval(...ECHO_SKILL, "--dry-run")).says(
    "expected_skill, expected_script, should_trigger",
  );

  await using server = new ModelServer(chooser);
  assertNotEquals(await fingerprints(...server.flags()), plain);
  const results = async () =>
    (await project.eval(...server.flags(), "--allow-shell", "--json", "--no-record")).json.report
      .tasks
      .map(({ checks }: { checks: { label: string; passed: boolean }[] }) =>
        checks.slice(1).map(({ label, passed }) => `${label}: ${passed}`)
      );
  assertEquals(await results(), [
    ["loads the skill: true", "runs scripts/run.sh: false"],
    ["does not load the skill: true", "loads rival: true"],
    ["does not load the skill: true"],
    ["does not load the skill: true"],
  ]);
  server.handler = script(
    [["run_shell", { command: "sh .agents/skills/demo/scripts/run.sh" }]],
    "Done.",
  );
  assertEquals((await results())[0], ["loads the skill: false", "runs scripts/run.sh: true"]);
});

Deno.test("a case that loads the skill must still meet its expected output", async () => {
  using project = triggerProject();
  project.write(SUITE, [{ prompt: "notes", expected_output: "Notes.", should_trigger: true }]);
  const { checks } = (await project.eval("--dry-run", "--json")).json.tasks[0];
  assertEquals(checks.map(({ kind }: { kind: string }) => kind), ["prose", "skill"]);
});

Deno.test("checks, the judge and show see all of a conversation", async () => {
  using project = new Project();
  await using server = new ModelServer(script("Alpha.", "Beta."));
  project.suite([{
    input: "First?",
    follow_ups: ["Second?"],
    assertions: [
      { type: "regex", target: "^Alpha\\.$" },
      { type: "not_contains", target: "Alpha" },
      { type: "exact", target: "Beta." },
      { type: "semantic", target: "Both" },
    ],
  }]);
  const { checks } = (await project.eval(...server.flags(), "--json")).json.report.tasks[0];
  assertEquals(checks.map(({ passed }: { passed: boolean }) => passed), [true, false, true, true]);
  const inOrder = /First\?[^]*Alpha\.[^]*Second\?[^]*Beta\./;
  assert(inOrder.test(server.calls.at(-1)!.user));
  assert(inOrder.test((await project.run("show", "demo")).says("Follow-up").stdout));
});
