import * as v from "valibot";
import type { ToolOutput } from "../model.ts";
import { Blocks, endingOf, type ModelRequest, type Protocol, textIn, Word } from "./protocol.ts";
import { AnthropicUsage } from "./usage.ts";

const Message = v.object({
  content: Blocks,
  stop_reason: v.nullish(v.string(), ""),
  usage: AnthropicUsage,
});

const Call = v.object({ id: Word, name: Word, input: v.optional(v.unknown(), {}) });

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
    { model, system, user, history = [], tools, schema, maxTokens }: ModelRequest<Turn>,
  ) => ({
    model,
    max_tokens: maxTokens ?? DEFAULT_MAX_TOKENS,
    // Every task repeats the skill, so caching it makes the run cheaper.
    system: system
      ? [{ type: "text" as const, text: system, cache_control: { type: "ephemeral" as const } }]
      : undefined,
    messages: [{ role: "user" as const, content: user }, ...history],
    tools: tools?.map(({ parameters, ...tool }) => ({ ...tool, input_schema: parameters })),
    output_config: schema && { format: { type: "json_schema" as const, schema } },
  }),
  read(json) {
    const parsed = v.safeParse(Message, json);
    if (!parsed.success) return undefined;
    const { content, stop_reason, usage } = parsed.output;
    return {
      text: textIn(content),
      toolUses: content.filter(({ type }) => type === "tool_use").map((call) =>
        v.parse(Call, call)
      ),
      usage,
      ending: endingOf(stop_reason),
      stopReason: stop_reason,
      turns: [{ role: "assistant", content }],
    };
  },
  outputs: (outputs: ToolOutput[]) => [{
    role: "user" as const,
    content: outputs.map(({ id, text, isError }) => ({
      type: "tool_result" as const,
      tool_use_id: id,
      content: text,
      is_error: isError,
    })),
  }],
} satisfies Protocol;
