import * as v from "valibot";
import type { Reply } from "../model.ts";
import { AnthropicUsage, ChatUsage } from "./usage.ts";

export interface ModelRequest {
  model: string;
  system?: string;
  user: string;
  maxTokens?: number;
  schema?: Record<string, unknown>;
  /** Whether the server is OpenAI's own. */
  isOpenAi: boolean;
}

export interface ModelReply extends Reply {
  ending: "done" | "cut-off" | "error";
}

/** One way to talk to a model over HTTP. */
export interface Protocol {
  path: string;
  headers(key?: string): Record<string, string>;
  body(request: ModelRequest): unknown;
  /** Nothing if the JSON is not a reply in this protocol. */
  read(json: unknown): ModelReply | undefined;
}

const Blocks = v.pipe(
  v.array(v.object({ type: v.string(), text: v.optional(v.string(), "") })),
  v.transform((blocks) =>
    blocks.filter(({ type }) => type === "text").map(({ text }) => text).join("")
  ),
);

const ChatCompletion = v.object({
  choices: v.looseTuple([v.object({
    message: v.object({
      content: v.nullish(v.union([v.string(), Blocks])),
      refusal: v.nullish(v.string()),
    }),
    finish_reason: v.nullish(v.string()),
    error: v.optional(v.unknown()),
  })]),
  usage: ChatUsage,
});

/** OpenAI's Chat Completions, and the servers that copy it. */
export const OPENAI: Protocol = {
  path: "/chat/completions",
  headers: (key): Record<string, string> => key ? { authorization: `Bearer ${key}` } : {},
  body: ({ model, system, user, maxTokens, schema, isOpenAi }) => ({
    model,
    messages: [...system ? [{ role: "system", content: system }] : [], {
      role: "user",
      content: user,
    }],
    // OpenAI's reasoning models refuse the old name; Ollama reads no other.
    [
      isOpenAi || /^(o\d|gpt-[5-9])/.test(model) ? "max_completion_tokens" : "max_tokens"
    ]: maxTokens,
    response_format: schema &&
      { type: "json_schema", json_schema: { name: "reply", strict: true, schema } },
  }),
  read(json) {
    const parsed = v.safeParse(ChatCompletion, json);
    if (!parsed.success) return undefined;
    const { choices: [{ message, finish_reason, error }], usage } = parsed.output;
    return {
      text: message.content || message.refusal || "",
      usage,
      ending: error || finish_reason === "error"
        ? "error"
        : finish_reason === "length"
        ? "cut-off"
        : "done",
    };
  },
};

const Message = v.object({
  content: Blocks,
  stop_reason: v.nullish(v.string(), ""),
  usage: AnthropicUsage,
});

/** Anthropic requires a limit. Every current model allows this many. */
const DEFAULT_MAX_TOKENS = 8192;

/** Anthropic's Messages. */
export const ANTHROPIC: Protocol = {
  path: "/v1/messages",
  headers: (key) => ({ "anthropic-version": "2023-06-01", ...(key && { "x-api-key": key }) }),
  body: ({ model, system, user, schema, maxTokens = DEFAULT_MAX_TOKENS }) => ({
    model,
    max_tokens: maxTokens,
    // Every task repeats the skill, so caching it makes the run cheaper.
    system: system
      ? [{ type: "text", text: system, cache_control: { type: "ephemeral" } }]
      : undefined,
    messages: [{ role: "user", content: user }],
    output_config: schema && { format: { type: "json_schema", schema } },
  }),
  read(json) {
    const parsed = v.safeParse(Message, json);
    if (!parsed.success) return undefined;
    const { content, stop_reason, usage } = parsed.output;
    const isCutOff = ["max_tokens", "model_context_window_exceeded"].includes(stop_reason);
    return { text: content, usage, ending: isCutOff ? "cut-off" : "done" };
  },
};
