import * as v from "valibot";
import { addUsage, NO_USAGE, type Usage } from "../../../evals/trial.ts";
import { basename, join } from "../../../support/paths.ts";
import { asText } from "../../../support/values.ts";
import { AnthropicUsage, Tokens } from "../../models/protocol.ts";
import {
  type CliCall,
  type CliEnding,
  cliFailure,
  type Emit,
  parseAs,
  type Reader,
} from "../cli.ts";
import { pathsIn, userHome } from "../home.ts";

const Message = v.object({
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
/** claude would retry a 401 for three minutes. Two retries are allowed, to refresh the login. */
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
export function claudeReader(emit: Emit, { isolate, followUps }: CliCall): Reader {
  let result: v.InferOutput<typeof Result> | undefined;
  let session: string | undefined;
  /** The usage of each reply when it began. The full counts come only with the final result. */
  const replies = new Map<string, Partial<Usage>>();
  /** The calls of the main agent that await a result, by the reply that made them. */
  const waiting = new Map<string, string>();
  const answered = new Set<string>();
  const callIds = new Set<string>();
  let counted = NO_USAGE;

  function noteResult(callId: string): void {
    const reply = waiting.get(callId);
    if (!reply || !waiting.delete(callId) || waiting.size > 0 || answered.has(reply)) return;
    answered.add(reply);
    emit({ type: "turn" });
  }

  return {
    get session() {
      return session;
    },
    read(line) {
      session ??= parseAs(Named, line)?.session_id;
      const reply = parseAs(Reply, line);
      if (reply) replies.set(reply.message.id, reply.message.usage);
      result = parseAs(Result, line) ?? result;
      if (parseAs(Unauthorized, line)) throw cliFailure("claude", "claude: 401 Unauthorized");
      const denial = parseAs(Denial, line);
      if (denial) emit({ type: "result", id: denial.tool_use_id, status: "denied" });
      const turn = parseAs(Message, line);
      for (const block of turn?.message.content ?? []) {
        const [said, call, returned] = [
          parseAs(Said, block),
          parseAs(Call, block),
          parseAs(CallResult, block),
        ];
        if (said && turn!.type === "assistant") emit({ type: "message", text: said.text });
        if (call) {
          callIds.add(call.id);
          emit({ type: "call", tool: call.name, input: call.input, id: call.id });
        }
        if (call && reply && !reply.parent_tool_use_id) waiting.set(call.id, reply.message.id);
        if (returned) {
          const status = returned.is_error ? "error" : "ok";
          emit({
            type: "result",
            id: returned.tool_use_id,
            output: asText(returned.content),
            status,
          });
          noteResult(returned.tool_use_id);
        }
      }
    },
    end(): CliEnding {
      const last = result;
      result = undefined;
      replies.clear();
      if (!last) return {};
      const total = totalOf(last, counted);
      emit({
        type: "usage",
        usage: {
          inputTokens: total.inputTokens - counted.inputTokens,
          cachedTokens: (total.cachedTokens ?? 0) - (counted.cachedTokens ?? 0),
          outputTokens: total.outputTokens - counted.outputTokens,
          costUsd: total.costUsd && total.costUsd - (counted.costUsd ?? 0),
        },
      });
      counted = total;
      for (
        const { tool_name: tool, tool_use_id: id, tool_input: input } of last.permission_denials
      ) {
        if (callIds.has(id)) emit({ type: "result", id, status: "denied" });
        else emit({ type: "call", tool, input, status: "denied" });
      }
      // An API failure has the subtype "success", with `is_error` set.
      if (last.is_error || last.subtype !== "success") {
        return { error: last.errors.join("; ") || last.result || last.subtype };
      }
      return { answer: last.result ?? undefined, isCutOff: last.stop_reason === "max_tokens" };
    },
    cutShort: () => replies.forEach((usage) => emit({ type: "usage", usage })),
    forget() {
      if (session && !isolate && followUps.length > 0) removeSession(session);
    },
  };
}

/**
 * The usage of the whole conversation. `modelUsage` and the cost are running totals, but
 * `result.usage` covers only the last run.
 */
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
  // claude only guesses the cost of a model that it does not know.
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
