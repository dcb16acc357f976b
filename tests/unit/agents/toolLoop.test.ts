import { assert, assertEquals, assertRejects } from "@std/assert";
import {
  CallError,
  type Chat,
  type ChatModel,
  type ToolOutput,
} from "../../../src/agents/model.ts";
import { modelAgent } from "../../../src/agents/modelAgent.ts";
import { Recorder } from "../../../src/agents/recorder.ts";
import { withWorkspace } from "../../../src/agents/workspace.ts";
import { NO_USAGE, toolCallsIn } from "../../../src/evals/trial.ts";
import { Budget } from "../../../src/runner/budget.ts";
import { Secrets } from "../../../src/support/secrets.ts";

const SECRET = "sk-made-up-0123456789abcdef";

/** Has a model call one tool `times` times. Gives what it was told, and what was recorded. */
function useTool(name: string, input: unknown, { allowShell = false, times = 1 } = {}) {
  const secrets = new Secrets();
  secrets.add(SECRET);
  const told: ToolOutput[] = [];
  const model = {
    chat: (): Chat => (next) => {
      if (Array.isArray(next)) told.push(...next);
      const toolUses = told.length < times ? [{ id: "1", name, input }] : [];
      return Promise.resolve({ text: "", toolUses, usage: NO_USAGE });
    },
  } as unknown as ChatModel;
  const attachments = [{ path: "key.txt", bytes: new TextEncoder().encode(SECRET) }];
  return withWorkspace({ attachments }, async (workspace) => {
    const agent = await modelAgent(model, { tools: true, allowShell }).withTools!();
    const recorder = new Recorder(secrets);
    const budget = new Budget({ timeout: 60, interrupt: new AbortController().signal, secrets });
    const request = { taskId: "t", input: "", followUps: [], attachments: [], workspace };
    await agent.run(request, recorder, budget);
    return { told: told[0], call: toolCallsIn(recorder.transcript)[0], spent: budget.spent };
  });
}

for (const command of ["cat key.txt", "cat key.txt; exit 1"]) {
  Deno.test(`the model is not shown a secret that "${command}" prints`, async () => {
    const { told, spent } = await useTool("run_shell", { command: `echo seen; ${command}` }, {
      allowShell: true,
    });
    assert(told.text.includes("seen") && !told.text.includes(SECRET), told.text);
    assertEquals([told.isError, spent.calls], [command.includes("exit"), 0]);
  });
}

const CALLS: [tool: string, input: unknown, status: string][] = [
  ["read_file", { path: "key.txt" }, "ok"],
  ["write_file", { path: "new/a.txt", content: "" }, "ok"],
  ["read_file", { path: "missing.txt" }, "error"],
  ["read_file", { path: 1 }, "error"],
  ["write_file", { path: ".", content: "" }, "error"],
  ["no_such_tool", {}, "error"],
  ["read_file", { path: "../SKILL.md" }, "denied"],
  ["write_file", { path: "../a.txt", content: "" }, "denied"],
  ["run_shell", { command: "true" }, "denied"],
];
for (const [tool, input, status] of CALLS) {
  Deno.test(`${tool} ${JSON.stringify(input)} is ${status}, and the model is told so`, async () => {
    const { told, call } = await useTool(tool, input);
    assertEquals([call.status, told.isError], [status, status !== "ok"]);
  });
}

Deno.test("the tool loop allows 30 model calls for a prompt, and no more", async () => {
  await useTool("list_files", {}, { times: 29 });
  await assertRejects(() => useTool("list_files", {}, { times: 30 }), CallError, "30 turns");
});
