import * as v from "valibot";
import { sum } from "../../support/numbers.ts";

/** A count of tokens. One that is missing or odd never spoils an answer. */
export const Tokens = v.optional(v.fallback(v.pipe(v.number(), v.finite()), 0), 0);

/** Anthropic counts cached input apart from the rest. */
export const AnthropicUsage = v.nullish(
  v.object({
    input_tokens: Tokens,
    cache_creation_input_tokens: Tokens,
    cache_read_input_tokens: Tokens,
    output_tokens: Tokens,
  }),
  {},
);

export function tokensOf(counts: Record<string, number>): number {
  return sum(Object.values(counts));
}
