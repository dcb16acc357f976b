import { assert, assertEquals, assertMatch } from "@std/assert";
import { widthOf } from "../../src/reports/text/layout.ts";
import {
  CLI,
  ECHO_SKILL,
  HISTORY,
  ids,
  outcomeOf,
  plainRecord,
  Project,
  repoPath,
  SUITE,
} from "../support/project.ts";

async function afterRegression() {
  const project = new Project();
  (await project.eval(...ECHO_SKILL)).exits(0);
  project.skill(ids(3));
  (await project.eval(...ECHO_SKILL, "--confirm", "never")).exits(1);
  return project;
}

Deno.test("--history prints a table that fits, and warns once of bad lines", async () => {
  using project = new Project();
  const wide = plainRecord(0.2, {
    suiteName: "日本語のとても長いスイートの名前です",
    version: "一番目のバージョン",
  });
  project.seed(plainRecord(0.5), "junk", plainRecord(0.9), plainRecord(0.7), 4, wide);
  project.env.COLUMNS = "72";
  const { stdout, stderr } = (await project.eval("--history")).exits(0);
  assertMatch(stdout, /^2 +2026-01-01 00:00 +1\.0\.0 +main +90\.0% ████░ +\+40\.0 +best$/m);
  assert(stdout.split("\n").every((line) => widthOf(line) <= 72), stdout);
  assertMatch(stderr, /^warning: .*2 malformed lines: 2, 5\..*\n$/);

  const { runs } = (await project.eval(
    "--history",
    "--suite",
    SUITE,
    "--limit",
    "1",
    "--json",
  )).exits(0).json;
  assertEquals([runs.length, runs[0].iteration, runs[0].change.toFixed(1)], [1, 3, "-0.2"]);
});

Deno.test("eval says when the history has its suite under a slightly different name", async () => {
  using project = new Project();
  project.seed(plainRecord(1, { suiteName: "Main " }));
  (await project.eval(...ECHO_SKILL)).exits(0).says('Runs of the suite "Main " are not compared');
});

Deno.test("status, show and diff tell what happened", async () => {
  using project = await afterRegression();
  assertMatch(
    (await project.run("status")).exits(0).stdout,
    /demo +main +2 +75\.0% +100\.0% +regression +too-few/,
  );
  assertEquals(
    (await project.run("status", "demo", "--json")).json.statuses[0].best,
    { iteration: 1, passRate: 1 },
  );

  const shown = (await project.run("show", "demo", "--task", "t3")).exits(0)
    .says('✗ contains "[t3]"', "│ [t2]");
  assert(!shown.stdout.includes("✓"));
  for (const run of ["1", "best", project.history()[0].runId]) {
    assertEquals(
      (await project.run("show", "demo", run, "--json")).json.tasks[3].trials[0]
        .passed,
      true,
    );
  }
  (await project.run("show", "demo", "7")).exits(2).says("from 1 to 2");

  (await project.run("diff", "demo")).exits(0).says("\n-[t3]\n");
  assertEquals((await project.run("diff", "demo", "2", "1", "--json")).json.fixed, ["t3"]);
});

Deno.test("show and diff do what they can in a fresh clone", async () => {
  using project = await afterRegression();
  project.remove(".agenthood/evals/runs");
  project.remove(".agenthood/evals/snapshots");
  (await project.run("show", "demo")).exits(0).says("t3: passed 0 of 1", "answers are not here");
  (await project.run("diff", "demo")).exits(0).says("t3", "no snapshot");
});

Deno.test("clear deletes the history only with consent", async () => {
  using project = await afterRegression();
  (await project.run("clear", "demo")).exits(2).says("--yes");
  assertEquals(project.history().length, 2);
  (await project.run("clear", "demo", "--yes")).exits(0).says("2 runs");
  assertEquals([project.history(), project.files(".agenthood/evals/runs/demo")], [[], []]);
});

Deno.test("init writes a suite that runs, and overwrites nothing", async () => {
  using project = new Project();
  project.remove(SUITE);
  assert((await project.run("init", "demo", "--json")).exits(0).json.written.includes(SUITE));
  (await project.eval(...ECHO_SKILL)).exits(0).says("100.0%");
  project.write(SUITE, "mine");
  assertEquals((await project.run("init", "demo", "--json")).exits(0).json.written, []);
  assertEquals(project.read(SUITE), "mine");
});

