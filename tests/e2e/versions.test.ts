import { assert, assertEquals, assertNotEquals } from "@std/assert";
import { readSkillAt } from "../../src/skills/fromGit.ts";
import { readSkill } from "../../src/skills/read.ts";
import { ECHO_SKILL, ids, Project, SUITE, task } from "../support/project.ts";
import { unixTest } from "../support/systems.ts";

const ANSWERS = ids(4).map((id) => `[${id}]`).join(" ");
const SCRIPT = "skills/demo/scripts/run.sh";
const SNAPSHOTS = ".agenthood/evals/snapshots";
const inSkill = (
  script: string,
) => ["--command", `cd "$(dirname "$SKILLTRACK_SKILL")"; ${script}; echo done`];
const read = (project: Project) =>
  readSkill(project.path("skills/demo"), project.dir, project.path(SUITE));

const FAULTS = {
  "a script that is no longer executable": {
    agent: inSkill("scripts/run.sh"),
    test: unixTest,
    shown: "scripts/run.sh is no longer executable",
    prepare(project: Project) {
      project.skill([], "Run scripts/run.sh.");
      project.write(SCRIPT, `#!/bin/sh\necho '${ANSWERS}'\n`);
      Deno.chmodSync(project.path(SCRIPT), 0o755);
    },
    spoil: (project: Project) => Deno.chmodSync(project.path(SCRIPT), 0o644),
  },
  "a broken linked file": {
    agent: inSkill("cat ../../shared/style.md"),
    test: Deno.test,
    shown: "+++ b/../../shared/style.md",
    prepare(project: Project) {
      project.skill([], "Follow [the style](../../shared/style.md#tone).");
      project.write("shared/style.md", ANSWERS);
    },
    spoil: (project: Project) => project.write("shared/style.md", "Nothing."),
  },
};

for (const [name, { agent, test, shown, prepare, spoil }] of Object.entries(FAULTS)) {
  test(`${name} is a regression against the history`, async () => {
    using project = new Project();
    prepare(project);
    (await project.eval(...agent)).exits(0);
    spoil(project);
    (await project.eval(...agent)).exits(1);
    const [before, after] = project.history();
    assertEquals(after.skillHash, before.skillHash);
    assertNotEquals(after.versionHash, before.versionHash);
    assertEquals(after.confirmed.by, "edit");
    (await project.run("diff", "demo")).exits(0).says(shown);
  });

  test(`${name} is a regression against a git ref`, async () => {
    using project = new Project();
    prepare(project);
    await project.commit();
    (await project.eval(...agent, "--against", "main", "--no-record")).exits(0).says(
      "the same at main",
    );
    spoil(project);
    const { output } = (await project.eval(...agent, "--against", "main")).exits(1);
    assert(!output.includes("the same at"), output);
  });

  test(`${name} is a regression against a history of 0.1.0, and no change costs no trial`, async () => {
    using project = new Project();
    prepare(project);
    const counted = [agent[0], `echo >> '${project.path("calls")}'; ${agent[1]}`];
    (await project.eval(...counted)).exits(0);
    const [{ versionHash: _, ...line }] = project.history();
    const files = (await read(project)).files.map(({ path, bytes, executable }) => (
      { path, executable, text: new TextDecoder().decode(bytes) }
    ));
    const rewind = () => {
      project.remove(SNAPSHOTS);
      project.write(`${SNAPSHOTS}/${line.skillHash}.json`, { format: 1, files });
      project.seed({ ...line, format: 1 });
    };
    rewind();
    (await project.eval(...counted)).exits(0);
    assertEquals(project.read("calls").length, 8);
    rewind();
    spoil(project);
    (await project.eval(...counted)).exits(1);
    // Only the executable bits are known of that version.
    if (name.includes("executable")) assertEquals(project.history()[1].confirmed.by, "edit");
  });
}

Deno.test("a plain skill has one hash", async () => {
  using project = new Project();
  (await project.eval(...ECHO_SKILL)).exits(0);
  const [{ skillHash, versionHash }] = project.history();
  assertEquals(versionHash, skillHash);
});

unixTest("links are followed through each other, but not to what is private", async () => {
  using project = new Project();
  using outside = new Project();
  const kept = [
    "docs/deep.md",
    "kit/a.txt",
    "shared/my notes.md",
    "shared/next.md",
    "shared/plain.md",
  ];
  const left = [
    ".env",
    "shared/local.md",
    "kit/local.md",
    "out/a.md",
    "skills/other/evals/evals.json",
  ];
  for (const path of [...kept, ...left, "shared/unnamed.md"]) project.write(path, "text");
  project.write("shared/plain.md", "See [next](next.md), then `../docs/deep.md`, and plain.md.");
  project.write(".gitignore", "local.md\nout/\n");
  Deno.symlinkSync("../.env", project.path("shared/alias.md"));
  project.skill(
    [],
    [
      "Read ../../shared/plain.md. Then [notes](../../shared/my%20notes.md), `../../kit/` and ../../.",
      ...[
        ...left,
        SUITE,
        "shared/alias.md",
        "shared/gone.md",
        `../${outside.dir.split("/").at(-1)}/skills/demo/SKILL.md`,
      ]
        .map((path) => `[x](../../${path})`),
    ].join("\n"),
  );
  await project.commit();
  const skill = await read(project);
  assertEquals(skill.linked.map(({ path }) => path), kept.map((path) => `../../${path}`));
  const old = await readSkillAt(
    "main",
    project.path("skills/demo"),
    project.dir,
    project.path(SUITE),
  );
  assertEquals(old.versionHash, skill.versionHash);
});

Deno.test("a link that would configure the agent moves the skill deeper, and is not the agent's work", async () => {
  for (
    const [link, folder] of [["shared/a.md", "skills/demo"], [
      "agents/a.md",
      "skills/demo/project/skills/demo",
    ]]
  ) {
    using project = new Project();
    project.skill([], `Read ../../${link}`);
    project.write(link, "[t0]");
    project.suite([
      task("t0"),
      task("t1", { assertions: [{ type: "contains", target: `workspace/.agents/${folder}\n` }] }),
      task("t2", { assertions: [{ type: "file_exists", target: ".agents/**/*.md" }] }),
    ]);
    (await project.eval(...inSkill(`pwd; cat ../../${link}`))).exits(0);
    assertEquals(project.history()[0].tasks.map(({ passes }: { passes: number }) => passes), [
      1,
      1,
      0,
    ]);
  }
});

Deno.test("a submodule's content belongs to the version, also at a git ref", async () => {
  using project = new Project();
  using library = new Project();
  library.write("style.md", ANSWERS);
  await library.commit();
  project.skill([], "Read kit/style.md and ../../vendor/style.md");
  await project.commit();
  for (const path of ["skills/demo/kit", "vendor"]) {
    await project.git(
      "-c",
      "protocol.file.allow=always",
      "submodule",
      "add",
      "-q",
      library.dir,
      path,
    );
  }
  await project.commit();
  const args = [
    ...inSkill("cmp kit/style.md ../../vendor/style.md && cat kit/style.md"),
    "--against",
    "main",
    "--no-record",
  ];
  (await project.eval(...args)).exits(0).says("the same at main");
  project.write("vendor/style.md", "Nothing.");
  (await project.eval(...args)).exits(1);
});
