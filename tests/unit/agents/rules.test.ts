import { assert, assertEquals, assertThrows } from "@std/assert";
import { type AgentChoice, judgeChoice, overlay } from "../../../src/agents/choice.ts";
import { CLIS, configuresAgent, instructsAgent } from "../../../src/agents/clis/registry.ts";
import { CallError } from "../../../src/agents/model.ts";
import { MESSAGES } from "../../../src/agents/models/protocols.ts";
import { refusalOf, type Retryable } from "../../../src/agents/models/refusal.ts";
import { TriggerDecided } from "../../../src/agents/offer.ts";
import { priceAt } from "../../../src/agents/prices.ts";
import { kindOfTool, Recorder } from "../../../src/agents/recorder.ts";
import { toolCallsIn } from "../../../src/evals/trial.ts";
import { Secrets } from "../../../src/support/secrets.ts";

Deno.test("no two CLIs give one tool's name different kinds", () => {
  for (const { tools } of Object.values(CLIS)) {
    for (const [kind, names] of Object.entries(tools)) {
      for (const name of names) assertEquals(kindOfTool(name.toUpperCase()), kind, name);
    }
  }
});

Deno.test("configuresAgent() knows the settings of each CLI, and of git", () => {
  const settings = [
    ".claude/settings.local.json",
    ".claude/.env",
    ".mcp.json",
    ".codex/config.toml",
    ".gemini/policies/a.toml",
    ".github/hooks/a.json",
    "OpenCode.jsonc",
    ".opencode/plugins/a.js",
    ".git/hooks/pre-commit",
  ];
  const plain = ["a/.mcp.json", ".claude/notes.md", ".github/workflows/ci.yml", "settings.json"];
  assertEquals([...settings, ...plain].filter((path) => configuresAgent({ path })), settings);
  assertEquals(["skill.md", "GEMINI.md", "README.md"].map(instructsAgent), [true, true, false]);
});

Deno.test("overlay() drops the old agent's settings only if another agent is named", () => {
  const below: AgentChoice = { provider: "openai", model: "a", baseUrl: "http://a.test" };
  assertEquals(overlay(below, { model: "b" }), { ...below, model: "b" });
  assertEquals(overlay(below, { provider: "openai" }), below);
  assertEquals(overlay(below, { provider: "groq" }), { provider: "groq" });
});

Deno.test("a judge inherits neither a CLI's arguments nor a command", () => {
  assertEquals(judgeChoice({ cli: "claude", cliArgs: ["--yolo"] }, {}).cliArgs, undefined);
  assertEquals(judgeChoice({ command: "x" }, {}), {});
});

Deno.test("a user's own price counts cached input once, at its own rate", async () => {
  const prices = { m: { input: 10, cachedInput: 1, output: 100 } };
  const price = await priceAt(new URL("http://localhost/v1"), "m", prices);
  assertEquals(price!({ inputTokens: 3e6, cachedTokens: 1e6, outputTokens: 1e6 }), 121);
});

function watching(untilLoaded: boolean) {
  const recorder = new Recorder(new Secrets());
  const skills = [{ name: "demo", description: "", folder: "skills/demo" }];
  recorder.watch({ own: "demo", skills, untilLoaded });
  return recorder;
}

Deno.test("a skill is loaded by a call that worked, or by a command that was not denied", () => {
  const calls = [
    ["skill", { skill: "project:demo" }, "ok", true],
    ["skill", { skill: "demo" }, "error", false],
    ["read", { path: "skills/demo/SKILL.md" }, "ok", true],
    ["read", { path: "skills/my-demo/SKILL.md" }, "ok", false],
    ["write", { path: "skills/demo/SKILL.md" }, "ok", false],
    ["bash", { command: "cat skills/demo/SKILL.md; false" }, "error", true],
    ["bash", { command: "cat skills/demo/SKILL.md" }, "denied", false],
  ] as const;
  for (const [tool, input, status, loads] of calls) {
    const recorder = watching(false);
    recorder.call(tool, input, { status });
    assertEquals(recorder.transcript.offer!.loaded, loads ? ["demo"] : [], `${tool} ${status}`);
  }
});

Deno.test("a trigger trial ends at its fifth turn, and any trial at its max_turns", () => {
  const trigger = watching(true);
  for (let turn = 1; turn < 5; turn++) trigger.turn();
  assertThrows(() => trigger.turn(), TriggerDecided);
  const capped = watching(false);
  capped.maxTurns = 7;
  for (let turn = 1; turn < 7; turn++) capped.turn();
  assertThrows(() => capped.turn(), CallError, "max_turns");
});

Deno.test("the recorder redacts every text, and cuts an output but not a command", () => {
  const [secret, long] = ["sk-made-up-0123456789abcdef", "x".repeat(20_000)];
  const secrets = new Secrets();
  secrets.add(secret);
  const recorder = new Recorder(secrets);
  recorder.call("bash", { command: `${secret} ${long}` }, { output: `${secret} ${long}` });
  recorder.say(secret);
  recorder.followUp(secret);
  recorder.log(secret);
  assert(!JSON.stringify(recorder.transcript).includes(secret));
  const [{ target, output }] = toolCallsIn(recorder.transcript);
  assertEquals([target!.includes(long), output!.includes(long)], [true, false]);
});

Deno.test("a server's error is retried, fails one task, or stops the run", () => {
  const endpoint = {
    url: new URL("http://a.test"),
    protocol: MESSAGES,
    keyName: "K",
    isHosted: true,
  };
  const refusal = (status: number, body = "", headers = {}) =>
    refusalOf(new Response(null, { status, headers }), body, endpoint);
  const cases: [status: number, body: string, name: string][] = [
    [302, "", "FatalCallError"],
    [400, "", "BadRequest"],
    [401, "", "FatalCallError"],
    [402, "", "FatalCallError"],
    [403, "", "FatalCallError"],
    [403, "flagged", "CallError"],
    [404, "", "FatalCallError"],
    [408, "", "Retryable"],
    [429, "", "RateLimited"],
    [429, "insufficient_quota", "FatalCallError"],
    [429, "Request too large", "CallError"],
    [500, "", "Retryable"],
    [501, "", "CallError"],
  ];
  assertEquals(cases.map(([status, body]) => [status, body, refusal(status, body).name]), cases);
  assertEquals(refusal(500, "", { "x-should-retry": "false" }).name, "CallError");
  assertEquals((refusal(429, "", { "retry-after": "2" }) as Retryable).waitMs, 2000);
});
