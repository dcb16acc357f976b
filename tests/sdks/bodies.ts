// Holds each protocol's request body to its makers' types. It is only checked, never run:
//   deno check --no-lock tests/sdks/bodies.ts
// The SDKs are pinned here, since all that deno.json or its lock names goes into the binary.
// deno-lint-ignore-file no-import-prefix
import type Anthropic from "npm:@anthropic-ai/sdk@1.25.0";
import type Groq from "npm:groq-sdk@1.6.0";
import type OpenAI from "npm:openai@6.49.0";
import type { CHAT_COMPLETIONS, MESSAGES, RESPONSES } from "../../src/agents/models/protocols.ts";

type KeysOf<T> = T extends object ? keyof T : never;
type ValuesAt<T, K> = T extends object ? (K extends keyof T ? T[K] : never) : never;

/** The keys, at any depth, that `Params` does not know. Assignment alone would allow them. */
type UnknownKeys<Body, Params> = unknown extends Params ? never
  : Body extends (infer Item)[] ? UnknownKeys<Item, Extract<Params, unknown[]>[number]>
  : Body extends object ? {
      [K in keyof Body]-?: K extends KeysOf<Params> ? UnknownKeys<Body[K], ValuesAt<Params, K>> : K;
    }[keyof Body]
  : never;

type Fits<Body extends Params, Params> = UnknownKeys<Body, Params>;
type None<Keys extends never> = Keys;

// A history holds only what a server sent, so the bodies are taken without one.
type Chat = ReturnType<typeof CHAT_COMPLETIONS.body<never>>;
type Messages = ReturnType<typeof MESSAGES.body<never>>;
type Responses = ReturnType<typeof RESPONSES.body<never>>;

type Outputs<P extends { outputs(outputs: never): unknown }> = ReturnType<P["outputs"]>;

export type Checks = [
  None<Fits<Outputs<typeof CHAT_COMPLETIONS>, OpenAI.Chat.ChatCompletionMessageParam[]>>,
  None<Fits<Outputs<typeof MESSAGES>, Anthropic.MessageParam[]>>,
  None<Fits<Outputs<typeof RESPONSES>, OpenAI.Responses.ResponseInputItem[]>>,
  None<Fits<Chat, OpenAI.Chat.ChatCompletionCreateParamsNonStreaming>>,
  None<Fits<Chat, Parameters<Groq["chat"]["completions"]["create"]>[0]>>,
  None<Fits<Messages, Anthropic.MessageCreateParamsNonStreaming>>,
  None<Fits<Responses, OpenAI.Responses.ResponseCreateParamsNonStreaming>>,
  // @ts-expect-error: a misspelt key must fail the check.
  None<Fits<Responses & { max_tokens: number }, OpenAI.Responses.ResponseCreateParams>>,
  // @ts-expect-error: so must one further down.
  None<Fits<Messages & { metadata: { user_id: "a"; id: "a" } }, Anthropic.MessageCreateParams>>,
];
