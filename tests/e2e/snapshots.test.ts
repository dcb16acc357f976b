import { assert, assertEquals } from "@std/assert";
import { ECHO_SKILL, ids, Project, SKILL, SUITE } from "../support/project.ts";
import { unixTest } from "../support/systems.ts";

const STORE = ".git/skilltrack";
const RUNS = ".agenthood/evals/runs";
const PRIVATE = "skills/demo/credentials.json";
const SECRET = "open-sesame";

/** A fresh clone, which has none of the origin's snapshots. `options` go to `git clone`. */
async function cloneOf(origin: Project, ...options: string[]) {
  const clone = new Project(0);
  for (const folder of ["skills", ".agenthood"]) clone.remove(folder);
  await clone.git("clone", "-q", ...options, origin.dir, ".");
  return clone;
}

Deno.test("no content is committed, and an uncommitted version outlasts git clean", async () => {
  using project = new Project();
  project.write(".gitignore", "credentials.json");
  await project.commit();
  project.write(PRIVATE, SECRET);
  project.write("README.md", "The key is in secrets.yaml.");
  project.write("secrets.yaml", SECRET);
  project.skill(ids(4), "Read ../../README.md and `.env`.");
  project.write("skills/demo/.env", SECRET);
  (await project.eval(...ECHO_SKILL)).exits(0).says("names .env, which the agent does not get");
  await project.git("add", ".agenthood");
  assertEquals(await project.git("ls-files", ".agenthood"), ".agenthood/evals/history/demo.jsonl");
  (await project.shell(`git grep --cached -e ${SECRET} -e README -- .agenthood`)).exits(1);

  await project.git("clean", "-xfdq");
  project.skill(ids(3));
  const { gate, record } = (await project.eval(...ECHO_SKILL, "--json")).exits(1).json;
  assertEquals([gate.basis, record.standIn], ["edit", undefined]);
});

Deno.test("in a clone, versions that were committed after their runs are run, diffed and blamed", async () => {
  using origin = new Project();
  origin.skill([]);
  origin.write("skills/demo/.editorconfig", "root = true\n");
  await origin.commit();
  for (const [count, code] of [[4, 0], [3, 1]]) {
    origin.skill(ids(count));
    (await origin.eval(...ECHO_SKILL)).exits(code);
    await origin.commit();
  }
  origin.skill(ids(3), "\nLater.\n");
  await origin.commit();

  using clone = await cloneOf(origin, "-c", "core.autocrlf=true");
  assert(clone.read(SKILL).includes("\r\n"));
  const { diff, standIns } = (await clone.run("diff", "demo", "1", "2", "--json")).exits(0).json;
  assertEquals([diff.includes("-[t3]"), standIns], [true, undefined]);
  (await clone.run("blame", "demo", "2", ...ECHO_SKILL)).exits(0).says("breaks t3");
  const { gate, record } = (await clone.eval(...ECHO_SKILL, "--json")).exits(1).json;
  assertEquals([gate.basis, record.standIn], ["edit", undefined]);
});

unixTest("a version from git goes through its filters, as files in LFS need", async () => {
  using project = new Project();
  await project.git("init", "-q");
  for (const step of ["clean", "smudge"]) {
    await project.git("config", `filter.swap.${step}`, "tr a-z n-za-m");
  }
  project.write(".gitattributes", "SKILL.md filter=swap");
  await project.commit();
  (await project.eval(...ECHO_SKILL)).exits(0);
  project.remove(STORE);
  project.skill(ids(3));
  const { gate, record } = (await project.eval(...ECHO_SKILL, "--json")).exits(1).json;
  assertEquals([gate.basis, record.standIn], ["edit", undefined]);
});

Deno.test("the nearest committed version stands in for a lost one, and each report says so", async () => {
  using project = new Project();
  await project.commit();
  const note = `at ${(await project.git("rev-parse", "HEAD")).slice(0, 7)}, stands in`;
  project.skill(ids(4), "Never committed.");
  (await project.eval(...ECHO_SKILL)).exits(0);
  project.skill(ids(3));
  await project.commit();
  project.remove(STORE);
  // The second run repeats the verdict with no new trials.
  for (const _run of [1, 2]) {
    const { record } = (await project.eval(...ECHO_SKILL, "--json")).exits(1).json;
    assert(record.standIn.includes(note), record.standIn);
  }
  (await project.eval(...ECHO_SKILL)).exits(1).says("Stand-in");
  const { standIns } = (await project.run("diff", "demo", "1", "2", "--json")).exits(0).json;
  assert(standIns[0].includes(note));
  (await project.run("blame", "demo", "2", ...ECHO_SKILL)).exits(0).says("stands in", "breaks t3");
});

