// Projects frozen as they were written. If a test here fails, mend the code and never the fixture.
import { assert, assertEquals } from "@std/assert";
import { createHash } from "node:crypto";
import { ECHO_SKILL, HISTORY, Project, repoPath } from "../support/project.ts";
import { unixTest } from "../support/systems.ts";

/**
 * `demo` ran as `old`, was renamed, timed out and was resumed, lost task d to an edit that was
 * blamed and accepted, and ran once more. `plain` ran on two priced models at once.
 */
async function frozenProject() {
  const project = new Project(0);
  project.remove("skills");
  // Consent lives outside a project, in a folder named after the project's path.
  const folder = createHash("sha256").update(JSON.stringify([project.dir])).digest("hex");
  const trust = `${project.state}/skilltrack/trust`;
  (await project.shell(
    `cp -R '${repoPath("tests/fixtures/format-1-extended")}/.' . &&
     mkdir -p '${trust}' && mv consent '${trust}/${folder}'`,
  )).exits(0);
  return project;
}

Deno.test("0.2.0's history opens whole: a rename, a note, an accept and each model's bar", async () => {
  using project = await frozenProject();
  const history = (await project.eval("--history")).exits(0);
  assertEquals(history.stderr, "");
  const rows = history.stdout.trim().split("\n").slice(1);
  assertEquals(
    rows.map((row) => row.split(/ {2,}/).at(-1)),
    ["the first draft", "incomplete", "incomplete", "accepted", "best"],
  );
  const status = (await project.run("status", "plain")).exits(0).says("100.0%", "50.0%");
  assert(!status.stdout.includes("regression"), status.stdout);
  (await project.run(
    ...["eval", "plain", "--dry-run", "--provider", "openai", "--model", "large"],
    ...["--base-url", "http://127.0.0.1:9/v1"],
  )).exits(0).says("about 20 tokens and $0.020");
});

Deno.test("0.2.0's journals and snapshots open whole: transcripts, linked files and a search", async () => {
  using project = await frozenProject();
  (await project.run("show", "demo", "1")).exits(0).says("│ [d]", "shell", "listed");
  (await project.run("diff", "demo", "1", "4")).exits(0).says("-[d]", "+Be very brief.");
  const regraded = (await project.run("regrade", "demo", "4", "--json")).exits(0).json;
  assertEquals([regraded.changes, regraded.notRegraded], [[], []]);

  project.write("agent.sh", "exit 1");
  (await project.run("blame", "demo", "4", "--resume")).exits(0).says("SKILL.md:10 breaks d");
});

Deno.test("0.2.0's consent, hashes and bar still hold, and its old version still runs", async () => {
  using project = await frozenProject();
  const stored = project.read(HISTORY);
  const { gate, iteration } = (await project.eval("--json")).exits(0).json;
  assertEquals([gate.verdict, gate.extraTrials, iteration], ["pass", 0, 6]);
  const [before, now] = project.history().slice(-2);
  for (const key of ["skillHash", "versionHash", "agent", "tasks"]) {
    assertEquals(now[key], before[key]);
  }

  // Only the frozen snapshot can supply the old version.
  using edited = await frozenProject();
  edited.skill(["a", "b"]);
  const drop = (await edited.eval("--json")).exits(1).json.gate;
  assertEquals([drop.basis, drop.broken, drop.evidence[0].old.passes > 0], ["edit", ["c"], true]);
  assert(edited.read(HISTORY).startsWith(stored));
});

/**
 * A project in format 2. Its skill has a dot-file, a script and a linked file. It passed, and then
 * lost task t3 to an edit. The first version is in no commit, so only its snapshot has it.
 */
async function format2Project() {
  const project = new Project(0);
  project.remove("skills");
  await project.git("init", "-q");
  (await project.shell(
    `cp -R '${repoPath("tests/fixtures/format-2")}/.' . && mv store .git/skilltrack`,
  )).exits(0);
  await project.commit();
  return project;
}

unixTest("format 2 opens whole, keeps its hashes, and its old version still runs", async () => {
  using project = await format2Project();
  (await project.run("show", "demo", "1")).exits(0).says("[t3]");
  (await project.run("diff", "demo", "1", "2")).exits(0).says("-[t3]");
  (await project.run("blame", "demo", "2", ...ECHO_SKILL)).exits(0).says("breaks t3");
  (await project.eval(...ECHO_SKILL)).exits(1);
  const [before, now] = project.history().slice(-2);
  for (const key of ["format", "skillHash", "versionHash", "agent", "tasks"]) {
    assertEquals(now[key], before[key]);
  }

  project.skill(["t0", "t1"]);
  const { gate, record } = (await project.eval(...ECHO_SKILL, "--json")).exits(1).json;
  assertEquals([gate.basis, record.standIn], ["edit", undefined]);
});
