import { assert, assertEquals, assertStringIncludes } from "@std/assert";
import { Project, SKILL } from "../support/project.ts";
import { ModelServer, script, type Use } from "../support/server.ts";

const LOAD: Use = ["load_skill", { name: "demo" }];
const markdown = (fields: object, body = "") => `---\n${JSON.stringify(fields)}\n---\n${body}\n`;

/** A plugin of one skill, with one case that has these graders. */
function plugin(graders: Record<string, [object, string?]>, settings = {}) {
  const project = new Project();
  project.remove("skills/demo/evals");
  project.write(SKILL, "---\nname: demo\ndescription: Writes notes.\n---\nBe brief.\n");
  project.write("evals/notes/one/prompt.md", markdown(settings, "Write a note."));
  for (const [name, [fields, body]] of Object.entries(graders)) {
    project.write(`evals/notes/one/graders/${name}.md`, markdown(fields, body));
  }
  return project;
}

/** The checks that failed in the last run. */
function failedIn(project: Project, version = (_: string) => true): string[] {
  const entries = project.files(".agenthood/evals/runs/demo").flatMap((path) =>
    project.read(path).trim().split("\n").map((line) => JSON.parse(line))
  );
  return entries.filter(({ trial, skill }) => trial && version(skill))
    .flatMap(({ trial }) => trial.checks).filter(({ passed }) => !passed).map(({ label }) => label);
}

Deno.test("every type of grader is judged, after a scaffold that needs consent", async () => {
  const file = { source: "file", path: "note.md" };
  using project = plugin({
    answer: [{ type: "regex", flags: "i" }, "^WROTE"],
    twice: [{ type: "regex", target: file, match: "count:2" }, "hi"],
    "bad-thrice": [{ type: "regex", target: file, match: "count:3" }, "hi"],
    "bad-missing": [{ type: "regex", target: { ...file, path: "no" }, match: "not_contains" }, "x"],
    trace: [{ type: "regex", target: "trace" }, "seeded without a key"],
    names: [{ type: "regex", target: "files", match: "not_contains" }, "seed|node_modules"],
    made: [{ type: "file_exists", path: "*.md" }],
    "bad-seeded": [{ type: "file_exists", path: "seed.txt" }],
    absent: [{ type: "file_exists", path: "*.txt", exists: false }],
    fired: [{ type: "tool_used", tool: "Skill", input_match: '"skill":"demo"' }],
    rubric: [{ type: "llm", focus: { ...file, path: "other.txt" } }, "THE RUBRIC"],
  }, { model: "opus", allowed_tools: ["Bash"], expected_outcome: "THE OUTCOME" });
  project.write(
    "evals/notes/one/case.yaml",
    "context:\n  scaffold_script: make.sh\n  add_dirs: [data]\nexecution:\n  prompt: Overridden.\n" +
      "graders:\n  - {name: order, type: tool_order, before: Read, after: Write}\n",
  );
  project.write("evals/notes/one/data/in.csv", "a,b\n");
  project.write(
    "evals/notes/one/make.sh",
    'set -e\ntest -z "$(ls -A)"\necho "seeded ${MY_SETTING:-without} a key" > seed.txt\n' +
      "echo UNTOUCHED > other.txt\nmkdir node_modules\ntouch node_modules/x\n",
  );
  project.env.MY_SETTING = "with";
  await using server = new ModelServer(script(
    [LOAD, ["read_file", { path: "seed.txt" }], ["read_file", { path: "data/in.csv" }]],
    [["write_file", { path: "note.md", content: "hi hi" }], ["list_files"]],
    "Wrote it.",
  ));

  (await project.eval(...server.flags())).exits(2).says("make.sh", "--allow-commands");
  assertEquals(server.calls.length, 0);
  (await project.eval(...server.flags(), "--allow-commands")).exits(0).says("grants nothing");
  assertEquals(failedIn(project), ["bad-missing", "bad-seeded", "bad-thrice"]);

  const [last, judged] = server.calls.slice(-2);
  assertStringIncludes(last.prompts[0], "Write a note.");
  assertEquals([last.body.model, last.tools.includes("run_shell")], ["m", false]);
  assertStringIncludes(last.outputs[2], "a,b");
  assert(!/RUBRIC|OUTCOME|graders|make\.sh|Overridden/.test(JSON.stringify(last.body)));
  assert(/UNTOUCHED[^]*THE RUBRIC/.test(judged.user) && !judged.user.includes("OUTCOME"));

  project.write("evals/notes/one/make.sh", "echo broken >&2; exit 1");
  (await project.eval(...server.flags(), "--allow-commands")).exits(3).says("scaffold", "broken");
});

