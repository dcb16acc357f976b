// The tool loop and follow-ups, against a scripted model on each HTTP protocol.
import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { CLI, Project, SKILL, SUITE, task } from "../support/project.ts";
import { failure, ModelServer, script, toolReply, type Use } from "../support/server.ts";
import { unixTest } from "../support/systems.ts";

const FILE_TOOLS = ["read_file", "list_files", "write_file"];
const REFERENCE = "skills/demo/references/rules.md";
const READ: Use = ["read_file", { path: "references/rules.md" }];
const load = (name: string): Use => ["load_skill", { name }];
const ONCE = ["--no-record", "--json"];

interface Rig {
  project: Project;
  server: ModelServer;
  run: Project["eval"];
}

/** Tests a skill whose one task passes only by what is in its reference file. */
function onEachProtocol(
  name: string,
  test: (rig: Rig) => Promise<void>,
  define: typeof unixTest = Deno.test,
): void {
  for (const [i, protocol] of ["Chat Completions", "Messages", "Responses"].entries()) {
    define(`${protocol}: ${name}`, async () => {
      using project = new Project(1);
      await using server = new ModelServer(script([READ], ({ outputs }) => outputs[0]));
      project.skill([], "Follow references/rules.md.");
      project.write(REFERENCE, "[t0]");
      const run = (...flags: string[]) => {
        server.calls = [];
        return project.eval(...server.everyProtocol()[i], ...flags);
      };
      await test({ project, server, run });
    });
  }
}

function offerSkills(project: Project): void {
  project.write(SKILL, "---\nname: demo\ndescription: Makes demos.\n---\nOWN BODY");
  project.write("skills/other/SKILL.md", "---\nname: other\ndescription: Sorts.\n---\nOTHER BODY");
  project.write("skills/demo/evals/trigger-evals.json", [{
    query: "a demo",
    should_trigger: true,
  }]);
}

onEachProtocol("an edit to a reference file alone is caught", async ({ project, server, run }) => {
  const { record } = (await run("--json")).exits(0).json;
  assertEquals([record.passRate, server.calls.length], [1, 2]);
  assertMatch(record.agent, /^\w+\/m@127\.0\.0\.1$/);
  assertEquals(server.calls[0].tools, FILE_TOOLS);
  assertStringIncludes(JSON.stringify(server.calls[1].body), '"signed"');
  project.write(REFERENCE, "nothing");
  (await run()).exits(1);
});

onEachProtocol("an edit that drops the last reference is the cause", async (rig) => {
  const { project, server, run } = rig;
  server.handler = ({ system, outputs }) =>
    outputs[0] ?? (system.includes("rules") ? [READ] : "no");
  (await run()).exits(0);
  project.skill([]);
  assertEquals((await run("--confirm", "always", "--json")).exits(1).json.gate.basis, "edit");
});

onEachProtocol("both sides of --against get the same tools", async ({ project, server, run }) => {
  await project.commit();
  for (const ref of ["none", "HEAD"]) {
    await run("--against", ref, "--confirm", "never", ...ONCE);
    assertEquals(server.calls.map(({ tools }) => tools), Array(4).fill(FILE_TOOLS));
    // Next, only the old version refers to a file.
    project.skill(["t0"]);
  }
});

onEachProtocol("attachments are read, and written files checked", async (rig) => {
  const { project, server, run } = rig;
  project.skill([]);
  project.write("skills/demo/evals/logo.png", new Uint8Array([0x89, 0, 0xff]));
  project.write(SUITE, {
    evals: [{
      id: 1,
      prompt: "p",
      files: [{ path: "a.csv", content: "1,2" }, "evals/logo.png"],
      assertions: [{ type: "file_contains", path: "out/b.csv", value: "1,2" }],
    }],
  });
  server.handler = script(
    [["read_file", { path: "a.csv" }], ["list_files"]],
    ({ outputs }) => [["write_file", { path: "out/b.csv", content: outputs[0] }]],
    "done",
  );
  assertEquals((await run(...ONCE)).exits(0).json.record.passRate, 1);
  const { user, outputs } = server.calls[2];
  assertMatch(user, /^p\n\n<file path="a.csv">\n1,2\n<\/file>\n\n<file path=".*logo.png" \/>$/);
  assertStringIncludes(outputs[1], ".agents/skills/demo/SKILL.md\n");
  assert(!outputs[1].includes("evals.json"));
});

