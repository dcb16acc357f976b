// Each CLI's reader, over lines in recorded/ that the real CLI printed for a scripted model, and
// over short made-up runs in the same shapes.
import { assertEquals, assertRejects } from "@std/assert";
import { dirname } from "@std/path/dirname";
import type { CliCall, CliEnding } from "../../../src/agents/clis/cli.ts";
import { savedEventsFile } from "../../../src/agents/clis/copilot/home.ts";
import { recordEvents } from "../../../src/agents/clis/driver.ts";
import { CLI_NAMES, type CliName, CLIS } from "../../../src/agents/clis/registry.ts";
import { TriggerDecided } from "../../../src/agents/offer.ts";
import { Recorder } from "../../../src/agents/recorder.ts";
import { toolCallsIn } from "../../../src/evals/trial.ts";
import { Secrets } from "../../../src/support/secrets.ts";
import { withTempDir } from "../../../src/support/tempDir.ts";

const recorded = (file: string): unknown[] =>
  Deno.readTextFileSync(new URL(`recorded/${file}.jsonl`, import.meta.url)).trim().split("\n")
    .map((line) => JSON.parse(line));

/** One run's output. `saved` is what copilot has written to its session by the end of the run. */
interface Output {
  lines: unknown[];
  saved?: unknown[];
}

/** Feeds the runs of one conversation to a reader, and says what the transcript then holds. */
function play(name: CliName, runs: Output[], recorder = new Recorder(new Secrets())) {
  return withTempDir(async (scratch) => {
    const call: CliCall = {
      role: "agent",
      program: name,
      prompt: "",
      followUps: [],
      extraArgs: [],
      scripts: [],
      allowShell: false,
      isolate: true,
      workspace: "/workspace",
      scratch,
    };
    // codex falls back on the user's home if its throwaway home holds no session.
    const thread = (runs[0].lines[0] as { thread_id?: string }).thread_id;
    if (thread) write(`${codexSessionFolder(scratch)}/${thread}.jsonl`, []);

    const emit = recordEvents(recorder);
    let turns = 0;
    const reader = (await CLIS[name].load()).reader((event) => {
      if (event.type === "turn") turns++;
      emit(event);
    }, call);
    let ending: CliEnding = {};
    for (const { lines, saved } of runs) {
      if (saved) write(savedEventsFile(call), saved);
      try {
        lines.forEach((line) => reader.read(line));
      } finally {
        reader.close?.();
      }
      const exited = { code: 0, stdout: "", stderr: "" };
      ending = await reader.end(exited, () => Promise.resolve(exited));
    }
    const { inputTokens, cachedTokens, outputTokens, costUsd } = recorder.usage;
    return {
      answer: ending.answer,
      error: ending.error,
      isCutOff: ending.isCutOff ?? false,
      hasSession: reader.session !== undefined,
      calls: toolCallsIn(recorder.transcript).map(({ kind, status }) => `${kind} ${status}`),
      tokens: [inputTokens, cachedTokens, outputTokens],
      costUsd: costUsd && Number(costUsd.toFixed(6)),
      turns,
    };
  });
}

function write(path: string, lines: unknown[]) {
  Deno.mkdirSync(dirname(path), { recursive: true });
  Deno.writeTextFileSync(path, lines.map((line) => `${JSON.stringify(line)}\n`).join(""));
}

function codexSessionFolder(scratch: string) {
  const now = new Date();
  const parts = [now.getFullYear(), now.getMonth() + 1, now.getDate()];
  return `${scratch}/codex/sessions/${parts.map((part) => `${part}`.padStart(2, "0")).join("/")}`;
}

type Expected = Partial<Awaited<ReturnType<typeof play>>>;

function check(name: CliName, title: string, runs: Output[], expected: Expected) {
  Deno.test(`${name}'s reader: ${title}`, async () => {
    const actual = await play(name, runs);
    assertEquals(actual, { ...actual, ...expected });
  });
}

