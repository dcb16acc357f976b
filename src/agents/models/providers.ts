import { InputError } from "../../support/errors.ts";
import { bearer, type Protocol } from "./protocol.ts";
import { CHAT_COMPLETIONS, MESSAGES, RESPONSES } from "./protocols.ts";

export const PROVIDER_NAMES = [
  "anthropic",
  "openai",
  "groq",
  "openrouter",
  "ollama",
  "gemini",
  "opencode",
] as const;

export type ProviderName = typeof PROVIDER_NAMES[number];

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
  /** How many calls the server works on at once, if it is known to queue the rest. */
  parallelCalls?: number;
}

export const OLLAMA_PORT = "11434";
/** What a gateway to Anthropic takes in place of a key. */
const AUTH_TOKEN = "ANTHROPIC_AUTH_TOKEN";

const BASE_URLS: Record<ProviderName, string> = {
  anthropic: "https://api.anthropic.com",
  openai: "https://api.openai.com/v1",
  groq: "https://api.groq.com/openai/v1",
  openrouter: "https://openrouter.ai/api/v1",
  gemini: "https://generativelanguage.googleapis.com/v1beta/openai",
  opencode: "https://opencode.ai/zen/v1",
  ollama: `http://localhost:${OLLAMA_PORT}/v1`,
};

/** The models that a provider's own service does not offer by Chat Completions. */
const HOSTED_PROTOCOLS: Partial<Record<ProviderName, [RegExp, Protocol][]>> = {
  openai: [[/-(pro|codex|deep-research)\b|^(codex|computer-use)-/, RESPONSES]],
  opencode: [[/^(claude|qwen)/, MESSAGES], [/^(gpt|grok)-/, RESPONSES]],
};

const variable = (name: string): string | undefined => Deno.env.get(name)?.trim() || undefined;

/** Where a provider's calls go, with `apiKey` or else the environment's key. */
export function endpointOf(
  provider: ProviderName,
  baseUrl?: string,
  apiKey?: string,
  model = "",
): Endpoint {
  const prefix = provider.toUpperCase();
  const inEnvironment = provider === "ollama" ? ollamaHost() : variable(`${prefix}_BASE_URL`);
  const url = parseUrl(baseUrl ?? inEnvironment ?? BASE_URLS[provider], provider);

  const entryKey = apiKey?.trim();
  const takesToken = provider === "anthropic" && !entryKey && !variable("ANTHROPIC_API_KEY");
  const keyName = takesToken && variable(AUTH_TOKEN) ? AUTH_TOKEN : `${prefix}_API_KEY`;
  const key = entryKey || variable(keyName);
  if (key !== undefined && /[^ -~]/.test(key)) {
    throw new InputError(
      `The key for ${provider} holds a line break or another odd character. Set ${keyName} again.`,
    );
  }

  const isHosted = provider !== "ollama" && url.host === new URL(BASE_URLS[provider]).host;
  const path = url.pathname.replace(/\/+$/, "");
  const named = [CHAT_COMPLETIONS, RESPONSES, MESSAGES].find((one) => path.endsWith(one.path));
  const protocol = named ?? protocolOf(provider, model, isHosted);
  const isFromEnvironment = baseUrl === undefined;
  url.pathname = named
    ? path
    : versioned(provider, path, isFromEnvironment || isHosted) + protocol.path;
  const parallelCalls = provider === "ollama" ? ollamaParallelCalls(url, model) : undefined;
  return { url, protocol, key, keyName, isHosted, parallelCalls };
}

/** The protocol's headers, with the key where this server looks for it. */
export function headersFor({ url, protocol, key, keyName }: Endpoint): Record<string, string> {
  if (keyName === AUTH_TOKEN) return { ...protocol.headers(), ...bearer(key) };
  const isAzureDeployment = url.pathname.includes("/openai/deployments/");
  return { ...protocol.headers(key), ...(key && isAzureDeployment && { "api-key": key }) };
}

function protocolOf(provider: ProviderName, model: string, isHosted: boolean): Protocol {
  if (provider === "anthropic") return MESSAGES;
  const exceptions = isHosted && HOSTED_PROTOCOLS[provider] || [];
  return exceptions.find(([models]) => models.test(model))?.[1] ?? CHAT_COMPLETIONS;
}

/** Adds the version, such as `/v1`, that the provider's own SDK would add to a base URL. */
function versioned(provider: ProviderName, path: string, isSdkForm: boolean): string {
  if (path.endsWith("/v1")) return path;
  if (provider === "groq" && isSdkForm) return `${path}/openai/v1`;
  const isOllamaHost = provider === "ollama" && (isSdkForm || path === "");
  return provider === "anthropic" || isOllamaHost ? `${path}/v1` : path;
}

/** `OLLAMA_HOST` may lack its scheme, and then its host or its port too. */
function ollamaHost(): string | undefined {
  const text = variable("OLLAMA_HOST");
  if (text === undefined || text.includes("://")) return text;
  const [address, ...path] = text.split("/");
  const isBareIpv6 = /^[^[]*:.*:/.test(address);
  const [, host, port = OLLAMA_PORT] = (isBareIpv6 ? `[${address}]` : address)
    .match(/^(.*?)(?::(\d+))?$/s)!;
  return [`http://${host || "127.0.0.1"}:${port}`, ...path].join("/");
}

/**
 * How many calls Ollama works on at once. More would wait in its queue, and could time out there.
 */
function ollamaParallelCalls(url: URL, model: string): number | undefined {
  if (url.hostname === "ollama.com" || /[:-]cloud$/.test(model)) return undefined;
  return Math.max(1, Number(variable("OLLAMA_NUM_PARALLEL")) || 1);
}

function parseUrl(text: string, provider: ProviderName): URL {
  if (/^https?:\/\//i.test(text) && URL.canParse(text)) return new URL(text);
  // The URL is not quoted in the error, because it may hold a key.
  throw new InputError(
    `The base URL for ${provider} is not an http or https URL. ` +
      `Write it like ${BASE_URLS[provider]}.`,
  );
}

export interface Route {
  endpoint: Endpoint;
  /**
   * Whether the key from the environment would be sent to an address that is neither the provider's
   * nor the one that the environment names.
   */
  divertsKey: boolean;
}

/**
 * Finds the address and key for a provider. A key from the config is sent only to the address in
 * its own entry, or to the provider's if the entry has none.
 */
export function routeOf(
  provider: ProviderName,
  baseUrl: string | undefined,
  providers: ProviderEntry[] = [],
  model?: string,
): Route {
  const entries = providers.filter(({ name }) => name === provider);
  const address = baseUrl ?? entries[0]?.baseUrl;
  const plain = endpointOf(provider, address, undefined, model);
  const goesTo = (url = BASE_URLS[provider]): boolean =>
    URL.canParse(url) && new URL(url).origin === plain.url.origin;

  const apiKey = entries.find((entry) => entry.apiKey?.trim() && goesTo(entry.baseUrl))?.apiKey;
  if (apiKey) return { endpoint: endpointOf(provider, address, apiKey, model), divertsKey: false };
  // Compare whole addresses, because a shared gateway tells its customers apart by path.
  const divertsKey = plain.key !== undefined && !goesTo() &&
    plain.url.href !== endpointOf(provider, undefined, undefined, model).url.href;
  return { endpoint: plain, divertsKey };
}
