import { assert, assertEquals, assertMatch } from "@std/assert";
import { ECHO_SKILL, HISTORY, ids, plainRecord, Project, SKILL, task } from "../support/project.ts";
import { failure, ModelServer } from "../support/server.ts";

const SNAPSHOTS = ".agenthood/evals/snapshots";

/** A project whose first run passed everything. */
async function afterGoodRun(tasks = 4, agent = ECHO_SKILL) {
  const project = new Project(tasks);
  (await project.eval(...agent)).exits(0);
  return project;
}

Deno.test("the gate pins a regression on the edit, and a retry stays red for free", async () => {
  using project = await afterGoodRun();
  project.skill(ids(3));
  const { stdout } = (await project.eval(...ECHO_SKILL)).exits(1)
    .says("The edit", "skilltrack accept demo");
  assertMatch(stdout, /t3: old version (\d+) of \1, this version 0 of \d+\./);
  const { gate, record } = (await project.eval(...ECHO_SKILL, "--json")).exits(1).json;
  assertEquals([gate.verdict, gate.broken, gate.extraTrials, record.passRate], [
    "regression",
    ["t3"],
    0,
    0.75,
  ]);
});

Deno.test("the gate dismisses a flaky task as noise, and the baseline sees its extra trials", async () => {
  await using server = new ModelServer();
  using project = await afterGoodRun(8, [...server.flags(), "--update-baseline"]);
  const flaky = new Set(["t0"]);
  server.handler = ({ user }) => flaky.delete(user) ? "oops" : undefined;
  const { gate, record, regression } =
    (await project.eval(...server.flags(), "--json")).exits(0).json;
  assertEquals([
    gate.verdict,
    gate.flaky,
    gate.extraTrials,
    record.passRate,
    regression.isRegression,
  ], ["noise", ["t0"], 1, 0.875, true]);
  flaky.add("t0");
  (await project.eval(...server.flags(), "--confirm", "never")).exits(1).says("rule decided alone");
});

Deno.test("a flake in a small suite does not fail the baseline either", async () => {
  await using server = new ModelServer();
  using project = await afterGoodRun(4, [...server.flags(), "--update-baseline"]);
  const flaky = new Set(["t0"]);
  server.handler = ({ user }) => flaky.delete(user) ? "oops" : undefined;
  const { gate, comparison } = (await project.eval(...server.flags(), "--json")).exits(0).json;
  assertEquals([gate.extraTrials, comparison.unchanged[0].current], [7, 0.9688]);
});

Deno.test("a run dated in the future does not hide later ones from accept", async () => {
  using project = new Project();
  project.seed(plainRecord(1, { timestamp: "2999-01-01T00:00:00Z" }));
  project.skill(ids(3));
  (await project.eval(...ECHO_SKILL)).exits(1).says("dated 2999");
  (await project.run("accept", "demo")).exits(0).says("75.0%");
  (await project.eval(...ECHO_SKILL)).exits(0);
});

Deno.test("the gate blames a changed agent when the skill is the same", async () => {
  using project = await afterGoodRun();
  (await project.eval("--command", 'grep -v t3 "$SKILLTRACK_SKILL"')).exits(1)
    .says("t3: this version 0 of 16", "the agent changed");
});

Deno.test("the gate catches slow decay against the best run", async () => {
  using project = await afterGoodRun(20);
  for (const [passing, code] of [[19, 0], [18, 0], [17, 1]]) {
    project.skill(ids(passing));
    const { gate } = (await project.eval(...ECHO_SKILL, "--json")).exits(code).json;
    assertEquals(code === 1 ? gate.broken : gate.worse, ids(20 - passing, passing));
    assertEquals(gate.extraTrials > 0, code === 1);
  }
});

Deno.test("--confirm always catches one task of twenty", async () => {
  using project = await afterGoodRun(20);
  project.skill(ids(19));
  for (const _try of [1, 2]) {
    (await project.eval(...ECHO_SKILL, "--confirm", "always")).exits(1);
  }
});

Deno.test("the gate sees failing tasks lose the rest of their checks", async () => {
  using project = new Project();
  const nine = (id: string) => ({
    id,
    input: id,
    assertions: ids(9).flatMap((id) => task(id).assertions),
  });
  project.suite([nine("a"), nine("b")]);
  project.skill(ids(8));
  (await project.eval(...ECHO_SKILL)).exits(0);
  project.skill([]);
  (await project.eval(...ECHO_SKILL)).exits(1).says(
    "level with iteration 1 (0.0%). The edit broke a, b",
    'a (contains "[t0]"',
  );
});

Deno.test("the gate sees one of four tasks break while six are added, every time", async () => {
  using project = await afterGoodRun();
  project.suite(ids(10).map((id) => task(id)));
  project.skill(ids(9, 1));
  for (const _try of [1, 2]) {
    (await project.eval(...ECHO_SKILL)).exits(1).says("on the 4 tasks they share");
  }
});

Deno.test("adding hard tasks, or removing or reordering tasks, is no regression", async () => {
  using project = await afterGoodRun();
  for (const tasks of [ids(12), ids(12).reverse(), ids(9, 3), ids(2)]) {
    project.suite(tasks.map((id) => task(id, { id: undefined })));
    assertEquals((await project.eval(...ECHO_SKILL, "--json")).exits(0).json.gate.extraTrials, 0);
  }
});