Deno.test("a stand-in that does worse than the recorded run is dropped, and its trials are not kept as the old version's", async () => {
  using project = new Project();
  project.skill(ids(3), "Committed.");
  await project.commit();
  project.skill(ids(4));
  await project.eval(...ECHO_SKILL);
  project.remove(STORE);
  project.skill(ids(3));
  (await project.eval(...ECHO_SKILL)).exits(1).says("held against the edit");
  const [old, { reruns, confirmed, standIn }] = project.history();
  assert(!JSON.stringify(reruns).includes(old.versionHash));
  assertEquals([confirmed.by, standIn], ["unexplained", undefined]);
});

Deno.test("today's version never stands in, even if some of its files are not committed", async () => {
  using project = new Project();
  (await project.eval(...ECHO_SKILL)).exits(0);
  project.remove(".agenthood/evals/snapshots");
  project.skill(ids(3));
  await project.commit();
  project.write("skills/demo/notes.md", "Not committed.");
  const { gate, record } = (await project.eval(...ECHO_SKILL, "--json")).exits(1).json;
  assertEquals([gate.basis, record.standIn], ["old-version-missing", undefined]);
});

Deno.test("a run of 0.2.0 is found in git, though that release left out dot-files", async () => {
  using project = new Project();
  project.write("skills/demo/.editorconfig", "root = true\n");
  // Before the first commit the dot-file is untracked, so this line has the hashes of 0.2.0.
  (await project.eval(...ECHO_SKILL)).exits(0);
  project.remove(".agenthood/evals/snapshots");
  project.seed({ ...project.history()[0], format: 1 });
  await project.commit();
  (await project.eval(...ECHO_SKILL, "--no-record")).exits(0);
  project.skill(ids(3));
  const { gate, record } = (await project.eval(...ECHO_SKILL, "--json")).exits(1).json;
  assertEquals([gate.basis, record.standIn], ["edit", undefined]);
});

unixTest("a plain run starts no git process, and still records the commit", async () => {
  using project = new Project();
  await project.commit();
  const commit = await project.git("rev-parse", "HEAD");
  project.program("git", `echo "$@" >> '${project.path("calls")}'`);
  for (const more of ["one", "two"]) {
    project.skill(ids(4), more);
    (await project.eval(...ECHO_SKILL)).exits(0);
  }
  assertEquals([project.files().includes("calls"), project.history()[1].commit], [false, commit]);
});

Deno.test("clear removes the snapshots and answers that no other history needs", async () => {
  using project = new Project();
  await project.git("init", "-q");
  for (const path of [SKILL, SUITE]) {
    project.write(path.replace("demo", "twin"), project.read(path));
  }
  (await project.run("eval", "--all", ...ECHO_SKILL)).exits(0);
  const needed = project.files(STORE).sort();
  project.skill(ids(4), "more");
  (await project.eval(...ECHO_SKILL)).exits(0);
  project.write(PRIVATE, SECRET);
  (await project.eval(...ECHO_SKILL)).exits(0);

  (await project.run("clear", "demo", "--yes")).exits(0).says("2 snapshots");
  assertEquals(project.files(STORE).sort(), needed);
  (await project.eval("--no-record", ...ECHO_SKILL)).exits(0);
  (await project.run("clear", "demo", "--yes")).exits(0);
  assertEquals(project.files(RUNS).filter((path) => !/\/twin\/|\.gitignore$/.test(path)), []);
});

Deno.test("a clone finds a version whose new dot-file was committed after its run", async () => {
  using origin = new Project();
  origin.write("skills/demo/.editorconfig", "root = true\n");
  await origin.commit();
  origin.skill(ids(4), "New.");
  origin.write("skills/demo/.gitignore", "*.log\n");
  (await origin.eval(...ECHO_SKILL)).exits(0);
  await origin.commit();
  using clone = await cloneOf(origin);
  clone.skill(ids(3));
  const { gate, record } = (await clone.eval(...ECHO_SKILL, "--json")).exits(1).json;
  assertEquals([gate.basis, record.standIn], ["edit", undefined]);
});

Deno.test("a clone finds a version whose folder was renamed before it was committed", async () => {
  using origin = new Project();
  await origin.commit();
  origin.skill(ids(4), "New.");
  (await origin.eval(...ECHO_SKILL)).exits(0);
  Deno.renameSync(origin.path("skills/demo"), origin.path("skills/next"));
  await origin.commit();
  using clone = await cloneOf(origin);
  const path = SKILL.replace("demo", "next");
  clone.write(path, clone.read(path).replace("[t3]", ""));
  const { gate, record } = (await clone.run("eval", "next", ...ECHO_SKILL, "--json")).exits(1).json;
  assertEquals([gate.basis, record.standIn], ["edit", undefined]);
  const { diff, standIns } = (await clone.run("diff", "next", "--json")).exits(0).json;
  assertEquals([diff.includes("-[t3]"), standIns], [true, undefined]);
});
