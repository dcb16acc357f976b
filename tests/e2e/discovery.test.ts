import { assertEquals } from "@std/assert";
import { ECHO_SKILL, plainRecord, Project, SKILL, SUITE, task } from "../support/project.ts";
import { unixTest } from "../support/systems.ts";

const suite = (more = {}, caseMore = {}) => ({
  evals: [{ id: "a", prompt: "a", assertions: [{ type: "contains", value: "[a]" }], ...caseMore }],
  ...more,
});

function add(project: Project, dir: string, suitePath: string | null = `${dir}/evals/evals.json`) {
  project.write(`${dir}/SKILL.md`, `[a] ${dir}`);
  if (suitePath) project.write(suitePath, suite());
}

async function runAll(project: Project, code = 0) {
  const outcome = (await project.run("eval", "--all", "--json", ...ECHO_SKILL)).exits(code);
  const results: { record: { member: string } }[] = outcome.json.results;
  return { outcome, members: results.map(({ record }) => record.member).sort() };
}

Deno.test("--all runs the skills in every home, and no copy or installed one", async () => {
  using project = new Project(1);
  const homes = [
    ".github/skills",
    ".cursor/skills",
    ".gemini/skills",
    ".codex/skills",
    ".opencode/skill",
    "skills/.curated",
    "packages/web/.windsurf/skills",
    ".github/plugins/p/skills",
  ];
  homes.forEach((home, i) => add(project, `${home}/s${i}`));
  for (
    const dir of [
      "skills/google-workspace",
      "plugins/team-workspace/skills/mail",
      "skills/evals",
      "skills/demo-workspace/old/copy",
      "moved-workspace/skill-snapshot",
      "node_modules/x/skills/installed",
      ".venv/lib/x/.agents/skills/hidden",
      "venv/lib/site-packages/x/.agents/skills/python",
      "skills/demo/evals/files/fixture",
    ]
  ) add(project, dir);
  assertEquals(
    (await runAll(project)).members,
    ["demo", "evals", "google-workspace", "mail", ...homes.map((_, i) => `s${i}`)],
  );
});

Deno.test("--all passes over a workspace that was kept inside the project", async () => {
  using project = new Project(1);
  project.write("tmp/.keep", "");
  project.useTemp(project.path("tmp"));
  (await project.eval("--keep-workspaces", "--command", "echo wrong")).exits(0);
  const kept = [...Deno.readDirSync(project.path("tmp"))].find(({ isDirectory }) => isDirectory)!;
  add(project, `tmp/${kept.name}/written-by-the-agent`);
  assertEquals((await runAll(project)).members, ["demo"]);
});

Deno.test("a plugin's skill is found by its name, unless two have it", async () => {
  using project = new Project(1);
  add(project, "plugins/p/skills/mail");
  (await project.run("eval", "mail", ...ECHO_SKILL)).exits(0);
  (await project.run("eval", "mial", ...ECHO_SKILL)).exits(2).says('"mail"');
  add(project, "plugins/q/skills/mail");
  (await project.run("eval", "mail", ...ECHO_SKILL)).exits(2).says("plugins/p/", "plugins/q/");
});

Deno.test("a suite outside its skill is found where it can only be that skill's", async () => {
  using project = new Project(1);
  add(project, "skills/apart", "testing/apart/evals/evals.json");
  add(project, "skills/beside", "skills/beside/evals.json");
  add(project, "plugins/flat/skills/flat", "plugins/flat/evals.json");
  add(project, "plugins/one/skills/only", null);
  project.write("plugins/one/evals/evals.json", suite({}, { files: ["evals/fixtures/a.txt"] }));
  project.write("plugins/one/evals/fixtures/a.txt", "a");
  for (const dir of ["two/skills/named", "two/skills/other", "vague/skills/x", "vague/skills/y"]) {
    add(project, `plugins/${dir}`, null);
  }
  project.write("plugins/two/evals/evals.json", suite({ skill_name: "named" }));
  project.write("plugins/vague/evals/evals.json", suite());
  const { outcome, members } = await runAll(project);
  assertEquals(members, ["apart", "beside", "demo", "flat", "named", "only"]);
  assertEquals(outcome.says("3 skills with no suite").json.withoutSuite.sort(), [
    "other",
    "x",
    "y",
  ]);

  project.write("plugins/flat/.env", "KEY=1");
  project.write("plugins/flat/evals.json", suite({}, { files: [".env"] }));
  (await project.run("eval", "flat", ...ECHO_SKILL)).exits(2).says("dot-files");
});

Deno.test("skill.md is the same version as SKILL.md, on disk and in git", async () => {
  using project = new Project(1);
  await runAll(project);
  Deno.renameSync(project.path(SKILL), project.path("skills/demo/skill.md"));
  await project.commit();
  await runAll(project);
  (await project.run("eval", "skills/demo/skill.md", "--against", "HEAD", ...ECHO_SKILL)).exits(0);
  assertEquals(project.history().map((run) => run.passRate), [1, 1, 1]);
  assertEquals(new Set(project.history().map((run) => run.skillHash)).size, 1);
});

Deno.test("an annotation names skill.md as it is spelled", async () => {
  using project = new Project(1);
  Deno.renameSync(project.path(SKILL), project.path("skills/demo/skill.md"));
  project.env.GITHUB_ACTIONS = "true";
  (await project.eval("--command", "exit 1")).exits(3).says("file=skills/demo/skill.md,");
});

Deno.test("--all exits 2 for a skill with a history that lost its suite or SKILL.md", async () => {
  using project = new Project(1);
  add(project, "skills/other");
  await runAll(project);
  project.remove(SKILL);
  (await runAll(project, 2)).outcome.says("its SKILL.md is gone");
  project.skill(["t0"]);
  project.remove(SUITE);
  const { outcome, members } = await runAll(project, 2);
  assertEquals([members, outcome.json.refused[0].member], [["other"], "demo"]);
  project.seed(plainRecord(1));
  await runAll(project, 2);

  // Imported results never had a suite, and a skill that is deleted whole is retired.
  project.seed(plainRecord(1, { runId: "imported" }));
  (await runAll(project)).outcome.says("1 skill with no suite (demo)");
  project.suite([task("t0")]);
  project.remove("skills/other");
  await runAll(project);
});

Deno.test("a skill may have exactly 5,000 files", async () => {
  using project = new Project(1);
  for (let i = 1; i < 5000; i++) project.write(`skills/demo/assets/${i % 9}/${i}.txt`, "x");
  (await project.eval(...ECHO_SKILL)).exits(0);
  project.write("skills/demo/one-more.txt", "x");
  (await project.eval(...ECHO_SKILL)).exits(2).says("5000 files");
});

unixTest("70 skills run with 64 file descriptors", async () => {
  using project = new Project(1);
  for (let i = 1; i < 70; i++) add(project, `skills/s${i}`);
  await project.commit();
  for (const _ of ["first", "again"]) {
    const outcome = await project.shell(
      `ulimit -n 64; "$@" eval --all --json --command 'echo [a] [t0]'`,
    );
    assertEquals(outcome.exits(0).json.results.length, 70);
  }
});