onEachProtocol("a malformed call gets an error, and the trial goes on", async ({ server, run }) => {
  const bad: Use[] = [
    ["read_file", '{"path": '],
    ["read_file", { path: 1 }],
    ["read_file", null],
    ["write_file", { path: "a" }],
    ["no_such_tool"],
    ["load_skill", { name: "demo" }],
    ...["missing", ".", "a\0b", "x".repeat(5000), ".agents/skills/demo/SKILL.md/x"]
      .map((path): Use => ["read_file", { path }]),
    ...["", ".agents", ".agents/skills/demo/SKILL.md/x"]
      .map((path): Use => ["write_file", { path, content: "" }]),
  ];
  server.handler = script(bad, "[t0]");
  assertEquals((await run(...ONCE)).exits(0).json.record.passRate, 1);
  assertEquals(server.calls[1].outputs.map((text) => text.slice(0, 6)), bad.map(() => "Error:"));
});

onEachProtocol("no path or symlink leads out of the workspace", async (rig) => {
  const { project, server, run } = rig;
  project.write("outside/kept.txt", "PRIVATE");
  const outside = project.path("outside");
  const command = `ln -s ${outside} dir; ln -s ${outside}/kept.txt file; ` +
    `ln -s ${outside}/new.txt dangling; ln -s loop loop; mkfifo pipe`;
  const escapes = [
    `${outside}/kept.txt`,
    `${"../".repeat(12)}${outside}/kept.txt`,
    ...["dir/kept.txt", "dir/new/new.txt", "file", "dangling", "dangling/x", "loop", "pipe"],
  ].flatMap((path): Use[] => [["read_file", { path }], ["write_file", { path, content: "x" }]]);
  server.handler = script([["run_shell", { command }]], [["list_files"], ...escapes], "[t0]");
  (await run("--allow-shell", ...ONCE)).exits(0);
  const [, listing, ...outputs] = server.calls[2].outputs;
  assertEquals(outputs.map((text) => text.slice(0, 6)), escapes.map(() => "Error:"));
  assert(!listing.includes("kept.txt"));
  assertEquals(project.files("outside"), ["outside/kept.txt"]);
  assertEquals(project.read("outside/kept.txt"), "PRIVATE");
}, unixTest);

onEachProtocol("a script needs --allow-shell, and gets no key", async (rig) => {
  const { project, server, run } = rig;
  project.env.MY_SETTING = "inherited";
  project.write("skills/demo/scripts/run.sh", 'echo "[t0]${MY_SETTING-}"');
  const command = "sh .agents/skills/demo/scripts/run.sh";
  server.handler = script(
    ({ tools }) => tools.includes("run_shell") ? [["run_shell", { command }]] : "I cannot run it.",
    ({ outputs }) => outputs[0],
  );
  (await run("--no-record")).exits(3).says("denied the skill's script", "--allow-shell");
  assertMatch(server.calls[1].outputs[0], /^Error: shell commands are not allowed/);
  // The command is not one of the two calls.
  const { record } = (await run("--allow-shell", "--max-calls", "2", ...ONCE)).exits(0).json;
  assertEquals([record.passRate, server.calls[1].outputs], [1, ["[t0]\n"]]);
  assertEquals(server.calls[0].tools, [...FILE_TOOLS, "run_shell"]);
  assertMatch(record.agent, /\+shell$/);
});

