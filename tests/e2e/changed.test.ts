import { assert, assertEquals, assertStringIncludes } from "@std/assert";
import { ECHO_SKILL, ids, Project, task } from "../support/project.ts";
import { ModelServer } from "../support/server.ts";
import { unixTest } from "../support/systems.ts";

const skillAt = (name: string) => `skills/${name}/SKILL.md`;
const suiteAt = (name: string) => `skills/${name}/evals/evals.json`;
const text = (name: string, body = "[t0] [t1]", description = `For ${name}.`) =>
  `---\nname: ${name}\ndescription: ${description}\n---\n${body}\n`;
const suite = (tasks: unknown[]) => ({ name: "main", metrics: [], tasks });

/** A repository of skills s0, s1 and so on, each of which passes its two tasks. */
async function repository(count: number, prepare = (_: Project) => {}) {
  const project = new Project();
  project.remove("skills");
  for (let i = 0; i < count; i++) {
    project.write(skillAt(`s${i}`), text(`s${i}`));
    project.write(suiteAt(`s${i}`), suite(ids(2).map((id) => task(id, { input: `s${i} ${id}` }))));
  }
  prepare(project);
  await project.commit();
  await project.git("checkout", "-q", "-b", "work");
  return project;
}

const changed = (project: Project, ...args: string[]) =>
  project.run("eval", "--changed", "main", ...args);

async function chosen(project: Project, ...args: string[]) {
  const { results } = (await changed(project, "--dry-run", "--json", ...args)).exits(0).json;
  return results.map(({ member }: { member: string }) => member);
}

/** Records a run of every skill on main. */
async function withHistory(project: Project, agent = ECHO_SKILL) {
  (await project.run("eval", "--all", ...agent)).exits(0);
  await project.commit();
  await project.git("branch", "-f", "main");
}

Deno.test("with 2 of 30 skills changed, only those are called", async () => {
  using project = await repository(30);
  await using server = new ModelServer(({ system }) => system);
  await withHistory(project, server.flags());
  project.write(skillAt("s3"), text("s3", "[t0] [t1] Be brief."));
  await project.commit();
  project.write(skillAt("s17"), text("s17", "[t0]"));
  project.write("README.md", "No skill links to this.");
  server.calls.length = 0;
  const { results } = (await changed(project, "--json", ...server.flags())).exits(1).json;
  assertEquals(new Set(server.calls.map(({ user }) => user.split(" ")[0])), new Set(["s3", "s17"]));
  assertEquals(results.map(({ gate }: { gate: { verdict: string } }) => gate.verdict), [
    "regression",
    "pass",
  ]);
  assertEquals(results[0].against.name, "main");
});

unixTest("a linked file or an attachment runs each skill that has it, and no other", async () => {
  using project = await repository(7, (project) => {
    project.write("shared/style.md", "See terms.md.");
    project.write("shared/terms.md", "Terms.");
    project.write("kit/a.md", "A.");
    project.write("kit/b.md", "B.");
    project.write("data/é.csv", "1");
    project.write(skillAt("s0"), text("s0", "[style](../../shared/style.md)"));
    project.write(skillAt("s1"), text("s1", "Read ../../shared/terms.md."));
    project.write(skillAt("s2"), text("s2", "[kit](../../kit/)"));
    Deno.symlinkSync("../../kit", project.path("skills/s3/references"));
    project.write(
      suiteAt("s4"),
      '{"evals": [{"prompt": "p", "files": ["data/\\u00e9.csv"], "expectations": ["x"]}]}',
    );
    project.write("testing/s5/evals.json", project.read(suiteAt("s5")));
    project.remove("skills/s5/evals");
  });
  await project.git("config", "color.ui", "always");
  const edits: [() => void, string[]][] = [
    [() => project.write("shared/terms.md", "New."), ["s0", "s1"]],
    [() => project.write("shared/style.md", "New."), ["s0"]],
    [() => project.remove("kit/b.md"), ["s2", "s3"]],
    [() => project.write("kit/untracked.md", "C."), ["s2", "s3"]],
    [() => project.write("data/é.csv", "2"), ["s4"]],
    [() => project.write("testing/s5/evals.json", suite([task("t0")])), ["s5"]],
    [() => Deno.chmodSync(project.path(skillAt("s6")), 0o755), ["s6"]],
    [() => project.write("skills/s6/evals/notes.md", "No run reads this."), []],
    [() => project.write(suiteAt("s6"), `${project.read(suiteAt("s6"))}\n\n`), []],
  ];
  for (const [edit, expected] of edits) {
    edit();
    assertEquals(await chosen(project), expected, String(edit));
    await project.git("reset", "-q", "--hard");
    await project.git("clean", "-qfd");
  }
});