Deno.test("a case's runs, limits and variables hold, unless a flag says otherwise", async () => {
  const grader: [object, string] = [{ type: "regex" }, "mode=fast"];
  using project = plugin({ grader }, { runs: 2, max_turns: 2, env: { EVAL_MODE: "fast" } });
  await using server = new ModelServer(
    script([["run_shell", { command: "echo mode=$EVAL_MODE" }]], ({ outputs }) => outputs[0]),
  );
  const flags = [...server.flags(), "--allow-shell", "--no-record", "--json"];
  (await project.eval(...flags)).exits(0).says('"passRate": 1');
  assertEquals(server.calls.length, 4);
  (await project.eval(...flags, "--repeat", "1")).exits(0);
  assertEquals(server.calls.length, 6);
  server.handler = script([["list_files"]]);
  (await project.eval(...flags)).exits(3).says("max_turns");

  project.write("evals/notes/one/prompt.md", markdown({ timeout_seconds: 0.2 }, "Go."));
  server.handler = script([["run_shell", { command: "sleep 600" }]]);
  (await project.eval(...flags)).exits(3).says("timed out after 0.2 s");
});

Deno.test("a skill that is no longer loaded regresses; no skill is not marked down for it", async () => {
  using project = plugin({
    fired: [{ type: "tool_used", tool: "Skill" }],
    styled: [{ type: "regex", arm: "with-only" }, "brief"],
    said: [{ type: "regex" }, "Done"],
  }, { runs: 6 });
  await using server = new ModelServer(script(
    ({ body }) => JSON.stringify(body).includes("Writes notes.") ? [LOAD] : "Done.",
    "Done, in brief.",
  ));
  (await project.eval(...server.flags(), "--against", "none")).exits(0);
  const unscored = new Set(failedIn(project, (skill) => skill === "none"));
  assertEquals([...unscored], ["fired (not scored)", "styled (not scored)"]);
  (await project.run("eval", "--all", ...server.flags())).exits(0).says("demo");
  project.write(SKILL, "---\nname: demo\ndescription: Does things.\n---\nBe brief.\n");
  (await project.eval(...server.flags())).exits(1);
});

Deno.test("cases are no part of the skill, and a shared folder has to be named", async () => {
  using project = plugin({ said: [{ type: "regex" }, "Done"] });
  project.write("skills/other/SKILL.md", "---\nname: other\n---\nOther.\n");
  (await project.eval("--dry-run")).exits(2).says("--suite", "evals");
  (await project.eval("--dry-run", "--suite", "evals/notes")).exits(0).says("1 task");
  (await project.eval("--dry-run", "--suite", "skills")).exits(2).says("the skill itself");

  project.write(SKILL, "---\nname: demo\n---\nSee [it](../../checks/a/graders/g.md).\n");
  project.write("skills/other/SKILL.md", "See [it](../../checks/a/graders/g.md).\n");
  project.write("checks/a/prompt.md", "Go.");
  project.write("checks/a/graders/g.md", markdown({ type: "regex" }, "THE ANSWER"));
  await using server = new ModelServer(
    script([["run_shell", { command: "grep -r ANSWER . || echo nothing" }]], "Done."),
  );
  (await project.eval(...server.flags(), "--allow-shell", "--suite", "checks")).exits(0);
  assertStringIncludes(server.calls[1].outputs[0], "nothing");
});

Deno.test("a case that cannot be judged as it is meant is refused by name", async () => {
  const table: [path: string, text: string, said: string][] = [
    ["case.yaml", "context: {history_file: h.jsonl}", "history_file"],
    ["case.yaml", "context: {scaffold_script: gone.sh}", "gone.sh is missing"],
    ["case.yaml", "context: {add_dirs: [graders]}", "apart from its graders"],
    ["case.yaml", "context: {add_dirs: [../../../skills]}", "leads out"],
    ["case.yaml", "execution: {env: {OPENAI_BASE_URL: x}}", "EVAL_"],
    ["case.yaml", "execution: {append_system_prompt: x}", "append_system_prompt"],
    ["case.yaml", "grader: []", '"graders"'],
    ["case.yaml", "a: [", "not valid YAML"],
    ["prompt.md", "---\nruns: 1\nGo.", "not closed"],
    ["graders/b.md", markdown({ type: "baseline", baseline_file: "b" }), '"baseline"'],
    ["graders/b.md", markdown({ type: "regex", target: "mock_calls" }, "x"), "mock_calls"],
    ["graders/b.md", markdown({ type: "llm" }), '"criteria" is missing'],
    ["../../mocks/server/tool.md", "x", "MCP mocks"],
  ];
  for (const [path, text, said] of table) {
    using project = plugin({ said: [{ type: "regex" }, "Done"] });
    project.write(`evals/notes/one/${path}`, text);
    (await project.eval("--dry-run")).exits(2).says('case "notes/one"', said);
  }
});

Deno.test("an agent CLI gets a case's variables, and its load is seen", async () => {
  using project = plugin({
    fired: [{ type: "tool_used", tool: "Skill" }],
    said: [{ type: "regex" }, "mode=fast"],
  }, { env: { EVAL_MODE: "fast" } });
  const use = { type: "tool_use", id: "1", name: "Skill", input: { skill: "demo" } };
  project.program(
    "claude",
    `cat > /dev/null
echo '${JSON.stringify({ type: "assistant", message: { id: "m", content: [use] } })}'
echo '{"type":"result","subtype":"success","is_error":false,"result":"mode='$EVAL_MODE'"}'`,
  );
  (await project.eval("--agent", "claude", "--json")).exits(0).says('"passRate": 1');
});
