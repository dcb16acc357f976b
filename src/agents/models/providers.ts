import { InputError } from "../../support/errors.ts";
import type { ProviderName } from "../names.ts";
import { ANTHROPIC, OPENAI, type Protocol } from "./protocols.ts";

/** An entry of `providers` in the config. */
export interface ProviderEntry {
  name: string;
  model?: string;
  baseUrl?: string;
  apiKey?: string;
}

export interface Endpoint {
  url: URL;
  protocol: Protocol;
  key?: string;
  /** The environment variable that holds the key. */
  keyName: string;
  /** Whether this is the provider's own service, which needs a key. */
  isHosted: boolean;
}

const OLLAMA_PORT = "11434";

const BASE_URLS: Record<ProviderName, string> = {
  anthropic: "https://api.anthropic.com",
  openai: "https://api.openai.com/v1",
  groq: "https://api.groq.com/openai/v1",
  openrouter: "https://openrouter.ai/api/v1",
  gemini: "https://generativelanguage.googleapis.com/v1beta/openai",
  opencode: "https://opencode.ai/zen/v1",
  ollama: `http://localhost:${OLLAMA_PORT}/v1`,
};

const variable = (name: string): string | undefined => Deno.env.get(name)?.trim() || undefined;

/** Where a provider's calls go, and the key that may go with them. */
export function endpointOf(
  provider: ProviderName,
  baseUrl?: string,
  entry?: ProviderEntry,
): Endpoint {
  const prefix = provider.toUpperCase();
  const inEnvironment = provider === "ollama" ? ollamaHost() : variable(`${prefix}_BASE_URL`);
  const configured = entry?.baseUrl ?? inEnvironment ?? BASE_URLS[provider];
  const url = parseUrl(baseUrl ?? configured, provider);

  // A key that the config pairs with one host goes to no other.
  const isPaired = !entry?.baseUrl || parseUrl(entry.baseUrl, provider).origin === url.origin;
  const keyName = `${prefix}_API_KEY`;
  const key = (isPaired && entry?.apiKey?.trim()) || variable(keyName);
  if (key !== undefined && /[^ -~]/.test(key)) {
    throw new InputError(
      `The key for ${provider} holds a line break or another odd character. Set ${keyName} again.`,
    );
  }

  const protocol = provider === "anthropic" ? ANTHROPIC : OPENAI;
  const base = url.pathname.replace(/\/+$/, "");
  // Users of Ollama give its bare host, and users of Anthropic often add /v1.
  url.pathname =
    (provider === "ollama" && base === ""
      ? "/v1"
      : provider === "anthropic"
      ? base.replace(/\/v1$/, "")
      : base) +
    protocol.path;
  const isHosted = provider !== "ollama" && url.host === new URL(BASE_URLS[provider]).host;
  return { url, protocol, key, keyName, isHosted };
}

/** `OLLAMA_HOST` may lack its scheme, and then its port too. */
function ollamaHost(): string | undefined {
  const host = variable("OLLAMA_HOST");
  if (host === undefined || host.includes("://")) return host;
  return `http://${host}${/:\d+\/?$/.test(host) ? "" : `:${OLLAMA_PORT}`}`;
}

function parseUrl(text: string, provider: ProviderName): URL {
  if (/^https?:\/\//i.test(text) && URL.canParse(text)) return new URL(text);
  // Not quoted, since it may hold a key.
  throw new InputError(
    `The base URL for ${provider} is not an http or https URL. ` +
      `Write it like ${BASE_URLS[provider]}.`,
  );
}