Deno.test("a skill is compared with the merge base, and not with where main is now", async () => {
  using project = await repository(2);
  await project.git("checkout", "-q", "main");
  project.write(skillAt("s0"), text("s0", "Main has moved on."));
  project.write(skillAt("s1"), text("s1", "Main has moved on."));
  await project.commit();
  await project.git("checkout", "-q", "work");
  project.write(skillAt("s0"), text("s0", "[t0]"));
  project.write(skillAt("new"), text("new"));
  project.write(suiteAt("new"), suite([task("t0")]));
  for (const _ of [1, 2]) {
    const { results } = (await changed(project, "--json", ...ECHO_SKILL)).exits(1).json;
    assertEquals(results.map(({ record }: { record: { member: string } }) => record.member), [
      "new",
      "s0",
    ]);
    assertEquals([results[1].gate.verdict, results[1].against.name], ["regression", "main"]);
  }
});

Deno.test("the config's agent runs every skill, and another setting runs none", async () => {
  const config = (settings: unknown) => ({ provider: "ollama", model: "a", eval: settings });
  using project = await repository(2, (p) => p.write(".agenthood/config.json", config({})));
  project.write(".agenthood/config.json", config({ regressionThreshold: 0.9 }));
  (await changed(project)).exits(0)
    .says("regressionThreshold was changed from its default to 0.9.", "Nothing to run");
  for (const settings of [{ model: "b" }, { judgeModel: "b" }]) {
    project.write(".agenthood/config.json", config(settings));
    assertEquals(await chosen(project), ["s0", "s1"]);
  }
});

Deno.test("a sibling's description runs every trigger suite, and its body runs none", async () => {
  using project = await repository(3, (project) => {
    for (const name of ["s0", "s1"]) {
      project.write(`skills/${name}/evals/trigger-evals.json`, [{
        query: "q",
        should_trigger: true,
      }]);
    }
  });
  project.write(skillAt("s2"), text("s2", "Another body."));
  assertEquals(await chosen(project, "--triggers"), []);
  project.write(skillAt("s2"), text("s2", "Another body.", "For everything."));
  assertEquals(await chosen(project, "--triggers"), ["s0", "s1"]);
  assertEquals(await chosen(project), ["s2"]);
  project.remove("skills/s2");
  assertEquals(await chosen(project, "--triggers"), ["s0", "s1"]);
});

Deno.test("what a change does to its own gate leads the report", async () => {
  using project = await repository(5);
  await withHistory(project);
  project.write(suiteAt("s0"), suite([task("t0", { input: "s0 t0" })]));
  project.write(skillAt("s1"), text("s1", "[t0]"));
  (await project.run("eval", "s1", ...ECHO_SKILL)).exits(1);
  (await project.run("accept", "s1")).exits(0);
  project.remove(".agenthood/evals/history/s2.jsonl");
  project.remove("skills/s3");
  assertEquals((await changed(project, "--json", ...ECHO_SKILL)).exits(0).json.change.gateChanges, [
    's1: a new accept resets the bar on "main".',
    "s2: its history of 1 run was deleted.",
    "s3: the skill was removed or renamed.",
    "s0: 1 passing task was removed (t1).",
  ]);
  project.remove("skills/s4/evals");
  const { stdout } = (await changed(project, ...ECHO_SKILL)).exits(2).says(
    "s4: its suite was removed",
  );
  assert(stdout.startsWith("This change alters its own gate:\n  - s1: a new accept"), stdout);
});

Deno.test("with nothing changed it says so, needs no agent, and writes the reports", async () => {
  using project = await repository(1);
  (await changed(project, "--markdown", "out.md", "--junit", "out.xml")).exits(0)
    .says("Nothing to run");
  assertStringIncludes(project.read("out.md"), "<!-- skilltrack -->");
  assertStringIncludes(project.read("out.xml"), "<testsuites");
  project.write("shard.json", (await changed(project, "--shard", "1/1")).exits(0).stdout);
  (await project.run("record", "--all", "shard.json")).exits(0).says("Nothing to run");
});

