import { assertEquals } from "@std/assert";
import { OPENAI } from "../../../src/agents/models/protocols.ts";
import { endpointOf } from "../../../src/agents/models/providers.ts";

Deno.test("endpointOf() takes a base URL in the forms that people write", () => {
  const cases = [
    ["openai", "http://127.0.0.1:1/v1/?a=b", "http://127.0.0.1:1/v1/chat/completions?a=b"],
    ["anthropic", "http://127.0.0.1:1", "http://127.0.0.1:1/v1/messages"],
    ["anthropic", "http://127.0.0.1:1/v1", "http://127.0.0.1:1/v1/messages"],
    ["ollama", "http://127.0.0.1:1", "http://127.0.0.1:1/v1/chat/completions"],
  ] as const;
  for (const [provider, base, url] of cases) {
    assertEquals(endpointOf(provider, base, { name: provider, apiKey: "k" }).url.href, url);
  }
});

Deno.test("OPENAI names the token limit as each server wants, and sends nothing unset", () => {
  const keys = (model: string, isOpenAi: boolean, maxTokens?: number) =>
    Object.keys(JSON.parse(JSON.stringify(OPENAI.body({ model, user: "u", isOpenAi, maxTokens }))));
  assertEquals(keys("llama", false), ["model", "messages"]);
  assertEquals([
    keys("llama", false, 5)[2],
    keys("o3", false, 5)[2],
    keys("gpt-4o", true, 5)[2],
  ], ["max_tokens", "max_completion_tokens", "max_completion_tokens"]);
});
