// The agent CLIs here are fakes, which keeps this quick. tests/agents drives the real ones.
import { assert, assertEquals, assertMatch } from "@std/assert";
import { Project, SUITE } from "../support/project.ts";
import { verdict } from "../support/server.ts";

const lines = (...events: unknown[]) => events.map((event) => JSON.stringify(event)).join("\n");

const FAKES = {
  claude: {
    home: ".claude",
    answer: (result: string) =>
      lines({ type: "system" }, {
        type: "result",
        subtype: "success",
        is_error: false,
        result,
        usage: { input_tokens: 1, cache_read_input_tokens: 4, output_tokens: 7 },
      }),
    errors: [
      lines({ type: "result", subtype: "success", is_error: true, result: "API Error: boom" }),
      lines({ type: "result", subtype: "error_max_turns", errors: ["boom"] }),
    ],
  },
  codex: {
    home: ".agents",
    answer: (text: string) =>
      lines(
        { type: "error", message: "Reconnecting... 1/5" },
        { type: "item.completed", item: { type: "agent_message", text: "Let me look." } },
        { type: "item.completed", item: { type: "agent_message", text } },
        {
          type: "turn.completed",
          usage: { input_tokens: 5, cached_input_tokens: 4, output_tokens: 7 },
        },
      ),
    errors: [
      lines({
        type: "item.completed",
        item: { type: "agent_message", text: "[t0]" },
      }, { type: "turn.failed", error: { message: "boom" } }),
    ],
  },
  gemini: {
    home: ".agents",
    answer: (content: string) =>
      "Loaded cached credentials.\n" + lines(
        { type: "message", role: "assistant", content: "Let me look." },
        { type: "tool_use", tool_name: "read_file", tool_id: "1", parameters: {} },
        { type: "message", role: "assistant", content },
        { type: "result", status: "success", stats: { total_tokens: 12, input_tokens: 5 } },
      ),
    errors: [lines({ type: "result", status: "error", error: { message: "boom" } })],
  },
  opencode: {
    home: ".agents",
    answer: (text: string) =>
      lines(
        { type: "text", part: { type: "text", text: "Let me look." } },
        {
          type: "step_finish",
          part: {
            type: "step-finish",
            reason: "tool-calls",
            tokens: { input: 1, output: 1, cache: { read: 3, write: 0 } },
          },
        },
        { type: "text", part: { type: "text", text } },
        {
          type: "step_finish",
          part: { type: "step-finish", reason: "stop", tokens: { input: 3, output: 4 } },
        },
      ),
    errors: [
      lines({ type: "text", part: { type: "text", text: "[t0]" } }, {
        type: "error",
        error: { name: "APIError", data: { message: "boom" } },
      }),
    ],
  },
};

for (const [name, fake] of Object.entries(FAKES)) {
  Deno.test(`--agent ${name} answers in its workspace, and judges without the skill`, async () => {
    using project = new Project();
    project.write(SUITE, [{ prompt: "x".repeat(200_000), assertions: ["is kind"] }]);
    project.write("agent.out", fake.answer("<think>hm</think>the answer"));
    project.write("judge.out", fake.answer(verdict(["c1"])));
    project.env.CLAUDECODE = "1";
    project.program(
      name,
      `
      test "$1" = debug && exit 1
      prompt=$(cat)
      test "$(basename "$0")" = claude && test -n "$CLAUDECODE" && exit 9
      test -f ${fake.home}/skills/demo/SKILL.md && role=agent || role=judge
      echo "$*" > ${project.dir}/$role.args
      echo "$prompt" > ${project.dir}/$role.prompt
      cat ${project.dir}/$role.out`,
    );
    const { report, record } = (await project.eval(
      "--agent",
      name,
      "--model",
      "m",
      "--agent-arg",
      "--mine",
      "--json",
    )).exits(0).json;
    assertEquals([
      report.tasks[0].output,
      report.tasks[0].tokens,
      record.passRate,
    ], ["the answer", 12, 1]);
    assertMatch(project.read("agent.args"), /--model m\b.* --mine\b/);
    assert(
      project.read("agent.prompt").startsWith(
        `Read the skill in ${fake.home}/skills/demo/SKILL.md`,
      ),
    );
    assert(project.read("judge.prompt").includes("the answer"));
    assert(!project.read("judge.args").includes("--mine"));
  });

  Deno.test(`--agent ${name} reports an error as one, even with exit code 0`, async () => {
    using project = new Project(1);
    project.program(name, `cat ${project.dir}/out`);
    for (const output of [...fake.errors, "boom [t0]"]) {
      project.write("out", output);
      (await project.eval("--agent", name)).exits(3).says("boom");
    }
    assert(project.history().every(({ passRate }) => passRate === -1));
  });
}

Deno.test("--agent stops at once when the CLI is not logged in", async () => {
  using project = new Project(20);
  project.program(
    "gemini",
    `echo x >> ${project.dir}/calls; echo '{"error": {"message": "Please set an Auth method"}}' >&2; exit 41`,
  );
  (await project.eval("--agent", "gemini", "--concurrency", "1")).exits(3).says("Check its login");
  assertEquals(project.read("calls"), "x\n");
});

Deno.test("--agent stops on settings that it cannot read, and does not start the CLI", async () => {
  using project = new Project();
  project.program("claude", `touch ${project.dir}/started`);
  project.write("home/.claude/settings.json", '{"env": {"ANTHROPIC_BASE_URL": ');
  (await project.eval("--agent", "claude")).exits(3).says("settings.json:1", "not valid JSON");
  assert(!project.files().includes("started"));
});

Deno.test("--agent opencode leaves a trial unjudged if a subagent's work is missing", async () => {
  using project = new Project(1);
  const task = { type: "tool", tool: "task", state: { metadata: { sessionId: "s" } } };
  project.write("out", `${lines({ part: task })}\n${FAKES.opencode.answer("[t0]")}`);
  project.program("opencode", `test "$1" = run && cat ${project.dir}/out`);
  (await project.eval("--agent", "opencode")).exits(3).says("what its subagent did");
});

Deno.test("--agent names a CLI that is not installed", async () => {
  using project = new Project();
  project.env.PATH = project.path("empty");
  (await project.eval("--agent", "codex")).exits(2).says("Cannot find codex on PATH");
});
