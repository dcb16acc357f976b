import * as v from "valibot";
import { Tokens } from "../models/usage.ts";
import type { Recorder } from "../recorder.ts";
import { as, type Cli, type Ending, givesFlag, type Reader } from "./cli.ts";

const Item = v.object({
  type: v.literal("item.completed"),
  item: v.looseObject({
    type: v.string(),
    text: v.optional(v.string()),
    command: v.optional(v.string()),
    aggregated_output: v.optional(v.string()),
    status: v.optional(v.string()),
  }),
});
const Completed = v.object({
  type: v.literal("turn.completed"),
  usage: v.nullish(
    v.object({ input_tokens: Tokens, cached_input_tokens: Tokens, output_tokens: Tokens }),
    {},
  ),
});
const Failed = v.object({
  type: v.literal("turn.failed"),
  error: v.fallback(v.object({ message: v.string() }), { message: "the turn failed" }),
});
const Notice = v.object({ type: v.literal("error"), message: v.string() });

const NOT_TOOLS = ["agent_message", "reasoning", "error", "todo_list"];

function reader(recorder: Recorder): Reader {
  let answer = "";
  let ending: Ending | undefined;
  let notice: string | undefined;
  return {
    event(event) {
      const item = as(Item, event)?.item;
      if (item?.type === "agent_message") recorder.say(answer = item.text ?? "");
      if (item && !NOT_TOOLS.includes(item.type)) {
        const { type, id: _, aggregated_output: output, status, ...input } = item;
        recorder.call(type, input, { output, status: status === "failed" ? "error" : "ok" });
      }
      const usage = as(Completed, event)?.usage;
      if (usage) {
        ending ??= { answer };
        recorder.spend({
          inputTokens: usage.input_tokens,
          cachedTokens: usage.cached_input_tokens,
          outputTokens: usage.output_tokens,
        });
      }
      const error = as(Failed, event)?.error.message;
      if (error !== undefined) ending = { error };
      // It may be only a notice that it is reconnecting.
      notice = as(Notice, event)?.message ?? notice;
    },
    end: () => ending ?? { error: notice },
  };
}

const PERMISSION_FLAGS = [
  "--sandbox",
  "-s",
  "--approve-for-me",
  "--yolo",
  "--dangerously-bypass-approvals-and-sandbox",
];

export const CODEX: Cli = {
  skillHome: ".agents/skills",
  permissionFlags: PERMISSION_FLAGS,
  reader,
  launch: (call) => ({
    args: [
      ...["exec", "--json", "--skip-git-repo-check"],
      ...call.model ? ["--model", call.model] : [],
      ...call.role === "agent" && !givesFlag(call, PERMISSION_FLAGS)
        ? ["--sandbox", "workspace-write"]
        : [],
      ...call.extraArgs,
      "-",
    ],
    stdin: call.prompt,
  }),
};
