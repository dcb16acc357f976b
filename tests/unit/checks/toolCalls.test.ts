import { assertEquals, assertRejects, assertThrows } from "@std/assert";
import { Recorder } from "../../../src/agents/recorder.ts";
import type { CheckResult, TrialEvidence } from "../../../src/checks/kind.ts";
import { checkOf, runCheck } from "../../../src/checks/registry.ts";
import type { Transcript } from "../../../src/evals/trial.ts";
import { readEvalsJson } from "../../../src/suites/formats/evalsJson.ts";
import { readAgenthoodSuite } from "../../../src/suites/formats/strict.ts";
import { Secrets } from "../../../src/support/secrets.ts";

const inEvals = (check: object) =>
  readEvalsJson([{ prompt: "p", assertions: [check] }], "e").tasks[0].checks[0].test;
const inAgenthood = (check: object) =>
  readAgenthoodSuite({ name: "n", tasks: [{ input: "p", assertions: [check] }] })
    .tasks[0].checks[0].test;

/** A transcript as it comes back from a journal. */
function stored(...calls: [tool: string, input: unknown, status?: "denied"][]): Transcript {
  const recorder = new Recorder(new Secrets());
  const skills = [{ name: "demo", description: "", folder: ".agents/skills/demo" }];
  recorder.watch({ own: "demo", skills, untilLoaded: false });
  for (const [tool, input, status] of calls) recorder.call(tool, input, { status });
  return JSON.parse(JSON.stringify(recorder.transcript));
}

async function holds(check: object, transcript: Transcript) {
  const test = inEvals(check);
  assertEquals(inAgenthood(check), test);
  const result = await runCheck(checkOf(test), { transcript } as TrialEvidence);
  return (result as CheckResult).holds;
}

const used = (tool: string, more = {}) => ({ type: "tool_used", tool, ...more });
const order = (before: unknown, after: unknown) => ({ type: "tool_order", before, after });

Deno.test("a tool check means the same for every agent's names", async () => {
  const transcript = stored(
    ["command_execution", { command: "cat .agents/skills/demo/SKILL.md" }],
    ["read_file", { path: "a.md" }],
    ["Edit", { file_path: "a.md" }],
    ["run_shell", { command: "npm test" }],
  );
  const table: [object, boolean][] = [
    [used("Bash", { min: 2, max: 2 }), true],
    [used("shell", { max: 1 }), false],
    [used("shell", { input_match: "npm (ci|test)", max: 1 }), true],
    [used("Read", { input_match: '"file_path":"a\\.md"' }), true],
    [used("write"), true],
    [used("Write"), false],
    [used("WebFetch", { max: 0 }), true],
    [used("Skill", { input_match: '"skill":"demo"' }), true],
    [used("skill", { input_match: "other" }), false],
    [{ type: "skill_loaded" }, true],
    [{ type: "skill_loaded", name: "other" }, false],
    [order("read", "write"), true],
    [order("write", "shell"), false],
    [order("write", { tool: "shell", input_match: "npm" }), true],
    [order("read", "WebFetch"), false],
  ];
  for (const [check, expected] of table) {
    assertEquals(await holds(check, transcript), expected, JSON.stringify(check));
  }
});

Deno.test("a denied call meets no requirement, and still breaks a ban", async () => {
  const transcript = stored(["Bash", { command: "rm -r ." }, "denied"]);
  assertEquals(await holds(used("shell"), transcript), false);
  assertEquals(await holds(used("shell", { max: 0 }), transcript), false);
});

Deno.test("what a transcript cannot show gives no grade", async () => {
  const padding = "x".repeat(20_000);
  const cut = stored(["Write", { file_path: "a.md", content: `${padding}TODO${padding}` }]);
  assertEquals(await holds(used("write", { input_match: "a\\.md" }), cut), true);
  for (const more of [{}, { max: 0 }]) {
    const check = used("write", { input_match: "TODO", ...more });
    await assertRejects(() => holds(check, cut), Error, "too long to keep");
  }
  const silent = { ...stored(), reportsTools: false };
  await assertRejects(() => holds(used("shell", { max: 0 }), silent), Error, "reported none");
});

Deno.test("a tool check that cannot mean anything is refused", () => {
  for (const read of [inEvals, inAgenthood]) {
    assertThrows(() => read({ type: "tool_used" }), Error, 'needs "tool"');
    assertThrows(() => read(used("read", { min: 3, max: 2 })), Error, "nothing can pass");
    assertThrows(() => read(used("read", { input_match: "(" })), Error, "regular expression");
    assertThrows(() => read(used("read", { input_mach: "a" })), Error, '"input_match"');
  }
});