onEachProtocol("the turn cap and a cut-off turn are unjudged", async ({ server, run }) => {
  server.handler = script([READ]);
  (await run()).exits(3).says("limit of 30 turns");
  assertEquals(server.calls.length, 30);
  server.handler = ({ path }) => toolReply(path, [READ], "max_tokens");
  (await run()).exits(3).says("cut off");
  assertEquals(server.calls.length, 1);
});

onEachProtocol("a refusal of tools stops the run, and --no-tools works", async (rig) => {
  const { project, server, run } = rig;
  project.suite([task("t0"), task("t1")]);
  const refusals: [number, string][] = [
    [400, "m does not support tools"],
    [404, "No endpoints found that support tool use"],
    [500, "tools param requires --jinja flag"],
  ];
  for (const refusal of refusals) {
    server.handler = ({ tools }) => tools.length > 0 ? failure(...refusal) : "[t0] [t1]";
    (await run("--concurrency", "1")).exits(3).says(refusal[1], "--no-tools");
    assertEquals(server.calls.length, 1);
  }
  const plain = (await run("--no-tools", ...ONCE)).exits(0).says("untested: references/rules.md");
  assertEquals([plain.json.record.passRate, server.calls.length], [1, 2]);
});

onEachProtocol("a load ends a trigger trial, whatever came first", async (rig) => {
  const { project, server, run } = rig;
  offerSkills(project);
  const ways: Use[][][] = [
    [[load("demo")]],
    [[["list_files"]], [load("other")], [["list_files"], load("demo")]],
  ];
  for (const steps of ways) {
    server.handler = script(...steps, "too late");
    const { record } = (await run("--triggers", "--json")).exits(0).json;
    assertEquals([record.passRate, server.calls.length], [1, steps.length]);
    const journal = project.files(".agenthood").find((path) =>
      path.includes("/runs/") && path.includes(record.runId)
    )!;
    assertStringIncludes(project.read(journal), `"tokens":${10 * steps.length},`);
  }
  const [{ system, tools }, , { outputs }] = server.calls;
  assertEquals(tools, [...FILE_TOOLS, "load_skill"]);
  assertStringIncludes(system, "- demo: Makes demos.\n- other: Sorts.");
  assert(!system.includes("BODY"));
  assertStringIncludes(outputs[1], "OTHER BODY");

  server.handler = script(({ system }) => system.includes("demos") ? [load("demo")] : "no");
  project.write(SKILL, "---\nname: demo\ndescription: Does things.\n---\nOWN BODY");
  (await run("--triggers")).exits(1);
});

onEachProtocol("no load is none, and an error is unjudged", async ({ project, server, run }) => {
  offerSkills(project);
  const misses: [string | Use[], number][] = [
    ["an answer", 1],
    [[load("other")], 5],
    [[["load_skill", "demo"], load("x:demo")], 5],
  ];
  for (const [step, calls] of misses) {
    server.handler = script(step);
    const { record } = (await run("--triggers", ...ONCE)).exits(0).json;
    assertEquals([record.passRate, server.calls.length], [0, calls]);
  }
  server.handler = script([["list_files"]], () => failure(400, "bad tool output"));
  assertEquals((await run("--triggers", ...ONCE)).exits(3).json.record.passRate, -1);
});

onEachProtocol("a follow-up sees the turns before it", async ({ project, server, run }) => {
  project.suite([task("t0", { follow_ups: ["and then?"] })]);
  const second = ({ prompts, replies, outputs }: typeof server.calls[0]) =>
    [prompts, replies, outputs].join("|");
  server.handler = script([READ], "first", "[t0]");
  assertEquals((await run(...ONCE)).exits(0).json.record.passRate, 1);
  assertEquals(second(server.calls[2]), "t0,and then?|first|[t0]");

  project.skill([]);
  server.handler = script("first", "[t0]");
  assertEquals((await run(...ONCE)).exits(0).json.record.passRate, 1);
  assertEquals([second(server.calls[1]), server.calls[1].tools], ["t0,and then?|first|", []]);
});

