import { assertEquals } from "@std/assert";
import { endpointOf } from "../../../src/agents/models/providers.ts";

Deno.test("endpointOf() takes a base URL in the forms that people write", () => {
  const cases = [
    ["openai", "http://127.0.0.1:1/v1/?a=b", "http://127.0.0.1:1/v1/chat/completions?a=b"],
    ["anthropic", "http://127.0.0.1:1", "http://127.0.0.1:1/v1/messages"],
    ["anthropic", "http://127.0.0.1:1/v1", "http://127.0.0.1:1/v1/messages"],
    ["openai", "http://127.0.0.1:1/v1/responses/", "http://127.0.0.1:1/v1/responses"],
    ["openai", "http://127.0.0.1:1/chat/completions", "http://127.0.0.1:1/chat/completions"],
    ["groq", "https://api.groq.com", "https://api.groq.com/openai/v1/chat/completions"],
    ["groq", "http://127.0.0.1:1/x", "http://127.0.0.1:1/x/chat/completions"],
    ["ollama", "http://127.0.0.1:1", "http://127.0.0.1:1/v1/chat/completions"],
  ] as const;
  for (const [provider, base, url] of cases) {
    assertEquals(endpointOf(provider, base, "k").url.href, url);
  }
});

Deno.test("endpointOf() chooses a hosted model's protocol by its name, and no other's", () => {
  const cases = [
    ["openai", "gpt-5", "/v1/chat/completions"],
    ["openai", "gpt-5-pro", "/v1/responses"],
    ["openai", "gpt-5.1-codex-max", "/v1/responses"],
    ["opencode", "claude-sonnet-5-6", "/zen/v1/messages"],
    ["opencode", "qwen3.6-plus", "/zen/v1/messages"],
    ["opencode", "gpt-5.2", "/zen/v1/responses"],
    ["opencode", "kimi-k2", "/zen/v1/chat/completions"],
  ] as const;
  for (const [name, model, path] of cases) {
    const pathAt = (baseUrl: string) => endpointOf(name, baseUrl, "k", model).url.pathname;
    const hosted = name === "openai" ? "https://api.openai.com/v1" : "https://opencode.ai/zen/v1";
    assertEquals([pathAt(hosted), pathAt("http://127.0.0.1:1")], [path, "/chat/completions"]);
  }
});
