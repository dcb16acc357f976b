import * as v from "valibot";
import { asText } from "../../support/values.ts";
import { AnthropicUsage, Tokens } from "../models/usage.ts";
import type { Recorder } from "../recorder.ts";
import { as, type Cli, type Ending, givesFlag, type Reader } from "./cli.ts";

const Blocks = v.object({
  type: v.picklist(["assistant", "user"]),
  message: v.object({ content: v.array(v.unknown()) }),
});
const Said = v.object({ type: v.literal("text"), text: v.string() });
const Call = v.object({
  type: v.literal("tool_use"),
  id: v.string(),
  name: v.string(),
  input: v.unknown(),
});
const CallResult = v.object({
  type: v.literal("tool_result"),
  tool_use_id: v.string(),
  content: v.optional(v.unknown()),
  is_error: v.nullish(v.boolean()),
});
const Result = v.object({
  type: v.literal("result"),
  subtype: v.optional(v.string(), "success"),
  is_error: v.optional(v.boolean(), false),
  result: v.nullish(v.string()),
  errors: v.optional(v.array(v.string()), []),
  stop_reason: v.nullish(v.string()),
  total_cost_usd: v.optional(v.number()),
  usage: AnthropicUsage,
  /** Unlike `usage`, this counts subagents. */
  modelUsage: v.optional(
    v.record(
      v.string(),
      v.object({
        inputTokens: Tokens,
        outputTokens: Tokens,
        cacheReadInputTokens: Tokens,
        cacheCreationInputTokens: Tokens,
      }),
    ),
    {},
  ),
  permission_denials: v.optional(
    v.array(v.object({ tool_name: v.string(), tool_use_id: v.string(), tool_input: v.unknown() })),
    [],
  ),
});

function reader(recorder: Recorder): Reader {
  let result: v.InferOutput<typeof Result> | undefined;
  return {
    event(event) {
      result = as(Result, event) ?? result;
      const turn = as(Blocks, event);
      for (const block of turn?.message.content ?? []) {
        const [said, call, settled] = [as(Said, block), as(Call, block), as(CallResult, block)];
        if (said && turn!.type === "assistant") recorder.say(said.text);
        if (call) recorder.call(call.name, call.input, { id: call.id });
        if (settled) {
          const status = settled.is_error ? "error" : "ok";
          recorder.settle(settled.tool_use_id, { output: asText(settled.content), status });
        }
      }
    },
    end(): Ending {
      if (!result) return {};
      const models = Object.values(result.modelUsage).map((used) => ({
        inputTokens: used.inputTokens + used.cacheReadInputTokens + used.cacheCreationInputTokens,
        cachedTokens: used.cacheReadInputTokens,
        outputTokens: used.outputTokens,
      }));
      for (const usage of models.length > 0 ? models : [result.usage]) recorder.spend(usage);
      recorder.spend({ costUsd: result.total_cost_usd });
      for (const { tool_name, tool_use_id, tool_input } of result.permission_denials) {
        const denied = { status: "denied" } as const;
        if (!recorder.settle(tool_use_id, denied)) recorder.call(tool_name, tool_input, denied);
      }
      // An API failure has the subtype "success", with `is_error` set.
      if (result.is_error || result.subtype !== "success") {
        return { error: result.errors.join("; ") || result.result || result.subtype };
      }
      return { answer: result.result ?? undefined, isCutOff: result.stop_reason === "max_tokens" };
    },
  };
}

const PERMISSION_FLAGS = ["--permission-mode", "--dangerously-skip-permissions"];

export const CLAUDE: Cli = {
  skillHome: ".claude/skills",
  permissionFlags: PERMISSION_FLAGS,
  reader,
  launch: (call) => ({
    args: [
      ...["-p", "--output-format", "stream-json", "--verbose"],
      ...call.model ? ["--model", call.model] : [],
      ...call.role === "agent" && !givesFlag(call, PERMISSION_FLAGS)
        ? ["--permission-mode", "acceptEdits"]
        : [],
      ...call.extraArgs,
    ],
    stdin: call.prompt,
    // With this set, it takes itself for a nested run and refuses to start.
    env: { CLAUDECODE: undefined },
  }),
};
