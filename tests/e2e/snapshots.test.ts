import { assertEquals } from "@std/assert";
import { ECHO_SKILL, ids, Project, SKILL, SUITE } from "../support/project.ts";
import { unixTest } from "../support/systems.ts";

const SHARED = ".agenthood/evals/snapshots";
const RUNS = ".agenthood/evals/runs";
const PRIVATE = "skills/demo/credentials.json";
const SECRET = "open-sesame";

/** The files that a commit of everything would hold the secret in. */
async function leaksIn(project: Project) {
  await project.git("add", "-A");
  return (await project.shell(`git grep --cached -l ${SECRET}`)).stdout.split("\n").filter(Boolean);
}

const ways: Record<string, (project: Project) => unknown> = {
  "the project's .gitignore": (project) => project.write(".gitignore", "credentials.json"),
  "info/exclude": (project) => project.write(".git/info/exclude", "*ials.json"),
  "a rule for the whole skill": (project) => project.write(".gitignore", "/skills/"),
  "a rule for a clone": async (project) => {
    project.write(".gitignore", "/skills/demo/");
    await project.git("init", "-q", "skills/demo");
  },
  "a rule for a symlink's target": (project) => {
    project.write(".gitignore", "/private.txt");
    Deno.renameSync(project.path(PRIVATE), project.path("private.txt"));
    Deno.symlinkSync("../../private.txt", project.path(PRIVATE));
  },
};

for (const [way, ignore] of Object.entries(ways)) {
  const test = way.includes("symlink") ? unixTest : Deno.test;
  test(`a file ignored by ${way} is never committed, and its version runs here`, async () => {
    using project = new Project();
    await project.git("init", "-q");
    project.write(PRIVATE, SECRET);
    await ignore(project);
    (await project.eval(...ECHO_SKILL)).exits(0).says("stays on this machine");
    project.skill([]);
    (await project.eval(...ECHO_SKILL)).exits(1);
    (await project.run("diff", "demo")).exits(0).says("-[t0]");
    assertEquals(project.history()[1].reruns.length, 2);
    assertEquals(await leaksIn(project), []);
  });
}

Deno.test("elsewhere, a version with an ignored file is not run without it", async () => {
  using project = new Project();
  project.write(".gitignore", "credentials.json");
  project.write(PRIVATE, SECRET);
  await project.commit();
  (await project.eval(...ECHO_SKILL)).exits(0);
  await project.commit();
  await project.git("clean", "-fdxq");
  project.skill([]);
  await project.eval(...ECHO_SKILL);
  const [, { reruns = [], versionHash }] = project.history();
  assertEquals(reruns.filter(({ version }: { version: string }) => version !== versionHash), []);
  (await project.run("diff", "demo")).says("snapshot");
});

unixTest("a tracked file is committed whatever the rules, and none if git cannot say", async () => {
  using project = new Project();
  await project.commit();
  project.write(".gitignore", "SKILL.md");
  (await project.eval(...ECHO_SKILL)).exits(0);
  project.skill(ids(4), "more");
  project.program("git", "exit 128");
  (await project.eval(...ECHO_SKILL)).exits(0).says("Git cannot say");
  assertEquals(project.files(SHARED).length, 1);
});

Deno.test("snapshots that hold an ignored file are taken out of git at the next run", async () => {
  using project = new Project();
  project.write(PRIVATE, SECRET);
  for (const more of ["a", "b", "c"]) {
    project.skill(ids(4), more);
    (await project.eval(...ECHO_SKILL)).exits(0);
  }
  project.write(".gitignore", "credentials.json");
  await project.commit();
  assertEquals((await leaksIn(project)).length, 3);
  project.remove(PRIVATE);
  (await project.eval(...ECHO_SKILL)).exits(0).says(PRIVATE, "replace any key");
  assertEquals(await leaksIn(project), []);
  (await project.run("diff", "demo", "1", "2")).exits(0).says("+b");
});

Deno.test("clear removes the snapshots and answers that no other history needs", async () => {
  using project = new Project();
  await project.git("init", "-q");
  for (const path of [SKILL, SUITE]) {
    project.write(path.replace("demo", "twin"), project.read(path));
  }
  (await project.run("eval", "--all", ...ECHO_SKILL)).exits(0);
  const needed = project.files(SHARED);
  project.skill(ids(4), "more");
  (await project.eval(...ECHO_SKILL)).exits(0);
  project.write(".gitignore", "credentials.json");
  project.write(PRIVATE, SECRET);
  (await project.eval(...ECHO_SKILL)).exits(0);

  (await project.run("clear", "demo", "--yes")).exits(0).says("2 snapshots");
  assertEquals(project.files(SHARED), needed);
  (await project.eval("--no-record", ...ECHO_SKILL)).exits(0);
  (await project.run("clear", "demo", "--yes")).exits(0);
  assertEquals(project.files(RUNS).filter((path) => !/\/twin\/|\.gitignore$/.test(path)), []);
});
