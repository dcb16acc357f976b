import type { Model } from "../model.ts";
import type { ProviderName } from "../names.ts";
import { post, type Server } from "./http.ts";
import type { Endpoint } from "./providers.ts";

export interface HttpModelOptions {
  provider: ProviderName;
  model: string;
  endpoint: Endpoint;
  server: Server;
  maxTokens?: number;
}

/** A model behind one of the HTTP protocols. */
export function httpModel(options: HttpModelOptions): Model {
  const { provider, model, endpoint, server, maxTokens } = options;
  const { url, protocol, isHosted } = endpoint;
  const isOpenAi = provider === "openai" && isHosted;
  return {
    // No port: a local server that restarts on another is the same agent.
    label: `${provider}/${model}${isHosted ? "" : `@${url.hostname}`}`,
    description: `${provider}/${model} at ${url.host}`,
    provider,
    model,
    generate({ system, user }, meter) {
      const body = protocol.body({ model, system, user, maxTokens, isOpenAi });
      return post(endpoint, server, JSON.stringify(body), meter);
    },
  };
}
