import { assertEquals } from "@std/assert";
import { ECHO_SKILL, HISTORY, ids, Project, SUITE, task } from "../support/project.ts";

const expectations = (...passes: boolean[]) =>
  passes.map((passed, i) => ({ text: `e${i}`, passed, evidence: "seen" }));
const junit = (cases: string) =>
  `<?xml version="1.0"?><testsuites><testsuite name="unit" tests="99">${cases}</testsuite></testsuites>`;

function record(project: Project, content: unknown, ...args: string[]) {
  project.write("results", content);
  return project.run("record", "demo", "results", "--json", ...args);
}

Deno.test("record takes skill-creator's with-skill runs, counting repeats itself", async () => {
  using project = new Project();
  const run = (
    eval_id: number,
    configuration: string,
    ...passes: boolean[]
  ) => ({ eval_id, configuration, expectations: expectations(...passes) });
  const runs = [
    run(1, "with_skill", true, true),
    run(1, "with_skill", true, false),
    run(2, "with_skill", true),
    run(2, "without_skill", false),
  ];
  const { json } = (await record(project, {
    metadata: { skill_name: "named", runs_per_configuration: 3 },
    runs,
  })).exits(0).says("rule decides alone");
  assertEquals([
    json.record.suiteName,
    json.record.passRate,
    json.record.taskCount,
    json.record.aggregate,
  ], ["named", 0.75, 2, { assertions: 0.875 }]);
});

Deno.test("record joins grading files, and does not take a run without the skill for one with it", async () => {
  using project = new Project();
  const paths = [
    "eval-1/with_skill",
    "eval-2/with_skill",
    "eval-1/without_skill",
  ].map((folder) => `${folder}/grading.json`);
  paths.forEach((path, i) => project.write(path, { expectations: expectations(true, i === 0) }));
  (await project.run("record", "demo", paths[2])).exits(2).says("without the current skill");
  const { json } = (await project.run(
    "record",
    "demo",
    ...paths,
    "--suite-name",
    "mine",
    "--json",
  )).exits(0);
  assertEquals([
    json.record.suiteName,
    json.record.passRate,
    json.record.taskCount,
  ], ["mine", 0.5, 2]);
});

Deno.test("record asks which of promptfoo's prompts, and tells its errors from its failures", async () => {
  using project = new Project();
  const row = (promptIdx: number, q: string, more: object) => ({
    promptIdx,
    provider: { id: "p" },
    prompt: { label: `label${promptIdx}` },
    vars: { q },
    ...more,
  });
  const failed = {
    success: false,
    error: "Expected x",
    failureReason: 1,
    gradingResult: { pass: false, reason: "Expected x" },
  };
  const rows = [
    row(0, "a", { success: true }),
    row(0, "b", failed),
    row(1, "a", { success: true }),
    row(1, "b", { success: false, error: "429", failureReason: 2 }),
  ];
  const file = { config: { description: "mine" }, results: { version: 3, results: rows } };
  (await record(project, file)).exits(2).says("--select", "label0", "label1");
  assertEquals((await record(project, file, "--select", "1")).exits(0).json.record.passRate, 0.5);
  assertEquals(
    (await record(project, file, "--select", "label1")).exits(3).json.record
      .errorCount,
    1,
  );
});

Deno.test("record compares JUnit runs by the rule, and adds a file only once", async () => {
  using project = new Project();
  const good = junit(
    '<testcase name="a"/><testsuite><testcase name="b"/></testsuite><testcase name="c"><skipped/></testcase>',
  );
  const bad = junit(
    '<testcase name="a"><failure message="no"/></testcase><testsuite><testcase name="b"/></testsuite>',
  );
  assertEquals(
    (await record(project, good)).exits(0).says("1 skipped test").json.record
      .taskCount,
    2,
  );
  for (const text of [bad, `\ufeff${bad}\r\n`]) {
    assertEquals((await record(project, text)).exits(1).json.gate.broken, ["a"]);
  }
  assertEquals(
    project.history().map(({ suiteName, passRate }) => [suiteName, passRate]),
    [["unit", 1], ["unit", 0.5]],
  );
  (await project.run("show", "demo")).exits(0).says("✗ a");
  // The same results, written anew after others, are a new run.
  (await record(project, good)).exits(0);
  assertEquals((await record(project, bad)).exits(1).json.iteration, 4);
  (await record(project, junit('<testcase name="a"/><error message="set-up"/>'))).exits(3);
});