Deno.test("the histories of two git branches merge into one, in order", async () => {
  using project = new Project(10);
  (await project.run("init", "demo")).exits(0);
  const agent = ["--command", `cat "${project.path("passing")}"`];
  const runOn = async (branch: string, passing: number) => {
    await project.git("checkout", "-q", branch);
    project.write("passing", ids(passing).map((id) => `[${id}]`).join());
    (await project.eval(...agent)).exits(0);
    await project.commit();
  };
  project.write(".gitignore", "passing\n");
  await project.commit();
  await runOn("main", 5);
  await project.git("branch", "side");
  await runOn("main", 6);
  await runOn("side", 9);
  await runOn("main", 7);
  await project.git("merge", "-q", "side");

  const merged = (await project.eval("--history", "--json")).exits(0);
  assertEquals([
    merged.json.runs.map(({ passRate }: { passRate: number }) => passRate),
    merged.stderr,
  ], [[0.5, 0.6, 0.9, 0.7], ""]);
  (await project.eval(...agent)).exits(1).says("below iteration 3 (90.0%)");
});

Deno.test("what format 1 stored still opens, and still identifies the same tasks and skill", async () => {
  using project = new Project(0);
  (await outcomeOf(
    project.spawn(["cp", "-R", `${repoPath("tests/fixtures/format-1")}/.`, "."]),
  )).exits(0);
  const { json, stderr } = (await outcomeOf(
    project.spawn([...CLI, "eval", "demo", ...ECHO_SKILL, "--json"]),
  )).exits(1);
  assertEquals([
    json.gate.basis,
    json.gate.broken,
    json.comparison.overall,
    json.iteration,
  ], ["edit", ["b"], "flag", 3]);
  const [first] = project.history();
  const fingerprints = (line: typeof first) =>
    line.tasks.map(({ fingerprint }: { fingerprint: string }) => fingerprint);
  assertEquals(fingerprints(json.record), fingerprints(first));
  assert(!stderr.includes(HISTORY));
});

Deno.test("no command changes a history through another skill of the same name", async () => {
  using project = new Project();
  (await project.eval(...ECHO_SKILL, "--junit", "junit.xml")).exits(0);
  project.write("shard.json", (await project.eval(...ECHO_SKILL, "--shard", "1/1")).stdout);
  project.write("other/demo/SKILL.md", "another skill");
  const records = [["record", "junit.xml"], ["record", "shard.json"]];
  for (const [name, ...more] of [["accept"], ["clear", "--yes"], ...records]) {
    (await project.run(name, "other/demo", ...more)).exits(2).says("belongs to skills/demo");
  }
  assertEquals(project.history().length, 1);
  (await project.run("clear", "skills/demo", "--yes")).exits(0).says("Deleted");
});

Deno.test("diff does not call the tasks that --only left out removed", async () => {
  using project = new Project();
  for (const flags of [[], ["--only", "t0"]]) {
    (await project.eval(...ECHO_SKILL, ...flags)).exits(0);
  }
  (await project.run("diff", "demo")).exits(0).says("on only 1 task", "none flipped");
});

Deno.test("a whole project of 0.1.0 opens: accepts, answers, old versions and the baseline", async () => {
  using project = new Project(0);
  (await project.shell(`cp -R ${repoPath("tests/fixtures/format-1-full")}/. .`)).exits(0);
  (await project.run("trust")).exits(0);
  const stored = project.read(HISTORY);
  const run = () => project.eval("--allow-commands", "--json");
  (await project.run("show", "demo", "1")).exits(0).says("│ [a] [b] [c] [d]", "it is");
  (await project.run("diff", "demo", "1", "2")).exits(0).says("-[a] [b] [c] [d]");

  const same = (await run()).exits(0).json;
  assertEquals(
    [same.gate.verdict, same.gate.extraTrials, same.comparison.overall, same.iteration],
    ["pass", 0, "pass", 4],
  );
  const [before, now] = project.history().slice(-2);
  assertEquals([now.skillHash, now.tasks], [before.skillHash, before.tasks]);

  project.write(HISTORY, stored);
  project.skill(["a", "b"]);
  const { gate } = (await run()).exits(1).json;
  assertEquals([gate.basis, gate.broken, gate.evidence[0].old.passes > 0], ["edit", ["c"], true]);
  assert(project.read(HISTORY).startsWith(stored));
});
