import * as v from "valibot";
import { addUsage, NO_USAGE, type Usage } from "../../../evals/transcript.ts";
import { basename, join } from "../../../support/paths.ts";
import { asText } from "../../../support/values.ts";
import { AnthropicUsage, Tokens } from "../../models/usage.ts";
import type { Recorder } from "../../recorder.ts";
import { as, type CliCall, type Ending, type Reader } from "../cli.ts";
import { failureOf } from "../failure.ts";
import { pathsIn, userHome } from "../settings.ts";

const Blocks = v.object({
  type: v.picklist(["assistant", "user"]),
  message: v.object({ content: v.array(v.unknown()) }),
});
const Named = v.object({ session_id: v.pipe(v.string(), v.uuid()) });
const Reply = v.object({
  parent_tool_use_id: v.nullish(v.string()),
  message: v.object({ id: v.string(), usage: AnthropicUsage }),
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
export function claudeReader(recorder: Recorder, { isolate, followUps }: CliCall): Reader {
  let result: v.InferOutput<typeof Result> | undefined;
  let session: string | undefined;
  /** What each reply of this run had used when it began. Only a result has the whole. */
  const replies = new Map<string, Partial<Usage>>();
  /** The calls of the main agent that await a result, by the reply that made them. */
  const waiting = new Map<string, string>();
  const answered = new Set<string>();
  let counted = NO_USAGE;

  function noteResult(callId: string): void {
    const reply = waiting.get(callId);
    if (!reply || !waiting.delete(callId) || waiting.size > 0 || answered.has(reply)) return;
    answered.add(reply);
    recorder.turn();
  }

  return {
    get session() {
      return session;
    },
    event(event) {
      session ??= as(Named, event)?.session_id;
      const reply = as(Reply, event);
      if (reply) replies.set(reply.message.id, reply.message.usage);
      result = as(Result, event) ?? result;
      if (as(Unauthorized, event)) throw failureOf("claude", "claude: 401 Unauthorized");
      const denial = as(Denial, event);
      if (denial) recorder.settle(denial.tool_use_id, { status: "denied" });
      const turn = as(Blocks, event);
      for (const block of turn?.message.content ?? []) {
        const [said, call, settled] = [as(Said, block), as(Call, block), as(CallResult, block)];
        if (said && turn!.type === "assistant") recorder.say(said.text);
        if (call) recorder.call(call.name, call.input, { id: call.id });
        if (call && reply && !reply.parent_tool_use_id) waiting.set(call.id, reply.message.id);
        if (settled) {
          const status = settled.is_error ? "error" : "ok";
          recorder.settle(settled.tool_use_id, { output: asText(settled.content), status });
          noteResult(settled.tool_use_id);
        }
      }
    },
    end(): Ending {
      const last = result;
      result = undefined;
      replies.clear();
      if (!last) return {};
      const total = totalOf(last, counted);
      recorder.spend({
        inputTokens: total.inputTokens - counted.inputTokens,
        cachedTokens: (total.cachedTokens ?? 0) - (counted.cachedTokens ?? 0),
        outputTokens: total.outputTokens - counted.outputTokens,
        costUsd: total.costUsd && total.costUsd - (counted.costUsd ?? 0),
      });
      counted = total;
      for (const { tool_name, tool_use_id, tool_input } of last.permission_denials) {
        const denied = { status: "denied" } as const;
        if (!recorder.settle(tool_use_id, denied)) recorder.call(tool_name, tool_input, denied);
      }
      // An API failure has the subtype "success", with `is_error` set.
      if (last.is_error || last.subtype !== "success") {
        return { error: last.errors.join("; ") || last.result || last.subtype };
      }
      return { answer: last.result ?? undefined, isCutOff: last.stop_reason === "max_tokens" };
    },
    cutShort: () => replies.forEach((usage) => recorder.spend(usage)),
    forget() {
      if (session && !isolate && followUps.length > 0) removeSession(session);
    },
  };
}

/** What the whole conversation has used. Only `result.usage` is for the last run alone. */
function totalOf(result: v.InferOutput<typeof Result>, earlier: Usage): Usage {
  const models = Object.values(result.modelUsage);
  const tokens = models.length === 0 ? addUsage(earlier, result.usage) : models.reduce(
    (sum, used) =>
      addUsage(sum, {
        inputTokens: used.inputTokens + used.cacheReadInputTokens + used.cacheCreationInputTokens,
        cachedTokens: used.cacheReadInputTokens,
        outputTokens: used.outputTokens,
      }),
    NO_USAGE,
  );
  // For a model that it does not know, its cost is a guess.
  const isPriced = models.every((used) => used.costBasis !== "unknown");
  return { ...tokens, costUsd: isPriced ? result.total_cost_usd : undefined };
}

function removeSession(session: string): void {
  const config = Deno.env.get("CLAUDE_CONFIG_DIR") || join(userHome(), ".claude");
  const own = (path: string): boolean => basename(path).startsWith(session);
  for (const project of pathsIn(join(config, "projects"))) {
    for (const path of pathsIn(project).filter(own)) Deno.removeSync(path, { recursive: true });
  }
}