Deno.test("with no snapshot the gate uses the recorded commit, and with neither, the rule", async () => {
  for (const inGit of [true, false]) {
    using project = new Project();
    if (inGit) await project.commit();
    (await project.eval(...ECHO_SKILL)).exits(0);
    project.remove(inGit ? ".git/skilltrack" : SNAPSHOTS);
    project.skill(ids(3));
    const { gate } = (await project.eval(...ECHO_SKILL, "--json")).exits(1).json;
    assertEquals(gate.basis, inGit ? "edit" : "old-version-missing");
  }
});

Deno.test("the gate never runs a damaged snapshot", async () => {
  using project = await afterGoodRun();
  const [path] = project.files(`${SNAPSHOTS}/local/files`);
  project.write(path, project.read(path).replace("[t3]", "[tx]"));
  project.skill(ids(3));
  const { basis, evidence } = (await project.eval(...ECHO_SKILL, "--json")).exits(1).json.gate;
  assertEquals([basis, evidence[0].old.trials], ["old-version-missing", 0]);
});

Deno.test("the gate does not test one version twice with a command that reads the work tree", async () => {
  const agent = ["--command", `cat ${SKILL}`];
  using project = await afterGoodRun(4, agent);
  project.skill(ids(3));
  (await project.eval(...agent)).exits(1).says("--command-reads-skill");
  (await project.eval(...agent, "--against", "none")).exits(2).says("one version twice");
});

Deno.test("a check that is cut short exits 3, and a regression proven despite errors exits 1", async () => {
  await using server = new ModelServer();
  using project = await afterGoodRun(4, server.flags());
  project.skill(ids(3));
  server.calls = [];
  (await project.eval(...server.flags(), "--max-calls", "9")).exits(3).says("cut short");
  assertEquals(server.calls.length, 9);
  server.handler = ({ user }) => user === "t0" ? failure(400, "too long") : undefined;
  (await project.eval(...server.flags())).exits(1).says("at best 25.0 points below");
});

Deno.test("accept lowers the bar, and rewrites no line", async () => {
  using project = await afterGoodRun();
  project.skill(ids(3));
  (await project.eval(...ECHO_SKILL)).exits(1);
  const before = project.read(HISTORY);
  (await project.run("accept", "demo")).exits(0).says("75.0%");
  assert(project.read(HISTORY).startsWith(before));
  assertEquals((await project.eval(...ECHO_SKILL, "--json")).exits(0).json.iteration, 3);
  project.skill(ids(2));
  (await project.eval(...ECHO_SKILL)).exits(1).says("below iteration 3");
});

Deno.test("a regression in a narrowed run is not held against the whole suite", async () => {
  const agent = ["--command", 'cat "$SKILLTRACK_SKILL"; echo $$'];
  using project = await afterGoodRun(20, agent);
  await project.commit();
  project.skill(ids(19));
  (await project.eval(...agent, "--only", "t19", "--against", "main")).exits(1);
  (await project.eval(...agent)).exits(0);
});

Deno.test("--against none shows what the skill adds, and records only the skill's run", async () => {
  using project = new Project(2);
  await using server = new ModelServer(({ system }) => `${system} [t1]`);
  const { stdout } = (await project.eval(...server.flags(), "--against", "none")).exits(0).says(
    "passed once without the skill",
    't1: contains "[t1]"',
    "The gain over no skill is confirmed.",
  );
  assert(/t0 +pass +fail\n.*\nPass rate +100\.0% +50\.0%\nTokens +20 +20/.test(stdout), stdout);
  assertEquals(project.history().map(({ passRate }) => passRate), [1]);
  (await project.eval(...server.flags(), "--against", "none", "--repeat", "2")).says(
    "test nothing",
  );
});

Deno.test("--against a git ref needs no history, and leaves the work tree alone", async () => {
  using project = new Project();
  await project.commit();
  project.skill(ids(4), "Harmless.");
  (await project.eval(...ECHO_SKILL, "--against", "main", "--no-record")).exits(
    0,
  ).says("level with main");
  project.skill(ids(3));
  (await project.eval(...ECHO_SKILL, "--against", "main", "--no-record")).exits(
    1,
  ).says("t3: old version", "below main");
  (await project.eval(...ECHO_SKILL, "--against", "gone")).exits(2).says('git ref "gone"');
  assertEquals(await project.git("status", "--porcelain"), `M ${SKILL}`);
});

Deno.test("a baseline's extra trials that are cut short give no verdict, and can be resumed", async () => {
  await using server = new ModelServer();
  using project = await afterGoodRun(4, [...server.flags(), "--update-baseline"]);
  const flaky = new Set(["t0"]);
  server.handler = ({ user }) => flaky.delete(user) ? "oops" : undefined;
  (await project.eval(...server.flags(), "--max-calls", "5")).exits(3).says("Raise --max-calls");
  assertEquals(project.history()[1].verdict, "inconclusive");
  (await project.eval(...server.flags(), "--resume")).exits(0).says("noise");
});

Deno.test("an old version that cannot run is named as the cause, with a way out", async () => {
  using project = await afterGoodRun();
  project.skill(ids(2));
  project.write("skills/demo/extra.md", "new");
  const agent = ["--command", 'cat "$SKILLTRACK_SKILL" "$(dirname "$SKILLTRACK_SKILL")/extra.md"'];
  (await project.eval(...agent)).exits(3).says("on the old version", "extra.md", "--confirm never");
  (await project.eval(...agent, "--resume", "--confirm", "never")).exits(1);
});