const ALL_TOOLS = ["skill ok", "read ok", "write ok", "shell ok"];
const RECORDED: Record<CliName, [first: Expected, afterFollowUp: Expected]> = {
  claude: [
    { calls: ALL_TOOLS, tokens: [600, 100, 35], turns: 4, costUsd: 0.00272 },
    { tokens: [720, 120, 42], costUsd: 0.003264 },
  ],
  // With no saved session, the follow-up's running total is not counted again.
  codex: [{ calls: ["shell ok", "shell ok", "write ok", "shell ok"], tokens: [600, 100, 35] }, {}],
  copilot: [
    { calls: [...ALL_TOOLS.slice(0, 3), "shell denied"], tokens: [500, 0, 50], turns: 4 },
    { tokens: [600, 0, 60] },
  ],
  gemini: [{ calls: ALL_TOOLS, tokens: [600, 100, 35], turns: 4 }, { tokens: [720, 120, 42] }],
  opencode: [{ calls: ALL_TOOLS, tokens: [600, 100, 35], turns: 4 }, { tokens: [720, 120, 42] }],
};

for (const name of CLI_NAMES) {
  const saved = name === "copilot" ? recorded("copilot.saved") : undefined;
  const first = { lines: recorded(name), saved: saved?.slice(0, 5) };
  const second = { lines: recorded(`${name}.turn2`), saved };
  const answered = { answer: "ANSWER-OK", error: undefined, isCutOff: false, hasSession: true };
  check(name, "a recorded run", [first], { ...answered, ...RECORDED[name][0] });
  check(name, "a recorded follow-up", [first, second], { ...answered, ...RECORDED[name][1] });
  check(name, "unknown lines are no answer", [{ lines: [{ type: "new" }, 1, null] }], {
    answer: undefined,
    calls: [],
  });

  Deno.test(`${name}'s reader: a trigger trial stops when the skill loads`, async () => {
    const recorder = new Recorder(new Secrets());
    const skills = [{ name: "demo", description: "", folder: ".agents/skills/demo" }];
    recorder.watch({ own: "demo", skills, untilLoaded: true });
    await assertRejects(() => play(name, [first], recorder), TriggerDecided);
    assertEquals(recorder.transcript.offer?.loaded, ["demo"]);
    assertEquals(toolCallsIn(recorder.transcript).length, 1);
    // opencode prints a step's usage after its calls, so the stop must wait for it.
    if (name === "opencode") assertEquals(recorder.usage.inputTokens, 120);
  });
}

const claudeBlock = (type: string, block: unknown) => ({ type, message: { content: [block] } });
const claudeCall = claudeBlock("assistant", { type: "tool_use", id: "1", name: "Bash", input: {} });
const claudeError = claudeBlock("user", { type: "tool_result", tool_use_id: "1", is_error: true });
const claudeResult = (keys: object) => ({ type: "result", result: "Hi", usage: {}, ...keys });
const claudeDenial = (id: string) => ({ tool_name: "Bash", tool_use_id: id, tool_input: {} });
const codexCommand = (output: string) => ({
  type: "item.completed",
  item: { type: "command_execution", command: "x", aggregated_output: output, status: "failed" },
});
const codexFailure = (message: string) => ({ type: "turn.failed", error: { message } });
const copilotCall = (result: object) => [
  { type: "tool.execution_start", data: { toolCallId: "1", toolName: "bash" } },
  { type: "tool.execution_complete", data: { toolCallId: "1", ...result } },
];
const copilotSays = (content: string, keys = {}) => ({
  type: "assistant.message",
  data: { content },
  ...keys,
});
const geminiSays = (content: string) => ({ type: "message", role: "assistant", content });
const geminiCall = (type: string) => [
  { type: "tool_use", tool_name: "run_shell_command", tool_id: "1" },
  { type: "tool_result", tool_id: "1", error: { type, message: "No." } },
];
const GEMINI_DONE = { type: "result", status: "success" };
const opencodeCall = (state: object) => ({ part: { type: "tool", tool: "bash", state } });
const opencodeStep = (keys: object) => ({ part: { type: "step-finish", ...keys } });

