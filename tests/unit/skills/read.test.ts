import { assertEquals, assertRejects } from "@std/assert";
import { readSkillAt } from "../../../src/skills/fromGit.ts";
import { readSkill } from "../../../src/skills/read.ts";
import { allFilesOf, skillOf } from "../../../src/skills/skill.ts";
import { WITHHELD_BECAUSE, withoutAnswers } from "../../../src/skills/withheld.ts";
import { encode } from "../../../src/support/files.ts";
import { Project } from "../../support/project.ts";
import { unixTest } from "../../support/systems.ts";

const read = (project: Project, dir = "skills/demo") =>
  readSkill(project.path(dir), project.dir, project.path("skills/demo/suite.json"));
const paths = async (project: Project, dir?: string) =>
  (await read(project, dir)).files.map(({ path }) => path);

unixTest(
  "readSkill() leaves out answers, dot-files, ignored files and our own reports",
  async () => {
    using project = new Project();
    const files = {
      ".env": "KEY=1",
      "suite.json": "{}",
      ".gitignore": "*.log\nbuild/\nSKILL.md",
      "a.log": "",
      "build/x": "",
      "notes/.gitignore": "!keep.log",
      "notes/keep.log": "",
      "notes/b.log": "",
      "report.md": "<!-- skilltrack -->\n",
      "scripts/run.sh": "",
    };
    for (const [path, text] of Object.entries(files)) {
      project.write(`skills/demo/${path}`, text);
    }
    Deno.symlinkSync("evals", project.path("skills/demo/peek"));
    Deno.symlinkSync(".", project.path("skills/demo/loop"));
    assertEquals(await paths(project), ["SKILL.md", "notes/keep.log", "scripts/run.sh"]);
  },
);

Deno.test("readSkill() takes only the skill's own files at the project's root", async () => {
  using project = new Project();
  project.write("SKILL.md", "See [the guide](./docs/guide.md#top).");
  for (
    const path of ["docs/guide.md", "docs/other.md", "references/a.md", "src/app.ts"]
  ) project.write(path, "x");
  assertEquals(await paths(project, "."), ["SKILL.md", "docs/guide.md", "references/a.md"]);
});

unixTest("readSkill() refuses a link out of the project, or to a dot-file", async () => {
  using project = new Project();
  using elsewhere = new Project();
  project.write(".env", "KEY=1");
  for (
    const [target, message] of [[elsewhere.dir, "outside the project"], [
      project.path(".env"),
      "a dot-file",
    ]]
  ) {
    Deno.symlinkSync(target, project.path("skills/demo/link"));
    await assertRejects(() => read(project), Error, message);
    Deno.removeSync(project.path("skills/demo/link"));
  }
});

unixTest("readSkill() takes tracked dot-files, and they change only the versionHash", async () => {
  using project = new Project();
  const plain = await read(project);
  for (const path of [".eslintrc", ".config/a.toml"]) project.write(`skills/demo/${path}`, "x");
  Deno.writeTextFileSync(`${project.state}/key`, "private");
  Deno.symlinkSync(`${project.state}/key`, project.path("skills/demo/.link"));
  await project.commit();
  for (const path of [".env", ".config/key"]) project.write(`skills/demo/${path}`, "private");
  assertEquals(await paths(project), [".config/a.toml", ".eslintrc", "SKILL.md"]);
  const skill = await read(project);
  assertEquals([skill.hash, skill.versionHash === plain.versionHash], [plain.hash, false]);
  const committed = await readSkillAt("main", project.path("skills/demo"), project.dir);
  assertEquals(committed.versionHash, skill.versionHash);
});

