import { cutOff } from "../errors.ts";
import type { Model } from "../model.ts";
import type { ProviderName } from "../names.ts";
import { contextCheck } from "./context.ts";
import { post, type Server } from "./http.ts";
import type { ModelReply } from "./protocols.ts";
import type { Endpoint } from "./providers.ts";
import { BadRequest } from "./refusal.ts";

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
  const checkContext = isHosted ? undefined : contextCheck(url, model, provider === "ollama");
  let takesSchema = true;
  return {
    // No port: a local server that restarts on another is the same agent.
    label: `${provider}/${model}${isHosted ? "" : `@${url.hostname}`}`,
    description: `${provider}/${model} at ${url.host}`,
    provider,
    model,
    async generate({ system, user, schema }, meter) {
      const send = (schema?: Record<string, unknown>): Promise<ModelReply> => {
        const body = protocol.body({ model, system, user, maxTokens, schema, isOpenAi });
        return post(endpoint, server, JSON.stringify(body), meter);
      };
      const asked = takesSchema
        ? schema?.[isHosted || provider === "anthropic" ? "portable" : "exact"]
        : undefined;
      const reply = await send(asked).catch((error) => {
        // Servers word this refusal in many ways, and one more call settles whether it was that.
        if (!asked || !(error instanceof BadRequest)) throw error;
        return send().then((reply) => (takesSchema = false, reply));
      });
      await checkContext?.(reply.usage, (system ?? "").length + user.length, meter.signal);
      if (reply.ending === "cut-off") throw cutOff();
      return reply;
    },
  };
}
