export const CLI_NAMES = ["claude", "codex", "gemini", "opencode"] as const;
export const PROVIDER_NAMES = [
  "anthropic",
  "openai",
  "groq",
  "openrouter",
  "ollama",
  "gemini",
  "opencode",
] as const;

export type CliName = typeof CLI_NAMES[number];
export type ProviderName = typeof PROVIDER_NAMES[number];
