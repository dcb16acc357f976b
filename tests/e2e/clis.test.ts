// The agent CLIs here are fakes that print what each one's documentation describes.
import { assert, assertEquals } from "@std/assert";
import { Project, SUITE } from "../support/project.ts";
import { verdict } from "../support/server.ts";

const lines = (...events: unknown[]) => events.map((event) => JSON.stringify(event)).join("\n");

const FAKES = {
  claude: {
    args: "-p --output-format json --model m --permission-mode acceptEdits --mine",
    home: ".claude",
    answer: (result: string) =>
      lines([{ type: "system" }, {
        type: "result",
        subtype: "success",
        is_error: false,
        result,
        usage: { input_tokens: 1, cache_read_input_tokens: 4, output_tokens: 7 },
      }]),
    errors: [
      lines({ type: "result", subtype: "success", is_error: true, result: "API Error: boom" }),
      lines({ type: "result", subtype: "error_max_turns", errors: ["boom"] }),
    ],
  },
  codex: {
    args: "exec --json --skip-git-repo-check --model m --sandbox workspace-write --mine -",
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
    args: "-p Respond to the request above. -o json --model m --approval-mode auto_edit --mine",
    home: ".agents",
    answer: (response: string) =>
      `Loaded cached credentials.\n${
        JSON.stringify(
          {
            response,
            stats: {
              models: { a: { tokens: { prompt: 2, total: 5 } }, b: { tokens: { total: 7 } } },
            },
          },
          null,
          2,
        )
      }`,
    errors: [lines({ response: "", error: { type: "ApiError", message: "boom" } })],
  },
  opencode: {
    args: "run --format json --model m --mine",
    home: ".agents",
    answer: (text: string) =>
      lines(
        { type: "text", part: { text: "Let me look." } },
        {
          type: "step_finish",
          part: {
            reason: "tool-calls",
            tokens: { input: 1, output: 1, cache: { read: 3, write: 0 } },
          },
        },
        { type: "text", part: { text } },
        { type: "step_finish", part: { reason: "stop", tokens: { input: 3, output: 4 } } },
      ),
    errors: [
      lines({ type: "text", part: { text: "[t0]" } }, {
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
    project.write("agent.out", fake.answer("the answer"));
    project.write("judge.out", fake.answer(verdict(["c1"])));
    project.env.CLAUDECODE = "1";
    project.program(
      name,
      `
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
    assertEquals(project.read("agent.args").trim(), fake.args);
    assert(
      project.read("agent.prompt").startsWith(
        `Read the skill in ${fake.home}/skills/demo/SKILL.md`,
      ),
    );
    assert(project.read("judge.prompt").includes("the answer"));
    assert(!/--mine|--permission-mode|--sandbox|--approval-mode/.test(project.read("judge.args")));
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

Deno.test("--agent names a CLI that is not installed", async () => {
  using project = new Project();
  project.env.PATH = project.path("empty");
  (await project.eval("--agent", "codex")).exits(2).says("Cannot find codex on PATH");
});