const MADE_UP: [CliName, title: string, lines: unknown[], Expected][] = [
  ["claude", "a cut-off reply", [claudeResult({ stop_reason: "max_tokens" })], { isCutOff: true }],
  ["claude", "an API error", [claudeResult({ is_error: true })], { error: "Hi" }],
  ["claude", "a failed call", [claudeCall, claudeError], { calls: ["shell error"] }],
  ["claude", "a denial, then its error", [
    claudeCall,
    { subtype: "permission_denied", tool_use_id: "1" },
    claudeError,
  ], { calls: ["shell denied"] }],
  ["claude", "denials that only the result lists", [
    claudeCall,
    claudeResult({ permission_denials: [claudeDenial("1"), claudeDenial("2")] }),
  ], { calls: ["shell denied", "shell denied"] }],
  ["claude", "a guessed cost", [
    claudeResult({ total_cost_usd: 1, modelUsage: { m: { costBasis: "unknown" } } }),
  ], { costUsd: undefined }],
  ["codex", "a failed call", [codexCommand("no such file")], { calls: ["shell error"] }],
  ["codex", "a denial", [codexCommand("Read-only file system")], { calls: ["shell denied"] }],
  ["codex", "a failed turn", [codexFailure("Down")], { error: "Down", isCutOff: false }],
  ["codex", "a cut-off reply", [codexFailure("max_output_tokens")], { isCutOff: true }],
  ["copilot", "a failed call", copilotCall({ success: false }), { calls: ["shell error"] }],
  [
    "copilot",
    "a failed command",
    copilotCall({ success: true, shellExecution: { exitCode: 3 } }),
    { calls: ["shell error"] },
  ],
  ["copilot", "a subagent's answer", [copilotSays("Hi"), copilotSays("No", { agentId: "a" })], {
    answer: "Hi",
  }],
  ["copilot", "an error", [{ type: "session.error", data: { message: "Down" } }], {
    error: "Down",
  }],
  ["gemini", "a denial", geminiCall("policy_violation"), { calls: ["shell denied"] }],
  ["gemini", "a failed call after some text", [
    geminiSays("First this."),
    ...geminiCall("execution_failed"),
    geminiSays("H"),
    geminiSays("i"),
    GEMINI_DONE,
  ], { calls: ["shell error"], answer: "Hi" }],
  ["gemini", "an error before a claimed success", [
    { type: "error", severity: "error", message: "Too many turns" },
    GEMINI_DONE,
  ], { error: "Too many turns" }],
  ["opencode", "reasoning and cached tokens", [
    opencodeStep({ tokens: { input: 1, output: 2, reasoning: 4, cache: { read: 8, write: 16 } } }),
  ], { tokens: [25, 8, 6] }],
  ["opencode", "an unknown price", [opencodeStep({ cost: 0 })], { costUsd: undefined }],
  ["opencode", "a cut-off reply", [opencodeStep({ reason: "length" })], { isCutOff: true }],
  ["opencode", "a filtered reply", [opencodeStep({ reason: "content-filter" })], {
    error: 'the reply ended with "content-filter"',
  }],
  ["opencode", "denied and failed calls", [
    opencodeCall({ error: "The user rejected permission to use this." }),
    opencodeCall({ output: "", metadata: { exit: 1 } }),
  ], { calls: ["shell denied", "shell error"] }],
];
for (const [name, title, lines, expected] of MADE_UP) check(name, title, [{ lines }], expected);

check("copilot", "a cut-off reply", [{
  lines: [copilotSays("H")],
  saved: [{ type: "session.usage_record", data: { usage: { finishReason: "length" } } }],
}], { isCutOff: true });
