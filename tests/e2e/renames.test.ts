import { assertEquals } from "@std/assert";
import { ECHO_SKILL, HISTORY, ids, plainRecord, Project, SUITE, task } from "../support/project.ts";

const move = (project: Project, from: string, to: string) =>
  Deno.renameSync(project.path(from), project.path(to));
const evaluate = (project: Project, name: string, ...args: string[]) =>
  project.run("eval", name, ...ECHO_SKILL, ...args);
const statusOf = async (project: Project) =>
  (await project.run("status", "--json")).json.statuses
    .map((status: Record<string, string>) => `${status.member} ${status.suiteName}`);

Deno.test("a renamed skill is held to its history, which every command sees as one", async () => {
  using project = new Project();
  (await evaluate(project, "demo")).exits(0);
  const before = project.read(HISTORY);
  project.skill([]);
  move(project, "skills/demo", "skills/next");
  (await evaluate(project, "next")).exits(1).says("takes over the history of demo");
  assertEquals((await evaluate(project, "next", "--json")).exits(1).json.iteration, 3);
  assertEquals(project.read(HISTORY), before);
  assertEquals(await statusOf(project), ["next main"]);
  (await project.run("eval", "next", "--history")).exits(0).says("100.0%");
  (await project.run("show", "next", "1")).exits(0).says("[t0]");
  (await project.run("diff", "next", "1", "2")).exits(0).says("-[t0]");
  (await project.run("accept", "next")).exits(0).says("iteration 3");
  (await evaluate(project, "next")).exits(0);
  (await project.run("clear", "next", "--yes")).exits(0).says("4 runs");
  assertEquals(project.files(".agenthood/evals/history"), []);
});

Deno.test("a skill that gets an old name back keeps the runs in between", async () => {
  using project = new Project();
  project.skill(ids(1));
  (await evaluate(project, "demo")).exits(0);
  let name = "demo";
  for (const [i, next] of ["b", "c", "demo", "b"].entries()) {
    move(project, `skills/${name}`, `skills/${name = next}`);
    project.write(`skills/${name}/SKILL.md`, next === "c" ? "[t0][t1][t2][t3]" : "[t0]");
    const { json } = (await evaluate(project, name, "--json")).exits(i < 2 ? 0 : 1);
    assertEquals(json.iteration, i + 2);
    assertEquals(await statusOf(project), [`${name} main`]);
  }
  (await project.run("clear", "b", "--yes")).exits(0).says("5 runs");
  assertEquals(project.files(".agenthood/evals/history"), []);
});

Deno.test("a copy, and a skill with other tasks, are first runs", async () => {
  using project = new Project();
  (await evaluate(project, "demo")).exits(0);
  move(project, "skills/demo", "skills/next");
  project.write("skills/other/SKILL.md", "nothing");
  project.write("skills/other/evals/evals.json", { name: "main", metrics: [], tasks: [task("x")] });
  (await evaluate(project, "other")).exits(0).says("FIRST RUN");
  (await evaluate(project, "next")).exits(0).says("takes over");
  project.write("skills/copy/SKILL.md", "nothing");
  project.write("skills/copy/evals/evals.json", project.read("skills/next/evals/evals.json"));
  (await evaluate(project, "copy")).exits(0).says("FIRST RUN");
});

Deno.test("a new skill under an old name stays out of the renamed one's history", async () => {
  using project = new Project();
  (await evaluate(project, "demo")).exits(0);
  move(project, "skills/demo", "skills/next");
  (await evaluate(project, "next")).exits(0);
  project.skill(["x"]);
  project.suite([task("x")]);
  (await evaluate(project, "demo")).exits(0);
  assertEquals((await evaluate(project, "next", "--json")).exits(0).json.iteration, 3);
  (await project.run("clear", "next", "--yes")).exits(0);
  assertEquals(project.files(".agenthood/evals/history"), [HISTORY]);
});

for (const hasPath of [true, false]) {
  Deno.test(`a moved suite finds its history, ${hasPath ? "with" : "without"} suitePath`, async () => {
    using project = new Project();
    const evals = ids(4).map((id) => ({ id, prompt: id, assertions: task(id).assertions }));
    const other = "evals/benchmarks/demo.json";
    project.write(SUITE, { evals });
    (await evaluate(project, "demo")).exits(0);
    if (!hasPath) project.seed({ ...project.history()[0], suitePath: undefined });
    project.skill([]);
    project.write("smoke.json", { evals });
    (await evaluate(project, "demo", "--suite", "smoke.json")).exits(0).says("FIRST RUN");
    project.write(other, "");
    move(project, SUITE, other);
    (await evaluate(project, "demo")).exits(1).says('history of demo on "evals"');
    (await evaluate(project, "demo")).exits(1);
    assertEquals(await statusOf(project), ["demo smoke", "demo demo"]);
    move(project, other, SUITE);
    assertEquals((await evaluate(project, "demo", "--json")).exits(1).json.iteration, 4);
    assertEquals(await statusOf(project), ["demo smoke", "demo evals"]);
  });
}