Deno.test("record takes the benchmark that eval writes", async () => {
  using project = new Project();
  project.skill(ids(3));
  (await project.eval(...ECHO_SKILL, "--no-record", "--benchmark", "b.json"))
    .exits(0);
  (await project.run("record", "demo", "b.json", "--convergence")).exits(0)
    .says("75.0%", "Converged: no | runs: 1");
});

Deno.test("record refuses what it cannot read, and lists what it can", async () => {
  using project = new Project();
  for (const content of [{ other: 1 }, "a,b\n1,2", "<html/>", ""]) {
    (await record(project, content)).exits(2).says("promptfoo", "JUnit");
  }
  (await record(project, "<testsuite><testcase>")).exits(2).says("results: not valid XML");
  (await record(project, junit("<testcase><skipped/></testcase>"))).exits(2)
    .says("every test was skipped");
  assertEquals(project.history(), []);
});

async function shardsOf(project: Project, count: number, prefix = "shard") {
  return await Promise.all(Array.from({ length: count }, async (_, i) => {
    project.write(
      `${prefix}${i}.json`,
      (await project.eval(...ECHO_SKILL, "--shard", `${i + 1}/${count}`, "--json")).exits(0).stdout,
    );
    return `${prefix}${i}.json`;
  }));
}

Deno.test("four shards joined give the same record as one run", async () => {
  using project = new Project(10);
  project.skill(ids(7));
  await project.commit();
  const shards = await shardsOf(project, 4);
  assertEquals(project.history(), []);
  for (const order of [shards.toReversed(), shards]) {
    (await project.run("record", "demo", ...order)).exits(0);
  }
  const [joined, ...others] = project.history();
  assertEquals([others, project.files(".git/skilltrack/versions").length], [[], 1]);

  project.remove(HISTORY);
  (await project.eval(...ECHO_SKILL)).exits(0);
  const { runId, timestamp, durationMs } = joined;
  assertEquals(joined, { ...project.history()[0], runId, timestamp, durationMs });
});

Deno.test("record refuses a missing, repeated or mismatched shard, and given an agent runs the gate", async () => {
  using project = new Project();
  const old = await shardsOf(project, 5, "old");
  (await project.run("record", "demo", ...old)).exits(0);
  project.skill(ids(3));
  const shards = await shardsOf(project, 5);
  const join = (...args: string[]) => project.run("record", "demo", ...args);
  (await join(...shards.slice(1))).exits(2).says("Shard 1 of 5 is missing");
  (await join(...shards, shards[2])).exits(2).says("Shard 3 is repeated");
  (await join(old[0], ...shards.slice(1))).exits(2).says("differ in their skill");
  (await join(...shards, "--command", "cat")).exits(2).says("The agent here is not");
  (await join(...shards, "--no-record")).exits(1).says("rule decided alone");
  (await join(...shards, ...ECHO_SKILL, "--max-calls", "1")).exits(3);
  (await join(...shards, ...ECHO_SKILL)).exits(1).says("t3: old version");
});

Deno.test("record writes no report over the shards' suite or its baseline", async () => {
  using project = new Project();
  project.suite([task("t0")], { baseline: "bar.json" });
  (await project.eval(...ECHO_SKILL, "--update-baseline")).exits(0);
  const shards = await shardsOf(project, 1);
  for (const path of [SUITE, "bar.json"]) {
    const before = project.read(path);
    (await project.run("record", "demo", ...shards, "--junit", path)).exits(2).says("overwrite");
    assertEquals(project.read(path), before);
  }
});