Deno.test("a shallow clone is told a fetch that works", async () => {
  using project = await repository(1, (p) => p.write(".agenthood/config.json", {}));
  project.write(skillAt("s0"), text("s0", "[t0] [t1] More."));
  await project.commit();
  await project.git("clone", "-q", "--depth=1", `file://${project.dir}`, "clone");
  const run = () => project.shell('cd clone && "$@" eval --changed origin/main --dry-run');
  const fetch = "git fetch --unshallow origin main:refs/remotes/origin/main";
  (await run()).exits(2).says("shallow clone", fetch);
  (await project.shell(`cd clone && ${fetch}`)).exits(0);
  (await run()).exits(0).says("s0");
});

Deno.test("several skills can be named, and bad input makes no call", async () => {
  using project = await repository(3);
  const { results } =
    (await project.run("eval", "s0", "s2", "s0", "--json", ...ECHO_SKILL)).exits(0)
      .json;
  assertEquals(results.length, 2);
  const refused: [string[], string][] = [
    [["s1", "nope"], "Cannot find the skill"],
    [["s0", "s1", "--only", "t0"], "--only takes one skill"],
    [["s1", "--changed", "main"], "Name the skills, or"],
    [["--changed", "main", "--against", "main"], "cannot be used with"],
    [["--changed", "mian"], 'Cannot find the git ref "mian"'],
  ];
  for (const [args, message] of refused) {
    (await project.run("eval", ...args, ...ECHO_SKILL)).exits(2).says(message);
  }
  assertEquals(project.files(".agenthood/evals/history").length, 2);
  project.remove(".git");
  (await changed(project)).exits(2).says("not in a git repository");
});

Deno.test("shards of several skills are recorded together, with the merge base's side", async () => {
  using project = await repository(3);
  project.write(skillAt("s0"), text("s0", "[t0]"));
  project.write(suiteAt("s1"), suite([task("t0", { input: "s1 t0" })]));
  const files = ["1.json", "2.json"];
  for (const [i, file] of files.entries()) {
    const shard = await changed(project, "--shard", `${i + 1}/2`, ...ECHO_SKILL);
    project.write(file, shard.exits(0).stdout);
  }
  (await project.run("record", "--all", "1.json")).exits(2).says("Shard 2 of 2 is missing");
  (await project.run("record", "s0", ...files)).exits(2).says("record --all");
  for (const more of [["--no-record"], ECHO_SKILL]) {
    const { results, change } = (await project.run("record", "--all", ...files, "--json", ...more))
      .exits(1).json;
    assertEquals([results[0].gate.verdict, results[0].against.name], ["regression", "main"]);
    assertEquals(results[1].gate.verdict, "first-run");
    assertEquals(change.gateChanges, ["s1: 1 task was removed (t1)."]);
  }
  assertEquals(project.files(".agenthood/evals/history").length, 2);
});

Deno.test("a base that is given as a whole hash is named by a short one", async () => {
  using project = await repository(1);
  const hash = project.read(".git/refs/heads/main").trim();
  const run = () => project.run("eval", "--changed", hash, ...ECHO_SKILL);
  (await run()).exits(0).says(`since ${hash.slice(0, 7)}.`);
  project.write(skillAt("s0"), text("s0", "[t0]"));
  const { output } = (await run()).exits(1).says(`below ${hash.slice(0, 7)} (`);
  assert(!output.includes(hash), output);
});

Deno.test("a dry run keeps a long name apart from its counts", async () => {
  using project = await repository(1);
  const name = "a-name-of-some-length";
  project.write(skillAt(name), text(name));
  project.write(suiteAt(name), suite([task("t0")]));
  (await project.run("eval", "--all", "--dry-run")).exits(0)
    .says(`${name}  1 task`, `${"s0".padEnd(name.length)}  2 tasks`);
});

Deno.test("a change to any one of a suite's settings runs its skill, and is reported", async () => {
  const settings = { ...suite([task("t0")]), baseline: "bars/a.json" };
  using project = await repository(2, (project) => project.write(suiteAt("s0"), settings));
  const edits: [key: string, value: unknown][] = [
    ["baseline", "bars/b.json"],
    ["baseline", undefined],
    ["name", "other"],
    ["convergence", { windowSize: 7 }],
  ];
  for (const [key, value] of edits) {
    project.write(suiteAt("s0"), { ...settings, [key]: value });
    const { results, change } = (await changed(project, "--json", "--no-record", ...ECHO_SKILL))
      .exits(0).json;
    assertEquals(
      [results.length, change.gateChanges],
      [1, [`s0: the suite's "${key}" was changed.`]],
    );
  }
});
