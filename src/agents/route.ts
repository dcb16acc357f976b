import { BASE_URLS, type Endpoint, endpointOf, type ProviderEntry } from "./models/providers.ts";
import type { ProviderName } from "./names.ts";

export interface Route {
  endpoint: Endpoint;
  /** Whether the environment's key goes to neither the provider nor the environment's address. */
  divertsKey: boolean;
}

/** Where a provider's calls go. An entry's key goes only to its own address, or the provider's. */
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
  // The whole address counts, since a shared gateway tells its customers apart by path.
  const divertsKey = plain.key !== undefined && !goesTo() &&
    plain.url.href !== endpointOf(provider, undefined, undefined, model).url.href;
  return { endpoint: plain, divertsKey };
}