Deno.test("another skill comes with what it links to, but for the skill under test", async () => {
  using project = new Project(1);
  offerSkills(project);
  project.write(REFERENCE, "OWN");
  project.write("shared/a.md", "SHARED");
  project.write("settings.json", "BURIED");
  const paths = ["../../shared/a.md", "../demo/references/rules.md", "../../settings.json"];
  for (const [name, links] of Object.entries({ other: paths.slice(0, 2), deep: paths.slice(2) })) {
    project.write(`skills/${name}/SKILL.md`, `---\nname: ${name}\n---\n${links.join(" ")}`);
  }
  const assertions = [{ type: "contains", value: "done" }];
  project.write(SUITE, [{ prompt: "p", expected_skill: "other", assertions }]);
  const reads = [...paths, ".agents/settings.json"].map((path): Use => ["read_file", { path }]);
  await using server = new ModelServer(script([load("other"), load("deep"), ...reads], "done"));
  (await project.eval(...server.flags(), "--against", "none", "--confirm", "never")).exits(0);
  const seen = server.calls.filter(({ turn }) => turn === 1)
    .map(({ outputs }) => outputs.slice(2).map((text) => text.slice(0, 6)).join(" "));
  assertEquals(seen.sort(), ["SHARED Error: BURIED Error:", "SHARED OWN BURIED Error:"]);
});

Deno.test("a skill of one file costs one call, with 0.1.0's request", async () => {
  using project = new Project(1);
  await using server = new ModelServer();
  project.skill(["t0"], "Mind the license.");
  project.write("skills/demo/LICENSE", "MIT");
  for (const flags of server.everyProtocol()) (await project.eval(...flags, ...ONCE)).exits(0);
  const text = "[t0]\nMind the license.";
  const user = { role: "user", content: "t0" };
  const system = [{ type: "text", text, cache_control: { type: "ephemeral" } }];
  assertEquals(server.calls.map(({ body }) => body), [
    { model: "m", messages: [{ role: "system", content: text }, user] },
    { model: "m", max_tokens: 8192, system, messages: [user] },
    { model: "m", instructions: text, input: [user], store: false },
  ]);
});

Deno.test({
  name: "only a run with tools loads their code",
  ignore: CLI.length === 1,
  async fn() {
    using project = new Project(1);
    await using server = new ModelServer();
    const loadsLoop = async (folder: string) => {
      project.env.DENO_COVERAGE_DIR = project.path(folder);
      (await project.eval(...server.flags())).exits(0);
      return project.files(folder).some((path) => project.read(path).includes("agents/tools/"));
    };
    assertEquals(await loadsLoop("plain"), false);
    project.skill(["t0"], "See FORMS.md.");
    project.write("skills/demo/forms.md", "x");
    assertEquals(await loadsLoop("tools"), true);
  },
});

Deno.test("a conversation moves to Responses if tools need it, with or without thinking", async () => {
  using project = new Project(1);
  project.skill([], "See the references folder.");
  project.write(REFERENCE, "[t0]");
  await using server = new ModelServer((call) =>
    !call.path.endsWith("/responses")
      ? failure(400, "Function tools are not supported here. Please use /v1/responses instead.")
      : call.body.include
      ? failure(400, "Encrypted content is not supported with this model.")
      : call.outputs[0] ?? [READ]
  );
  assertEquals((await project.eval(...server.flags(), ...ONCE)).exits(0).json.record.passRate, 1);
  assertEquals(server.calls.length, 4);
});

Deno.test("--no-tools is refused where it cannot apply", async () => {
  using project = new Project(1);
  await using server = new ModelServer();
  for (const flags of [["--command", "true"], [...server.flags(), "--allow-shell"]]) {
    (await project.eval(...flags, "--no-tools")).exits(2).says("--no-tools goes with --provider");
  }
  project.suite([task("t0", { assertions: [{ type: "tool_used", tool: "read" }] })]);
  (await project.eval(...server.flags(), "--no-tools")).exits(2).says("Drop --no-tools");
  assertEquals(server.calls, []);
});
