import * as v from "valibot";
import type { Usage } from "../../evals/trial.ts";
import { tryJson } from "../../support/values.ts";
import type { ChatReply, ToolOutput, ToolSpec } from "../model.ts";

/** `Turn` is an entry of a conversation, in the protocol's own form. */
export interface ModelRequest<Turn = unknown> {
  model: string;
  system?: string;
  user: string;
  /** What has followed the user's message. */
  history?: Turn[];
  tools?: ToolSpec[];
  /** Whether the reply may be sent back as `history`, and so must carry its thinking. */
  mayContinue?: boolean;
  maxTokens?: number;
  schema?: Record<string, unknown>;
  /** Whether the server takes `max_completion_tokens` for `max_tokens`. */
  usesMaxCompletionTokens?: boolean;
}

/**
 * Why a reply ended. Only `done` is an answer: `tools` waits for their outputs, `error` is the
 * server's own failure, and `other` is a filter, a refusal by the provider, or an unknown reason.
 */
export type ReplyEnding = "done" | "tools" | "cut-off" | "error" | "other";

export interface ModelReply extends ChatReply {
  ending: ReplyEnding;
  /** The server's word for the ending. */
  stopReason: string;
  /** The reply as `history`, exactly as received, since providers sign their thinking. */
  turns: unknown[];
}

/** One way to talk to a model over HTTP. */
export interface Protocol {
  /** Follows the base URL's version, such as `/v1`. */
  path: string;
  /** The headers of every request, with the key where this protocol puts it. */
  headers(key?: string): Record<string, string>;
  body(request: ModelRequest): unknown;
  /** Nothing if the JSON is not a reply in this protocol. */
  read(json: unknown): ModelReply | undefined;
  /** The outputs of a reply's tools, as `history`. */
  outputs(outputs: ToolOutput[]): unknown[];
}

/**
 * All protocols share one table, since a gateway passes on the stop reason of the model behind it.
 */
const ENDINGS: [RegExp, ReplyEnding][] = [
  // Some local servers give no reason at all.
  [/^(stop|end_turn|stop_sequence|completed|eos|eos_token|)$/i, "done"],
  [/^(tool_calls|tool_use)$/i, "tools"],
  [/^(length|model_length|max_(output_)?tokens|model_context_window_exceeded)$/i, "cut-off"],
  [/^(error|failed)$/i, "error"],
];

export function endingOf(stopReason: string): ReplyEnding {
  return ENDINGS.find(([words]) => words.test(stopReason))?.[1] ?? "other";
}

export function bearer(key?: string): Record<string, string> {
  return key ? { authorization: `Bearer ${key}` } : {};
}

/** The parts of a message, with the keys that we do not read left in. */
export const ContentBlocks = v.array(
  v.looseObject({ type: v.string(), text: v.optional(v.string()) }),
);

export function textOfBlocks(blocks: v.InferOutput<typeof ContentBlocks>): string {
  return blocks.filter(({ type }) => type === "text").map(({ text }) => text).join("");
}

/** The id or the name of a tool call. A call that lacks one is still answered, with an error. */
export const CallLabel = v.optional(v.fallback(v.string(), ""), "");

/** A call's arguments, which OpenAI's protocols write as JSON in a string. */
export const Arguments = v.pipe(
  v.optional(v.unknown(), ""),
  v.transform((given) => typeof given === "string" ? tryJson(given || "{}") ?? given : given),
);

/** A count of tokens. A missing or invalid count becomes 0, so that the answer is still used. */
export const Tokens = v.optional(v.fallback(v.pipe(v.number(), v.finite(), v.minValue(0)), 0), 0);

/** Anthropic counts cached input apart from the rest. */
export const AnthropicUsage = v.pipe(
  v.nullish(
    v.object({
      input_tokens: Tokens,
      cache_creation_input_tokens: Tokens,
      cache_read_input_tokens: Tokens,
      output_tokens: Tokens,
    }),
    {},
  ),
  v.transform((usage): Usage => ({
    inputTokens: usage.input_tokens + usage.cache_creation_input_tokens +
      usage.cache_read_input_tokens,
    cachedTokens: usage.cache_read_input_tokens,
    ...(usage.cache_creation_input_tokens > 0 &&
      { cacheWriteTokens: usage.cache_creation_input_tokens }),
    outputTokens: usage.output_tokens,
  })),
);

export const ChatUsage = v.pipe(
  v.nullish(
    v.object({
      prompt_tokens: Tokens,
      prompt_tokens_details: v.nullish(v.object({ cached_tokens: Tokens }), {}),
      completion_tokens: Tokens,
      total_tokens: Tokens,
    }),
    {},
  ),
  v.transform((usage): Usage => ({
    inputTokens: usage.prompt_tokens,
    cachedTokens: usage.prompt_tokens_details.cached_tokens,
    // Gemini includes thinking tokens only in the total.
    outputTokens: Math.max(usage.completion_tokens, usage.total_tokens - usage.prompt_tokens),
  })),
);

export const ResponsesUsage = v.pipe(
  v.nullish(
    v.object({
      input_tokens: Tokens,
      input_tokens_details: v.nullish(v.object({ cached_tokens: Tokens }), {}),
      output_tokens: Tokens,
    }),
    {},
  ),
  v.transform((usage): Usage => ({
    inputTokens: usage.input_tokens,
    cachedTokens: usage.input_tokens_details.cached_tokens,
    outputTokens: usage.output_tokens,
  })),
);
