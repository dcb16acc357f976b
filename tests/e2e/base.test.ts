// The old side of `--changed`: the project at the merge base.
import { assert, assertEquals, assertStringIncludes } from "@std/assert";
import { ECHO_SKILL, HISTORY, ids, Project, SKILL, SUITE, task } from "../support/project.ts";
import { ModelServer, script } from "../support/server.ts";
import { unixTest } from "../support/systems.ts";

const CONFIG = ".agenthood/config.json";
const ECHO = ECHO_SKILL[1];

/** A project on a branch that has just left main. */
async function branched(prepare: (project: Project) => unknown = () => {}) {
  const project = new Project();
  await prepare(project);
  await project.commit();
  await project.git("checkout", "-q", "-b", "work");
  return project;
}

const changed = (project: Project, ...args: string[]) =>
  project.run("eval", "--changed", "main", ...args);

const move = (project: Project, from: string, to: string) =>
  Deno.renameSync(project.path(from), project.path(to));

const reword = (project: Project, path: string) =>
  project.write(path, {
    name: "main",
    metrics: [],
    tasks: ids(4).map((id) => task(id, { input: `Do ${id}.` })),
  });

/** A project whose skill is in the submodule at `path`, which is a clone of `library`. */
const withSubmodule = (library: Project, path = "vendor") =>
  branched(async (project) => {
    await library.commit();
    project.remove("skills");
    project.write(CONFIG, {});
    await project.commit();
    await project.git("-c", "protocol.file.allow=always", "submodule", "add", library.dir, path);
  });

Deno.test("the merge base is the bar, whatever the history holds", async () => {
  using project = await branched(async (project) => {
    project.skill(ids(1));
    (await project.eval(...ECHO_SKILL)).exits(0);
    project.skill(ids(4));
  });
  project.skill(ids(1));
  (await project.eval(...ECHO_SKILL)).exits(0);
  project.skill(ids(1), "More.");
  const { results } = (await changed(project, "--json", ...ECHO_SKILL)).exits(1).json;
  assertEquals(results[0].against.name, "main");
});

Deno.test("a dry run counts no trial of the merge base", async () => {
  using project = await branched();
  project.skill(ids(1));
  const { results } = (await changed(project, "--dry-run", "--json", ...ECHO_SKILL)).exits(0).json;
  assertEquals(results[0].calls.agent, 4);
});

const REWRITTEN = "---\nname: other\n---\nNothing of the old text is left, but for [t0].\n";
const unlike = { name: "b", metrics: [], tasks: [{ ...task("t3"), input: "x".repeat(2000) }] };

const MOVES: Record<string, (project: Project) => Promise<unknown> | void> = {
  "in the work tree, with its suite": (project) => {
    move(project, "skills/demo", "skills/next");
    project.write("skills/next/SKILL.md", REWRITTEN);
    reword(project, "skills/next/evals/evals.json");
  },
  "in one commit with the edit": async (project) => {
    await project.git("mv", "skills/demo", "skills/next");
    project.write("skills/next/SKILL.md", REWRITTEN);
    reword(project, "skills/next/evals/evals.json");
    await project.commit();
  },
  "in the index, and then rewritten": async (project) => {
    await project.git("mv", "skills/demo", "skills/next");
    project.write("skills/next/SKILL.md", REWRITTEN);
    project.write("skills/next/evals/evals.json", unlike);
  },
  "twice, and then rewritten": async (project) => {
    for (const [from, to] of [["demo", "between"], ["between", "next"]]) {
      await project.git("mv", `skills/${from}`, `skills/${to}`);
      await project.commit();
    }
    project.write("skills/next/SKILL.md", REWRITTEN);
    project.write("skills/next/evals/evals.json", unlike);
    await project.commit();
  },
  "under its own name": (project) => {
    project.remove("skills");
    project.write("plugin/skills/demo/SKILL.md", REWRITTEN);
    project.write("plugin/skills/demo/evals/evals.json", unlike);
  },
};

for (const [how, change] of Object.entries(MOVES)) {
  Deno.test(`a skill that was moved ${how} is compared with its old self`, async () => {
    using project = await branched();
    await change(project);
    const before = await project.git("status", "--porcelain");
    (await changed(project, "--no-record", ...ECHO_SKILL)).exits(1);
    assertEquals(await project.git("status", "--porcelain"), before);
  });
}

Deno.test("a new skill is a first run, though it has a removed one's licence", async () => {
  const licence = "Anyone may use this.\n".repeat(20);
  using project = await branched((project) => project.write("skills/demo/LICENSE.txt", licence));
  project.remove("skills");
  project.write("skills/next/SKILL.md", REWRITTEN);
  project.write("skills/next/LICENSE.txt", licence);
  project.write("skills/next/evals/evals.json", unlike);
  (await changed(project, ...ECHO_SKILL)).exits(0).says("FIRST RUN");
});

Deno.test("a task that is removed in a move is listed", async () => {
  using project = await branched();
  project.suite(ids(3).map((id) => task(id)));
  await project.git("mv", "skills/demo", "skills/next");
  (await changed(project, ...ECHO_SKILL)).exits(0).says("next: 1 task was removed (t3).");
});

