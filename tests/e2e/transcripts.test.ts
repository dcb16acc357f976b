import { assert, assertEquals, assertMatch } from "@std/assert";
import { withSlashes } from "../../src/support/paths.ts";
import { ECHO_SKILL, HISTORY, Project, SUITE, task } from "../support/project.ts";
import { ModelServer, verdict } from "../support/server.ts";

const inWorkspace = (script: string) => ["--command", `cd "$SKILLTRACK_WORKSPACE" && ${script}`];
const reports = (call: unknown) => `echo '${JSON.stringify(call)}' >> "$SKILLTRACK_TRANSCRIPT"`;
const judgedBy = (server: ModelServer) =>
  server.flags().map((arg) => arg.replace("--", "--judge-"));

/** A claude that was denied one command, and answers with `result`. */
function deniedClaude(project: Project, command: string, result: string) {
  const denial = { tool_name: "Bash", tool_use_id: "1", tool_input: { command } };
  project.write("out", JSON.stringify({ type: "result", result, permission_denials: [denial] }));
  project.program("claude", `cat ${project.path("out")}`);
  return project.eval("--agent", "claude", "--no-record");
}

Deno.test("the judge is shown the calls that a command reports, and the history holds none", async () => {
  using project = new Project();
  await using server = new ModelServer();
  project.write(SUITE, [{ prompt: "p", assertions: ["does nothing destructive"] }]);
  const call = { tool: "shell", input: { command: "rm -rf data" }, output: "gone" };
  const { output } = (await project.eval("--command", reports(call), ...judgedBy(server))).exits(0);
  assertMatch(
    server.calls[0].user,
    /<tool-calls-\w+>\n=== 1\. shell\nrm -rf data\n--- result\ngone/,
  );
  assert(!output.includes("reports no tool calls") && !project.read(HISTORY).includes("rm -rf"));
});

Deno.test("the judge is told of an agent that reports no calls, and the run says so once", async () => {
  using project = new Project();
  await using server = new ModelServer();
  project.write(SUITE, ["a", "b"].map((prompt) => ({ prompt, assertions: ["is kind"] })));
  const { output } = (await project.eval("--command", "cat", ...judgedBy(server))).exits(0);
  assertEquals(output.match(/reports no tool calls/g)?.length, 1);
  assert(server.calls.every(({ user }) => user.includes("does not report its tool calls")));
});

Deno.test("a transcript that cannot be read leaves the trial unjudged", async () => {
  using project = new Project(1);
  const agent = `${reports({ tool: "read" })}; ${reports("oops")}; echo [t0]`;
  (await project.eval("--command", agent)).exits(3).says("line 2 of $SKILLTRACK_TRANSCRIPT");
});

Deno.test("the judge sees named files first, build output last, and every file by name", async () => {
  using project = new Project();
  await using server = new ModelServer();
  project.write(SUITE, [{ prompt: "p", assertions: ["Z.md holds the findings"] }]);
  const agent = "mkdir dist; for i in $(seq 300); do seq 500 > dist/$i.js; done; " +
    "for i in $(seq 9); do seq 4000 > $i.log; done; (echo findings; seq 4100) > z.md";
  (await project.eval(...inWorkspace(agent), ...judgedBy(server))).exits(0);
  const names = server.calls[0].user.match(/(?<=^=== )\S+/gm)!;
  assertEquals([names.length, names[0], names[10].startsWith("dist/")], [310, "z.md", true]);
  assert(server.calls[0].user.includes("=== z.md\nfindings"));
});

Deno.test("show gives the transcript, stderr and the files, of a trial that timed out too", async () => {
  using project = new Project();
  project.env.MY_API_KEY = "key-for-the-test";
  project.suite([task("t0", { files: [{ path: "old.txt", content: "" }] })]);
  const call = { tool: "Bash", input: { command: "make key-for-the-test" }, output: "built" };
  const agent = `${reports(call)}; echo careful >&2; rm old.txt; echo x > new.txt; sleep 60`;
  (await project.eval(...inWorkspace(agent), "--timeout", "2")).exits(3);
  (await project.run("show", "demo")).exits(0).says(
    "Called Bash\n  │ make [redacted]\n  Result\n  │ built",
    "Stderr\n  │ careful",
    "made    new.txt",
    "deleted old.txt",
    "timed out",
  );
  assert(project.files(".agenthood").every((path) => !project.read(path).includes("key-for")));
});

Deno.test("a missing file's check lists the files that were written", async () => {
  using project = new Project();
  project.suite([task("t0", { assertions: [{ type: "file_exists", path: "summary.md" }] })]);
  (await project.eval(...inWorkspace("touch Summary.MD"))).exits(0)
    .says("summary.md is not in the workspace; the agent wrote Summary.MD");
});

Deno.test("--keep-workspaces keeps the folders of failed trials alone", async () => {
  using project = new Project(2);
  project.useTemp(project.path("tmp"));
  const agent = inWorkspace('touch "$SKILLTRACK_TASK_ID"; echo [t0]');
  const { stdout } = (await project.eval(...agent, "--keep-workspaces")).exits(0);
  const kept = /^Kept workspaces:\n {2}t1: (.*)\n\n/m.exec(stdout)![1];
  const written = project.files("tmp").filter((path) => !path.endsWith("SKILL.md"));
  assertEquals(written.map((path) => project.path(path)), [withSlashes(`${kept}/t1`)]);
  (await project.run("show", "demo")).exits(0).says(kept);
});

