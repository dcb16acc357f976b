import { quoted } from "../../support/text.ts";
import { CallError, cutOff } from "../errors.ts";
import type { Model } from "../model.ts";
import type { ProviderName } from "../names.ts";
import { Connection } from "./connection.ts";
import { contextCheck } from "./context.ts";
import type { ModelReply } from "./protocol.ts";
import type { Endpoint } from "./providers.ts";
import { withoutThinking } from "./thinking.ts";
import type { Throttle } from "./throttle.ts";

export interface HttpModelOptions {
  provider: ProviderName;
  model: string;
  endpoint: Endpoint;
  throttle: Throttle;
  maxTokens?: number;
}

/** A model behind one of the HTTP protocols. */
export function httpModel(options: HttpModelOptions): Model {
  const { provider, model, endpoint, throttle, maxTokens } = options;
  const { url, isHosted } = endpoint;
  const connection = new Connection(model, endpoint, throttle);
  const checkContext = isHosted ? undefined : contextCheck(url, model, provider === "ollama");
  return {
    // No port: a local server that restarts on another is the same agent.
    label: `${provider}/${model}${isHosted ? "" : `@${url.hostname}`}`,
    description: `${provider}/${model} at ${url.host}`,
    provider,
    model,
    async generate({ system, user, schema }, meter) {
      const reply = await connection.send({
        system,
        user,
        maxTokens,
        schema: schema?.[isHosted || provider === "anthropic" ? "portable" : "exact"],
        // Only a judge has a schema, and no flag sets its limit.
        needsRoom: schema !== undefined,
      }, meter);
      await checkContext?.(reply.usage, (system ?? "").length + user.length, meter.signal);
      return { text: answerIn(reply), usage: reply.usage };
    },
  };
}

function answerIn({ ending, stopReason, text }: ModelReply): string {
  if (ending === "done") return withoutThinking(text);
  if (ending === "cut-off") throw cutOff();
  throw new CallError(`the server ended the reply with ${quoted(stopReason)}, so it is no answer`);
}
