import { quoted } from "../../support/text.ts";
import { CallError, cutOff } from "../errors.ts";
import type { ChatModel, Meter } from "../model.ts";
import type { ProviderName } from "../names.ts";
import { type Price, priced } from "../prices.ts";
import { Connection, type Exchange } from "./connection.ts";
import { contextCheck } from "./context.ts";
import type { ModelReply, Protocol } from "./protocol.ts";
import type { Endpoint } from "./providers.ts";
import { withoutThinking } from "./thinking.ts";
import type { Throttle } from "./throttle.ts";

export interface HttpModelOptions {
  provider: ProviderName;
  model: string;
  endpoint: Endpoint;
  throttle: Throttle;
  maxTokens?: number;
  price?: Price;
}

/** A model behind one of the HTTP protocols. */
export function httpModel(options: HttpModelOptions): ChatModel {
  const { provider, model, endpoint, throttle, maxTokens, price } = options;
  const { url, isHosted } = endpoint;
  const connection = new Connection(model, endpoint, throttle);
  const checkContext = isHosted ? undefined : contextCheck(url, model, provider === "ollama");

  async function send(exchange: Exchange, meter: Meter): ReturnType<Connection["send"]> {
    const { system = "", user } = exchange;
    const reply = await connection.send({ ...exchange, maxTokens }, priced(meter, price));
    await checkContext?.(reply.usage, system.length + user.length, meter.signal);
    return reply;
  }

  return {
    // No port: a local server that restarts on another is the same agent.
    label: `${provider}/${model}${isHosted ? "" : `@${url.hostname}`}`,
    description: `${provider}/${model} at ${url.host}`,
    provider,
    model,
    async generate({ system, user, schema }, meter) {
      const reply = await send({
        system,
        user,
        schema: schema?.[isHosted || provider === "anthropic" ? "portable" : "exact"],
        // Only a judge has a schema, and no flag sets its limit.
        needsRoom: schema !== undefined,
      }, meter);
      return { text: textOf(reply), usage: reply.usage };
    },
    chat(opening, meter) {
      const history: unknown[] = [];
      let protocol: Protocol | undefined;
      return async (next) => {
        // A user's plain message has one form in all the protocols.
        if (typeof next === "string") history.push({ role: "user", content: next });
        else if (next) history.push(...protocol!.outputs(next));
        const reply = await send({ ...opening, history, protocol }, meter);
        protocol = reply.protocol;
        history.push(...reply.turns);
        const toolUses = opening.tools ? reply.toolUses : [];
        return { text: textOf(reply, toolUses.length > 0), toolUses, usage: reply.usage };
      };
    },
  };
}

/** Throws unless the reply is whole, so the tools of one that was cut off or refused never run. */
function textOf({ ending, stopReason, text }: ModelReply, usesTools = false): string {
  if (ending === "done" || (ending === "tools" && usesTools)) return withoutThinking(text);
  if (ending === "cut-off") throw cutOff();
  throw new CallError(`the server ended the reply with ${quoted(stopReason)}, so it is no answer`);
}