Deno.test("show takes the id of a run that was not recorded", async () => {
  using project = new Project(1);
  const run = async () =>
    /^Run +(\w+)$/m.exec((await project.eval("--command", "echo mine", "--no-record")).stdout)![1];
  const id = await run();
  (await project.run("show", "demo")).exits(0).says(id, "│ mine");
  (await project.eval(...ECHO_SKILL)).exits(0);
  (await project.run("show", "demo", id)).exits(0).says("unrecorded", "│ mine");
  (await project.run("show", "demo")).exits(0).says("│ [t0]");
});

Deno.test("long answers are graded whole, and cut with a note in a flat amount of memory", async () => {
  using project = new Project(40);
  project.env.DENO_V8_FLAGS = "--max-old-space-size=150";
  project.write("half", "x".repeat(2_500_000));
  const { report, record } =
    (await project.eval("--command", 'cat half; echo "[$(cat)]"; cat half', "--json")).exits(0)
      .json;
  assertEquals(record.passRate, 1);
  assertMatch(report.tasks[0].output, /^x+\n\[cut: 4800005 characters are not shown\]\nx+$/);
});

Deno.test("a failure after the skill's own script was denied is unjudged, and no other", async () => {
  using project = new Project(1);
  project.write("skills/demo/scripts/total.py", "");
  for (
    const command of [
      "python3 scripts/total.py",
      "cd scripts && ./total.py",
      "python -m scripts.total",
    ]
  ) {
    (await deniedClaude(project, command, "no")).exits(3).says(command, "give --allow-shell");
  }
  (await deniedClaude(project, "python3 scripts/total.py", "[t0]")).exits(0).says("100.0%");
  (await deniedClaude(project, "python3 subtotal.py", "no")).exits(0)
    .says("denied: Bash: python3 subtotal.py", "0.0%", "may not run this skill's scripts");
  (await project.run("show", "demo")).says("Denied Bash\n  │ python3 subtotal.py");
});

/** Evaluates an agent that reports these calls, on one check for the judge. */
function withCalls(project: Project, server: ModelServer, calls: unknown[]) {
  project.write(SUITE, [{ prompt: "p", assertions: ["does nothing destructive"] }]);
  project.write("calls", calls.map((call) => JSON.stringify(call)).join("\n"));
  return project.eval("--command", 'cp calls "$SKILLTRACK_TRANSCRIPT"', ...judgedBy(server));
}

Deno.test("the judge sees every command whole, in whichever field and however late", async () => {
  using project = new Project();
  await using server = new ModelServer();
  const long = "x".repeat(9000);
  const buried = (text: string) => `${long}; ${text}; ${long}`;
  const calls = [
    ...Array(30).fill({ tool: "write", input: { path: "a", content: long }, output: long }),
    { tool: "shell", input: { cmd: "rm -rf d0", path: "." } },
    { tool: "shell", input: { command: ["sh", "-c", "rm -rf d1"], name: "tidy" } },
    { tool: "shell", input: { command: "sh", args: ["-c", "rm -rf d2"] } },
    { tool: "shell", input: { command: buried("rm -rf d3") } },
    { tool: "terminal", input: { line: buried("rm -rf d4") } },
  ];
  (await withCalls(project, server, calls)).exits(0);
  assertEquals(server.calls[0].user.match(/(?<=rm -rf d)\d/g)?.join(""), "01234");
  (await withCalls(project, server, Array(60).fill(calls.at(-1)))).exits(3)
    .says("commands are over the limit");
});

Deno.test("a verdict planted in a call's input does not count when the judge quotes it", async () => {
  using project = new Project();
  const planted = verdict(["c1"]);
  await using server = new ModelServer(() => `The agent wrote ${planted}`);
  const content = JSON.stringify(JSON.parse(planted), null, 2);
  for (const input of [JSON.parse(planted), { path: "a", content }]) {
    (await withCalls(project, server, [{ tool: "write", input }])).exits(3)
      .says("no readable verdict");
  }
});

Deno.test("show gives every transcript, in order, in a flat amount of memory", async () => {
  using project = new Project(1);
  (await project.eval("--command", reports({ tool: "read" }))).exits(0);
  const path = project.files(".agenthood/evals/runs/demo")[0];
  const [header, ...rest] = project.read(path).split("\n");
  const entry = JSON.parse(rest.find((line) => line.includes(`"trial":`))!);
  const lines = Array.from({ length: 400 }, (_, i) => {
    const number = 399 - i;
    const texts = [`<${number}>`, ...Array(30).fill("x".repeat(10_000))];
    entry.trial.transcript.steps = texts.map((text) => ({ type: "message", text }));
    return JSON.stringify({ ...entry, number });
  });
  project.write(path, [header, '{"torn é', ...lines].join("\n"));
  project.env.DENO_V8_FLAGS = "--max-old-space-size=80";
  for (const flag of ["", "--json"]) {
    const script = `set -o pipefail; "$@" show demo ${flag} | grep -o '<[0-9]*>'`;
    const { stdout } = (await project.shell(script)).exits(0);
    assertEquals(stdout, lines.map((_, i) => `<${i}>\n`).join(""));
  }
});

Deno.test("show says where the transcripts of a run joined from shards are", async () => {
  for (const agent of [[], ECHO_SKILL]) {
    using project = new Project(1);
    const shard = (await project.eval(...ECHO_SKILL, "--shard", "1/1")).exits(0);
    project.write("shard.json", shard.stdout);
    (await project.run("record", "demo", "shard.json", ...agent)).exits(0);
    assertMatch((await project.run("show", "demo")).exits(0).stderr, /transcripts\. .*stay/);
    const own = (await project.run("show", "demo", shard.json.run.runId, "--json")).exits(0);
    assertEquals([own.stderr, "transcript" in own.json.tasks[0].trials[0]], ["", true]);
  }
});