Deno.test("shards that are recorded again keep their verdict, until it is accepted", async () => {
  using project = new Project();
  const checks = ["t0", "t1", "never"].map((id) => task(id).assertions[0]);
  project.suite([task("t0", { assertions: checks }), task("t3")]);
  (await project.eval(...ECHO_SKILL)).exits(0);
  // Only extra trials can show this one: no task that passed now fails.
  project.skill(["t3"]);
  const join = ["record", "demo", ...await shardsOf(project, 2), ...ECHO_SKILL];
  (await project.run(...join)).exits(1);
  (await project.run(...join)).exits(1).says("already confirmed");
  (await project.run("accept", "demo")).exits(0);
  (await project.run(...join)).exits(0).says("was accepted");
  assertEquals(project.history().filter(({ accepts }) => !accepts).length, 2);
});

Deno.test("shards meet their suite's baseline in a job that cannot run their agent", async () => {
  using project = new Project();
  project.suite(ids(4).map((id) => task(id)), { baseline: "bar.json" });
  (await project.eval(...ECHO_SKILL, "--update-baseline", "--no-record")).exits(0);
  project.skill(ids(1));
  const shards = await shardsOf(project, 2);
  project.write(".agenthood/config.json", { eval: { command: "another" } });
  (await project.run("record", "demo", ...shards, "--trust-config")).exits(1).says(
    "against the baseline",
  );
});

Deno.test("shards can be written inside the skill's folder", async () => {
  using project = new Project();
  (await project.shell(`cd skills/demo
    for i in 1 2; do "$@" eval . --command cat --shard $i/2 > shard-$i.json; done
    "$@" record . shard-1.json shard-2.json`)).exits(0).says("FIRST RUN");
});

Deno.test("record writes nothing over the skill's files or its suite", async () => {
  using project = new Project();
  project.write("skills/demo/guide.md", "mine");
  const results = junit('<testcase name="a"/>');
  for (const path of [SUITE, "skills/demo/guide.md"]) {
    const before = project.read(path);
    for (const flags of [["--markdown"], ["--update-baseline", "--baseline"]]) {
      (await record(project, results, ...flags, path)).exits(2).says("would overwrite");
    }
    assertEquals(project.read(path), before);
  }
});

Deno.test("shards that were cleared as noise stay cleared against the baseline", async () => {
  using project = new Project();
  const agent = ["--command", 'rm flake-$(cat) 2> /dev/null || cat "$SKILLTRACK_SKILL"'];
  (await project.eval(...agent, "--update-baseline")).exits(0);
  project.write("flake-t0", "");
  project.write("shard.json", (await project.eval(...agent, "--shard", "1/1")).exits(0).stdout);
  for (const said of ["7 extra trials", "already recorded"]) {
    (await project.run("record", "demo", "shard.json", ...agent)).exits(0).says("noise", said);
  }
});

Deno.test("results recorded again offer accept only if they are the latest, and can be the baseline", async () => {
  using project = new Project();
  for (const failures of [0, 1, 3]) {
    const cases = ids(4).map((id, i) =>
      `<testcase name="${id}">${i < failures ? "<failure/>" : ""}</testcase>`
    );
    project.write(`${failures}.xml`, junit(cases.join("")));
  }
  const add = (...args: string[]) => project.run("record", "demo", ...args);
  for (const file of ["0.xml", "1.xml", "3.xml"]) await add(file);
  assertEquals((await add("1.xml")).exits(1).output.includes("skilltrack accept"), false);
  (await add("3.xml")).exits(1).says("skilltrack accept");

  (await project.run("accept", "demo")).exits(0);
  (await add("3.xml", "--update-baseline")).exits(0);
  assertEquals((await add("3.xml", "--json")).exits(0).json.comparison.overall, "pass");
});
