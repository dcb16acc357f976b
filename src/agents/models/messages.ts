import * as v from "valibot";
import { Blocks, endingOf, type ModelRequest, type Protocol, textIn } from "./protocol.ts";
import { AnthropicUsage } from "./usage.ts";

const Message = v.object({
  content: Blocks,
  stop_reason: v.nullish(v.string(), ""),
  usage: AnthropicUsage,
});

/** Anthropic requires a limit. Every current model allows this many. */
const DEFAULT_MAX_TOKENS = 8192;

/** Anthropic's Messages. */
export const MESSAGES = {
  path: "/messages",
  headers: (key?: string) => ({
    "anthropic-version": "2023-06-01",
    ...(key && { "x-api-key": key }),
  }),
  body: <Turn>(
    { model, system, user, history = [], schema, maxTokens }: ModelRequest<Turn>,
  ) => ({
    model,
    max_tokens: maxTokens ?? DEFAULT_MAX_TOKENS,
    // Every task repeats the skill, so caching it makes the run cheaper.
    system: system
      ? [{ type: "text" as const, text: system, cache_control: { type: "ephemeral" as const } }]
      : undefined,
    messages: [{ role: "user" as const, content: user }, ...history],
    output_config: schema && { format: { type: "json_schema" as const, schema } },
  }),
  read(json) {
    const parsed = v.safeParse(Message, json);
    if (!parsed.success) return undefined;
    const { content, stop_reason, usage } = parsed.output;
    return {
      text: textIn(content),
      usage,
      ending: endingOf(stop_reason),
      stopReason: stop_reason,
      turns: [{ role: "assistant", content }],
    };
  },
} satisfies Protocol;
