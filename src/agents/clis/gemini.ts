import * as v from "valibot";
import { Tokens } from "../models/usage.ts";
import type { Recorder } from "../recorder.ts";
import { as, type Cli, type Ending, givesFlag, type Reader } from "./cli.ts";

const Message = v.object({ message: v.string() });
const Said = v.object({
  type: v.literal("message"),
  role: v.literal("assistant"),
  content: v.string(),
});
const Call = v.object({
  type: v.literal("tool_use"),
  tool_name: v.string(),
  tool_id: v.string(),
  parameters: v.optional(v.unknown()),
});
const CallResult = v.object({
  type: v.literal("tool_result"),
  tool_id: v.string(),
  output: v.optional(v.string()),
  error: v.optional(v.object({ type: v.optional(v.string()), message: v.string() })),
});
const Result = v.object({
  type: v.literal("result"),
  status: v.string(),
  error: v.optional(Message),
  stats: v.optional(v.object({ total_tokens: Tokens, input_tokens: Tokens, cached: Tokens }), {}),
});

function reader(recorder: Recorder): Reader {
  let said = "";
  let ending: Ending = {};
  return {
    event(event) {
      said += as(Said, event)?.content ?? "";
      const [call, settled, result] = [as(Call, event), as(CallResult, event), as(Result, event)];
      if (call) {
        // What it says before a tool call is narration, not the answer.
        recorder.say(said);
        said = "";
        recorder.call(call.tool_name, call.parameters, { id: call.tool_id });
      }
      if (settled) {
        const { tool_id, output, error } = settled;
        const status = !error ? "ok" : error.type === "tool_not_registered" ? "denied" : "error";
        recorder.settle(tool_id, { output: error?.message ?? output, status });
      }
      if (result) {
        const { total_tokens, input_tokens: inputTokens, cached: cachedTokens } = result.stats;
        // Only the total counts thinking.
        recorder.spend({ inputTokens, cachedTokens, outputTokens: total_tokens - inputTokens });
        ending = result.status === "success"
          ? { answer: said }
          : { error: result.error?.message ?? result.status };
      }
    },
    end: () => ending,
  };
}

const PERMISSION_FLAGS = ["--approval-mode", "--yolo", "-y"];

export const GEMINI: Cli = {
  skillHome: ".agents/skills",
  permissionFlags: PERMISSION_FLAGS,
  reader,
  launch: (call) => ({
    args: [
      ...["-o", "stream-json"],
      ...call.model ? ["--model", call.model] : [],
      ...call.role === "agent" && !givesFlag(call, PERMISSION_FLAGS)
        ? ["--approval-mode", "auto_edit"]
        : [],
      ...call.extraArgs,
    ],
    stdin: call.prompt,
    // It aborts in a folder that it has not been told to trust.
    env: { GEMINI_CLI_TRUST_WORKSPACE: "true" },
  }),
};