Deno.test("the baseline follows a rename of the skill and its suite", async () => {
  using project = new Project();
  (await evaluate(project, "demo", "--update-baseline")).exits(0);
  project.skill([]);
  project.suite(ids(4).map((id) => task(id)), { name: "other" });
  move(project, "skills/demo", "skills/next");
  for (let again = 0; again < 2; again++) {
    const { json } = (await evaluate(project, "next", "--json")).exits(1);
    assertEquals(json.comparison.overall, "flag");
  }
});

Deno.test("a history with no readable line is refused, until it is cleared", async () => {
  using project = new Project();
  project.seed(
    ...[
      { versionHash: 1 },
      { suitePath: 1 },
      { reruns: [{ version: "a", tasks: [{}] }] },
      { continues: { member: "../x", suiteName: "main" } },
      { supersedes: [1] },
      { confirmed: { tasks: [], below: 1 } },
      { tasks: [{ id: "a", fingerprint: "a", passes: 0, trials: 1, timeouts: -1 }] },
    ].map((fault) => plainRecord(1, fault)),
  );
  project.write("junit.xml", '<testsuite name="main"><testcase name="a"/></testsuite>');
  (await evaluate(project, "demo")).exits(2).says("demo.jsonl", "skilltrack clear demo");
  (await project.run("record", "demo", "junit.xml")).exits(2).says("no line can be read");
  (await project.run("clear", "demo", "--yes")).exits(0);
  (await evaluate(project, "demo")).exits(0);
});

Deno.test("shards of a renamed skill are held to its history", async () => {
  using project = new Project();
  (await evaluate(project, "demo")).exits(0);
  project.skill([]);
  move(project, "skills/demo", "skills/next");
  for (const i of [1, 2]) {
    project.write(`${i}.json`, (await evaluate(project, "next", "--shard", `${i}/2`)).stdout);
  }
  (await project.run("record", "next", "1.json", "2.json")).exits(1).says("takes over");
  assertEquals(await statusOf(project), ["next main"]);
});

for (const state of ["untracked", "staged", "committed"]) {
  Deno.test(`a rename that is ${state} keeps its history, though no task is the same`, async () => {
    using project = new Project();
    (await evaluate(project, "demo")).exits(0);
    await project.commit();
    project.skill(ids(2));
    project.suite(ids(4).map((id) => task(id, { input: `Do ${id}.` })));
    move(project, "skills/demo", "skills/next");
    if (state === "staged") await project.git("add", "-A");
    if (state === "committed") await project.commit();
    (await evaluate(project, "next")).says("takes over the history of demo").exits(1);
    assertEquals(await statusOf(project), ["next main"]);
  });
}

Deno.test("with no shared task and no rename in git, a skill is a first run", async () => {
  using project = new Project();
  (await evaluate(project, "demo")).exits(0);
  await project.commit();
  project.remove("skills/demo");
  await project.commit();
  project.write("skills/next/SKILL.md", "Another skill.");
  const tasks = ids(4, 4).map((id) => task(id));
  project.write("skills/next/evals/evals.json", { name: "main", metrics: [], tasks });
  await project.commit();
  (await evaluate(project, "next")).exits(0).says("FIRST RUN");
});

Deno.test("a suite's history is taken over once it is gone, and not while it is unreadable", async () => {
  using project = new Project();
  const named = (name: string) => ({ name, metrics: [], tasks: ids(4).map((id) => task(id)) });
  project.write("old.json", named("old"));
  (await evaluate(project, "demo", "--suite", "old.json")).exits(0);
  const table: [edit: () => void, isTakenOver: boolean][] = [
    [() => {}, false],
    [() => project.write("old.json", '{"name": "old", "tasks": ['), false],
    [() => project.write("old.json", { ...named("old"), tasks: 1 }), false],
    [() => project.write("old.json", named("another")), true],
    [() => project.remove("old.json"), true],
  ];
  for (const [edit, isTakenOver] of table) {
    edit();
    const { json } = (await evaluate(project, "demo", "--no-record", "--json")).exits(0);
    assertEquals(json.gate.verdict, isTakenOver ? "pass" : "first-run", String(edit));
  }
});