unixTest("a moved skill's old side has its linked files, and today's ignored ones", async () => {
  using project = await branched((project) => {
    project.write(".gitignore", "local.txt\n");
    project.write("shared.md", "[t0] [t1]");
    project.write("skills/demo/local.txt", "[t2] [t3]");
    project.skill([], "Read ../../shared.md");
  });
  await project.git("mv", "skills/demo", "skills/next");
  project.write("shared.md", "");
  const agent = 'cd "$(dirname "$SKILLTRACK_SKILL")" && cat local.txt ../../shared.md';
  const { results } = (await changed(project, "--json", "--command", agent)).exits(1).json;
  assertEquals(results[0].gate.broken.length, 2);
});

Deno.test("a skill in a submodule is compared: edited, committed, renamed or moved", async () => {
  using library = new Project();
  library.write("skills/idle/SKILL.md", "[t0]");
  library.write("skills/idle/evals/evals.json", { name: "a", metrics: [], tasks: [task("t0")] });
  using project = await withSubmodule(library);
  const run = async () => {
    const { results } = (await changed(project, "--json", "--no-record", ...ECHO_SKILL)).exits(1)
      .json;
    return results.length;
  };
  (await changed(project)).exits(0).says("Nothing to run");
  project.write(`vendor/${SKILL}`, "[t0]");
  assertEquals(await run(), 1);
  await project.git("-C", "vendor", "commit", "-qam", "break");
  await project.commit();
  assertEquals(await run(), 1);
  await project.git("-C", "vendor", "mv", "skills/demo", "skills/next");
  assertEquals(await run(), 1);
  await project.git("-C", "vendor", "mv", "skills/next", "skills/demo");
  await project.git("mv", "vendor", "library");
  assertEquals(await run(), 2);
});

Deno.test("a changed submodule that is not checked out is named", async () => {
  using library = new Project();
  using project = await withSubmodule(library);
  await project.git("-C", "vendor", "commit", "-q", "--allow-empty", "-m", "next");
  await project.commit();
  await project.git("submodule", "deinit", "vendor");
  (await changed(project)).exits(0).says("vendor was changed but is not checked out");
});

Deno.test("a changed skill with no suite is named as untested", async () => {
  using project = await branched((project) => project.write("skills/notes/SKILL.md", "Old."));
  project.write("skills/notes/SKILL.md", "New.");
  for (const tally of ["untested (1)", "pass (1), untested (1)"]) {
    const { stdout } = (await changed(project, "--markdown", "out.md", ...ECHO_SKILL)).exits(0);
    assertStringIncludes(stdout, "Untested: 1 skill with no suite to run (notes).");
    assertStringIncludes(project.read("out.md"), `## skilltrack: ${tally}\n`);
    assert(/Untested.*notes/.test(project.read("out.md")));
    project.skill(ids(4), "More.");
  }
});

Deno.test("a suite may be removed if git tracks no history of it", async () => {
  using project = await branched();
  (await project.eval(...ECHO_SKILL)).exits(0);
  project.remove(SUITE);
  (await changed(project)).exits(0).says("its suite was removed", "Untested");
});

Deno.test("the old side runs on the base's agent, unless a flag chooses one", async () => {
  using project = await branched((project) => project.write(CONFIG, { eval: { command: ECHO } }));
  project.write(CONFIG, { eval: { command: `${ECHO} | grep -v t3` } });
  (await changed(project, "--no-record", ...ECHO_SKILL)).exits(0);
  (await changed(project, "--no-record", "--trust-config")).exits(1);
});

Deno.test("the base's agent needs consent, and its judge does not", async () => {
  const old = { eval: { command: `touch "$MARK"; ${ECHO}`, judgeCommand: "false" } };
  using project = await branched((project) => project.write(CONFIG, old));
  project.env.MARK = `${project.state}/ran`;
  const today = { eval: { command: `${ECHO} | grep -v t3` } };
  project.write(CONFIG, today);
  (await project.run("trust")).exits(0);
  const refused = await changed(project, "--no-record");
  assert(![...Deno.readDirSync(project.state)].some(({ name }) => name === "ran"));
  refused.says("at the merge base", "eval.command").exits(3);
  assert(!refused.output.includes("eval.judgeCommand"));
  project.write(CONFIG, { eval: { command: old.eval.command } });
  (await project.run("trust")).exits(0);
  project.write(CONFIG, today);
  (await changed(project, "--no-record")).exits(1);
});

Deno.test("the base's address gets no key without consent", async () => {
  await using old = new ModelServer();
  await using today = new ModelServer(() => "Nothing.");
  const config = ({ url }: ModelServer) => ({
    provider: { name: "openai", model: "m", baseUrl: `${url}/v1` },
  });
  using project = await branched((project) => project.write(CONFIG, config(old)));
  project.env.OPENAI_API_KEY = "a-key-for-this-test";
  project.write(CONFIG, config(today));
  (await project.run("trust")).exits(0);
  const refused = await changed(project, "--no-record");
  assertEquals(old.calls, []);
  refused.exits(3);
  (await changed(project, "--no-record", "--trust-config")).exits(1);
});

