import * as v from "valibot";
import type { Usage } from "../../evals/transcript.ts";

/** A count of tokens. One that is missing or odd never spoils an answer. */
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
    // Gemini counts thinking in the total alone.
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
