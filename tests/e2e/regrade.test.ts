import { assert, assertEquals } from "@std/assert";
import { ECHO_SKILL, Project, repoPath, SUITE } from "../support/project.ts";

const has = (value: string) => ({ type: "contains", value });
const suite = (project: Project, ...evals: unknown[]) => project.write(SUITE, { evals });
const stored = (project: Project) => project.files(".agenthood").map((path) => project.read(path));
const judge = (score: number) => `echo '{"results":[{"id":"c1","reason":"so","score":${score}}]}'`;
type Gap = { task: string; check?: string };

Deno.test("regrade lists a mended check, with no agent call and nothing stored", async () => {
  using project = new Project();
  const file = (content: string) => [{ path: "in.txt", content }];
  suite(
    project,
    { id: "a", prompt: "a", assertions: [has("[t0]"), has("[typo]")] },
    { id: "b", prompt: "b", assertions: [has("[t1]")] },
    { id: "c", prompt: "c", files: file("1"), assertions: [has("[t2]")] },
  );
  await project.eval(...ECHO_SKILL);
  const before = stored(project);
  (await project.run("regrade", "demo")).exits(0).says("No grade changed.");

  suite(
    project,
    { id: "renamed", prompt: "a", assertions: [has("[t0]"), has("[t3]")] },
    { id: "b", prompt: "b!", assertions: [has("[no]")] },
    { id: "c", prompt: "c", files: file("2"), assertions: [has("[no]")] },
  );
  const { json } = (await project.run("regrade", "demo", "1", "--json")).exits(3);
  assertEquals(json.changes, [{
    task: "renamed",
    trial: 1,
    before: false,
    after: true,
    checks: [{ label: 'contains "[t3]"', before: false, after: true }],
  }]);
  assertEquals(json.notRegraded.map(({ task }: Gap) => task), ["b", "c"]);
  assertEquals(stored(project), before);
});

Deno.test("regrade reads kept files and calls, and grades nothing that was not kept", async () => {
  using project = new Project();
  project.env.DEMO_API_KEY = "sk-0123456789abcdef";
  const files = [{ path: "in.txt", content: "given" }, { path: "old.txt", content: "x" }];
  suite(project, { id: "a", prompt: "a", files, assertions: [has("done")] });
  const agent = `cd "$SKILLTRACK_WORKSPACE"; echo hello > out.txt; seq 20000 > big.txt; rm old.txt
    mkdir empty; echo "$DEMO_API_KEY" > key.txt; echo "done $DEMO_API_KEY"
    echo '{"tool":"shell","input":{"command":"ls"}}' > "$SKILLTRACK_TRANSCRIPT"`;
  (await project.eval("--command", agent)).exits(0);

  const inFile = (path: string, value: string) => ({ type: "file_contains", path, value });
  const checks = {
    written: inFile("out.txt", "hello"),
    given: inFile("in.txt", "given"),
    exists: { type: "file_exists", path: "big.txt" },
    called: { type: "tool_used", tool: "shell" },
    wrong: inFile("out.txt", "bye"),
    deleted: { type: "file_exists", path: "old.txt" },
    uncalled: { type: "tool_used", tool: "read" },
    cut: inFile("big.txt", "19999"),
    secretFile: inFile("key.txt", "sk-"),
    secretAnswer: has("sk-"),
    folder: { type: "dir_exists", path: "empty" },
    command: { type: "command_succeeds", command: `touch ${project.path("ran")}` },
  };
  const assertions = Object.entries(checks).map(([description, check]) => ({
    ...check,
    description,
  }));
  suite(project, { id: "a", prompt: "a", files, assertions });
  const { json } = (await project.run("regrade", "demo", "--json")).exits(3);
  assertEquals(json.changes[0].checks.map(({ label }: { label: string }) => label), [
    "wrong",
    "deleted",
    "uncalled",
  ]);
  assertEquals(json.notRegraded.map(({ check }: Gap) => check), [
    "cut",
    "secretFile",
    "secretAnswer",
    "folder",
    "command",
  ]);
  assert(!project.files().includes("ran"));

  suite(project, { id: "a", prompt: "a", files, assertions: [checks.written, checks.cut] });
  assertEquals((await project.run("regrade", "demo", "--json")).exits(3).json.trials.regraded, 0);
});

Deno.test("regrade asks another judge, with consent and within --max-calls", async () => {
  using project = new Project();
  const cases = (check: unknown) =>
    ["a", "b"].map((id) => ({ id, prompt: id, assertions: [check] }));
  suite(project, ...cases("Is kind"));
  (await project.eval(...ECHO_SKILL, "--judge-command", judge(1))).exits(0);
  (await project.run("regrade", "demo")).exits(2).says("needs a judge");

  const judgeCommand = `echo x >> ${project.path("calls")}; ${judge(0)}`;
  project.write(".agenthood/config.json", { eval: { judgeCommand } });
  (await project.run("regrade", "demo")).exits(2).says("consent");
  const limited = await project.run("regrade", "demo", "--trust-config", "--max-calls", "1");
  limited.exits(3).says("pass → fail", "Not regraded", "--max-calls", "1 trial regraded");
  assertEquals(project.read("calls"), "x\n");

  suite(project, ...cases(has("[t0]")));
  (await project.run("regrade", "demo")).exits(0).says("2 trials regraded");
});

Deno.test("regrade works on the answers that 0.1.0 stored", async () => {
  using project = new Project();
  (await project.shell(`cp -r '${repoPath("tests/fixtures/format-1-full")}/.' .`)).exits(0);
  project.write(SUITE, project.read(SUITE).replace('"[d]"', '"[a]"'));
  const { json } = (await project.run("regrade", "demo", "5157a9b9a0bf", "--json")).exits(3);
  assertEquals(json.changes.map(({ task, after }: Record<string, unknown>) => [task, after]), [[
    "d",
    null,
  ]]);
  assertEquals(json.notRegraded.map(({ task }: Gap) => task), ["c", "c", "d", "d"]);
  assertEquals(json.trials.regraded, 2);
});