Deno.test("the old side is offered the base's siblings", async () => {
  const described = (name: string, text: string) =>
    `---\nname: ${name}\ndescription: ${text}\n---\n`;
  using project = await branched((project) => {
    project.write(SKILL, described("demo", "For demos."));
    project.write("skills/rival/SKILL.md", described("rival", "For little."));
    project.write("skills/demo/evals/trigger-evals.json", [{ query: "q", should_trigger: true }]);
  });
  await using server = new ModelServer(script(({ body }) => [[
    "load_skill",
    { name: JSON.stringify(body).includes("For everything.") ? "rival" : "demo" },
  ]], "Done."));
  const run = () => changed(project, "--triggers", "--no-record", ...server.flags());
  project.write("skills/rival/SKILL.md", described("rival", "For a few things."));
  (await run()).exits(0);
  project.write("skills/rival/SKILL.md", described("rival", "For everything."));
  (await run()).exits(1);
  await project.git("checkout", "skills/rival");
  project.write("skills/added/SKILL.md", described("added", "For everything."));
  (await run()).exits(1);
});

Deno.test("an accept counts only in the branch that adds it", async () => {
  using project = await branched();
  project.skill(ids(2));
  (await changed(project, ...ECHO_SKILL)).exits(1);
  (await project.run("accept", "demo")).exits(0);
  (await changed(project, ...ECHO_SKILL)).exits(0).says("a new accept");
  project.write(".git/info/exclude", HISTORY);
  (await changed(project, ...ECHO_SKILL)).exits(1);
  project.remove(".git/info/exclude");
  project.skill(ids(4));
  await project.commit();
  await project.git("branch", "-f", "main");
  project.skill(ids(2));
  (await changed(project, ...ECHO_SKILL)).exits(1);
});

/** Each gives a project whose old side cannot be run, the agent's flags, and the reason. */
const UNRUNNABLE: Record<string, () => Promise<[Project, string[], string]>> = {
  "an unreadable skill": async () => [
    await branched((project) => project.write(SKILL, new Uint8Array([0xc3, 0x28]))),
    ECHO_SKILL,
    " skills/demo/SKILL.md is not UTF-8",
  ],
  "an unreadable config": async () => {
    const project = await branched((project) => project.write(CONFIG, "{"));
    project.write(CONFIG, {});
    return [project, ECHO_SKILL, CONFIG];
  },
  "no key": async () => {
    const project = await branched((p) => p.write(CONFIG, { provider: "openai", model: "m" }));
    project.write(CONFIG, { eval: { command: ECHO } });
    return [project, ["--trust-config"], "OPENAI_API_KEY"];
  },
  "a command that reads the work tree": async () => {
    const project = await branched();
    return [project, ["--command", `cat "${project.path(SKILL)}"`], "--command-reads-skill"];
  },
};

for (const [what, prepare] of Object.entries(UNRUNNABLE)) {
  Deno.test(`an old side with ${what} exits 3, if a task fails`, async () => {
    const [made, flags, reason] = await prepare();
    using project = made;
    project.env.COLUMNS = "1000";
    project.skill(ids(4), "More.");
    (await changed(project, "--no-record", ...flags)).exits(0);
    project.skill(ids(2));
    // A dry run needs no key, so it cannot miss one.
    if (what !== "no key") (await changed(project, "--dry-run", ...flags)).exits(0).says(reason);
    (await changed(project, "--no-record", ...flags)).exits(3).says(reason);
  });
}

Deno.test("an old side whose submodule lacks its commit exits 3", async () => {
  using library = new Project();
  using project = await withSubmodule(library);
  project.env.COLUMNS = "1000";
  await project.git("checkout", "-q", "main");
  await project.git("update-index", "--cacheinfo", `160000,${"1".repeat(40)},vendor`);
  await project.git("commit", "-qm", "point at a commit that was never pushed");
  await project.git("checkout", "-qB", "work");
  project.write(`vendor/${SKILL}`, "[t0]");
  (await changed(project, "--dry-run", ...ECHO_SKILL)).exits(0).says("Fetch that commit");
  (await changed(project, ...ECHO_SKILL)).exits(3).says("Fetch that commit");
});

Deno.test("with no extra trials, the merge base runs just the tasks that failed", async () => {
  using project = await branched((project) => project.skill(ids(3)));
  await using server = new ModelServer(({ system }) => system);
  const table: [passing: number, code: number, onBase: string[]][] = [
    [4, 0, []],
    [3, 0, ["t3"]],
    [1, 1, ["t1", "t2", "t3"]],
  ];
  for (const [passing, code, onBase] of table) {
    project.skill(ids(passing), "Edited.");
    server.calls.length = 0;
    (await changed(project, "--confirm", "never", "--no-record", ...server.flags())).exits(code);
    const calls = server.calls.filter(({ system }) => !system.includes("Edited."));
    assertEquals(calls.map(({ user }) => user).sort(), onBase);
  }
});
