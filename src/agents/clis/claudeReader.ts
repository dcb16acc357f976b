import * as v from "valibot";
import { asText } from "../../support/values.ts";
import { AnthropicUsage, Tokens } from "../models/usage.ts";
import type { Recorder } from "../recorder.ts";
import { as, type Ending, type Reader } from "./cli.ts";
import { failureOf } from "./failure.ts";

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
const Denial = v.object({ subtype: v.literal("permission_denied"), tool_use_id: v.string() });
/** It would retry a 401 for three minutes. The first retries may refresh the login. */
const Unauthorized = v.object({
  subtype: v.literal("api_retry"),
  error_status: v.literal(401),
  attempt: v.pipe(v.number(), v.minValue(3)),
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
        costBasis: v.optional(v.string()),
      }),
    ),
    {},
  ),
  permission_denials: v.optional(
    v.array(v.object({ tool_name: v.string(), tool_use_id: v.string(), tool_input: v.unknown() })),
    [],
  ),
});

/** Reads the output of `claude -p --output-format stream-json`. */
export function claudeReader(recorder: Recorder): Reader {
  let result: v.InferOutput<typeof Result> | undefined;
  return {
    event(event) {
      result = as(Result, event) ?? result;
      if (as(Unauthorized, event)) throw failureOf("claude", "claude: 401 Unauthorized");
      const denial = as(Denial, event);
      if (denial) recorder.settle(denial.tool_use_id, { status: "denied" });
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
      // For a model that it does not know, its cost is a guess.
      const isPriced = Object.values(result.modelUsage).every((used) =>
        used.costBasis !== "unknown"
      );
      if (isPriced) recorder.spend({ costUsd: result.total_cost_usd });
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
