import { assertEquals, assertRejects } from "@std/assert";
import { readSkill } from "../../../src/skills/read.ts";
import { openProject } from "../../../src/store/project.ts";
import { Snapshots } from "../../../src/store/snapshots.ts";
import { Secrets } from "../../../src/support/secrets.ts";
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

Deno.test("Snapshots gives a version back whole, refuses a damaged one, and mends it", async () => {
  using project = new Project();
  project.write("skills/demo/assets/logo.png", new Uint8Array([137, 0, 255]));
  project.write("skills/demo/run.bat", "\ufeffecho\r\n");
  Deno.chmodSync(project.path("skills/demo/run.bat"), 0o755);
  const skill = await read(project);
  const snapshots = new Snapshots(openProject(project.dir));
  await snapshots.save(skill, new Secrets());
  const contents = (files = skill.files) =>
    files.map(({ path, bytes, executable }) => [path, bytes, Boolean(executable)]);
  assertEquals(contents((await snapshots.load(skill.versionHash))!.files), contents());

  const [path] = project.files(".agenthood/evals/snapshots");
  project.write(path, project.read(path).replace("[t0]", "[t9]"));
  assertEquals(await snapshots.load(skill.versionHash), undefined);
  await snapshots.save(skill, new Secrets());
  assertEquals((await snapshots.load(skill.versionHash))?.versionHash, skill.versionHash);
});