Deno.test("readSkill() takes no suite and nothing from a suite's folder, but keeps samples", async () => {
  using project = new Project();
  const suite = { evals: [{ prompt: "p", expected_output: "the answer" }] };
  const own = ["evals.json", "old.json", "tests/evals.json", "assets/sample.json", "qa/main.json"];
  for (const path of own) project.write(`skills/demo/${path}`, suite);
  for (const path of ["tests/expected.txt", "qa/expected.txt", "notes/tests.md"]) {
    project.write(`skills/demo/${path}`, "text");
  }
  project.write("tests/demo/evals.json", suite);
  project.write("tests/demo/expected.md", "the answer");
  project.write("tests/style.md", "text");
  project.skill([], "See ../../tests/demo/expected.md and ../../tests/style.md");
  await project.commit();
  const [dir, suitePath] = [project.path("skills/demo"), project.path("skills/demo/qa/main.json")];
  for (
    const skill of [
      await readSkill(dir, project.dir, suitePath),
      await readSkillAt("main", dir, project.dir, suitePath),
    ]
  ) {
    assertEquals(allFilesOf(skill).map(({ path }) => path), [
      "SKILL.md",
      "assets/sample.json",
      "notes/tests.md",
      "../../tests/style.md",
    ]);
  }
});

Deno.test("readSkill() lists what the skill names but the agent does not get", async () => {
  using project = new Project();
  project.write(".gitignore", "local.md");
  project.write("skills/demo/.gitignore", "*.log");
  await project.commit();
  const own = [".env", ".unnamed", "run.log"].map((name) => `skills/demo/${name}`);
  for (const path of [...own, "local.md", ".npmrc"]) project.write(path, "x");
  project.skill(
    [],
    "Run evals. Read `.env`, run.log, evals/evals.json, evals/gone.md, ../../local.md, ../../.npmrc.",
  );
  assertEquals((await read(project)).withheld, [
    { path: ".env", reason: WITHHELD_BECAUSE.untracked },
    { path: "run.log", reason: WITHHELD_BECAUSE.ignored },
    { path: "evals/evals.json", reason: WITHHELD_BECAUSE.answers },
    { path: "../../.npmrc", reason: WITHHELD_BECAUSE.private },
    { path: "../../local.md", reason: WITHHELD_BECAUSE.ignored },
  ]);
});

Deno.test("withoutAnswers() takes the suites out of a version that an earlier release stored", async () => {
  const text = '{"evals": [{"prompt": "p", "assertions": []}]}';
  const skill = await skillOf(
    ["SKILL.md", "evals.json", "qa/notes.md"].map((path) => ({ path, bytes: encode(text) })),
  );
  const place = { root: "/p", dir: "/p/demo", suitePath: "/p/demo/qa/main.json" };
  assertEquals(withoutAnswers(skill, place).files.map(({ path }) => path), ["SKILL.md"]);
});

Deno.test("readSkill() takes no answers of the suites that are not being run", async () => {
  using project = new Project();
  const suite = JSON.stringify({ evals: [{ prompt: "p", expected_output: "the answer" }] });
  const suites = ["tests/smoke.json", "eval/a.json", "sub/evals/b.json", "evals.json.bak"];
  for (const path of [...suites, "../../tests/a.json"]) project.write(`skills/demo/${path}`, suite);
  const answers = ["tests/expected.txt", "eval/key.txt", "sub/evals/key.txt", "../../tests/key.md"];
  const cases = ["qa/c1/prompt.md", "qa/c1/graders/g.md", "test/c2/case.yaml", "test/c2/key.txt"];
  const kept = ["assets/c/graders/g.md", "assets/c/prompt.md", "graders/g.md", "testing/data.json"];
  for (const path of [...answers, ...cases, ...kept]) project.write(`skills/demo/${path}`, "{}");
  project.skill([], "See ../../tests/key.md");
  await project.commit();
  const committed = await readSkillAt("main", project.path("skills/demo"), project.dir);
  for (const skill of [await read(project), committed]) {
    assertEquals(allFilesOf(skill).map(({ path }) => path), ["SKILL.md", ...kept]);
  }
});

Deno.test("readSkill() lists a withheld file whose path has a prefix", async () => {
  using project = new Project();
  const named = ["evals/data.txt", ".env", ".key", ".token", ".up"];
  for (const path of [...named, ".other"]) project.write(`skills/demo/${path}`, "x");
  project.skill(
    [],
    "${CLAUDE_SKILL_DIR}/evals/data.txt, {baseDir}/.env, $SKILL_DIR/.key, skills/demo/.token, " +
      "~/.other and app/.other",
  );
  project.write("skills/demo/scripts/run.sh", 'cat "$HERE"/../.up');
  assertEquals((await read(project)).withheld?.map(({ path }) => path), named);
});
