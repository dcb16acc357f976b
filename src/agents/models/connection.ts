import type { Meter } from "../model.ts";
import { CHAT_COMPLETIONS } from "./chatCompletions.ts";
import { post } from "./http.ts";
import { MESSAGES } from "./messages.ts";
import type { ModelReply, ModelRequest, Protocol } from "./protocol.ts";
import type { Endpoint } from "./providers.ts";
import { BadRequest, NeedsResponses } from "./refusal.ts";
import { RESPONSES } from "./responses.ts";
import type { Throttle } from "./throttle.ts";

/** Thinking counts against the limit. Anthropic's SDK allows little more without streaming. */
const ROOM_TO_THINK = 21_000;

/** What a server takes, as far as its refusals have shown. */
interface Dialect {
  protocol: Protocol;
  hasNewLimitName: boolean;
  takesSchema: boolean;
  takesHighLimit: boolean;
  returnsThinking: boolean;
}

export interface Exchange extends Omit<ModelRequest, "model" | "hasNewLimitName"> {
  /** Where the protocol requires a token limit and none is given, asks for a high one. */
  needsRoom?: boolean;
  /** The one that `history` is in, even if another conversation has since changed to a new one. */
  protocol?: Protocol;
}

/** Sends requests to one model, and rewords them as its server asks. */
export class Connection {
  readonly #model: string;
  readonly #endpoint: Endpoint;
  readonly #throttle: Throttle;
  #dialect: Dialect;

  constructor(model: string, endpoint: Endpoint, throttle: Throttle) {
    this.#model = model;
    this.#endpoint = endpoint;
    this.#throttle = throttle;
    this.#dialect = {
      protocol: endpoint.protocol,
      hasNewLimitName: endpoint.url.host === "api.openai.com" || /^(o\d|gpt-[5-9])/.test(model),
      takesSchema: true,
      takesHighLimit: true,
      returnsThinking: true,
    };
  }

  async send(exchange: Exchange, meter: Meter): Promise<ModelReply & { protocol: Protocol }> {
    // A change is kept only once it has worked, since the refusal may have had another cause.
    let changes: Partial<Dialect> = {};
    for (;;) {
      const dialect = { ...this.#dialect, ...changes };
      const { protocol = dialect.protocol } = exchange;
      const request = this.#requestFor(exchange, dialect);
      try {
        const reply = await this.#post(request, protocol, meter);
        this.#dialect = { ...this.#dialect, ...changes };
        return { ...reply, protocol };
      } catch (error) {
        const change = changeAfter(error, request, protocol, exchange);
        if (!change) throw error;
        changes = { ...changes, ...change };
      }
    }
  }

  #requestFor({ needsRoom, ...exchange }: Exchange, dialect: Dialect): ModelRequest {
    const { protocol, hasNewLimitName, takesSchema, takesHighLimit } = dialect;
    const isRaised = needsRoom && takesHighLimit && protocol === MESSAGES;
    return {
      ...exchange,
      model: this.#model,
      hasNewLimitName,
      mayContinue: exchange.mayContinue && dialect.returnsThinking,
      schema: takesSchema ? exchange.schema : undefined,
      maxTokens: exchange.maxTokens ?? (isRaised ? ROOM_TO_THINK : undefined),
    };
  }

  #post(request: ModelRequest, protocol: Protocol, meter: Meter): Promise<ModelReply> {
    const url = new URL(this.#endpoint.url);
    url.pathname = url.pathname.slice(0, -this.#endpoint.protocol.path.length) + protocol.path;
    const body = JSON.stringify(protocol.body(request));
    // Once a server has taken the tools, a refusal that names them is about one conversation.
    const triesTools = request.tools !== undefined && !request.history?.length;
    return post({ ...this.#endpoint, url, protocol }, this.#throttle, { body, triesTools }, meter);
  }
}

/** What to try after a refusal. Each change can be made once, so the tries end. */
function changeAfter(
  error: unknown,
  sent: ModelRequest,
  protocol: Protocol,
  wanted: Exchange,
): Partial<Dialect> | undefined {
  if (error instanceof NeedsResponses && !wanted.protocol) return { protocol: RESPONSES };
  if (!(error instanceof BadRequest)) return undefined;
  const namesNewLimit = protocol === CHAT_COMPLETIONS &&
    error.message.includes("max_completion_tokens");
  if (namesNewLimit && sent.maxTokens && !sent.hasNewLimitName) return { hasNewLimitName: true };
  if (sent.maxTokens !== wanted.maxTokens && /tokens|context/i.test(error.message)) {
    return { takesHighLimit: false };
  }
  if (protocol === RESPONSES && sent.mayContinue && /encrypted|include/i.test(error.message)) {
    return { returnsThinking: false };
  }
  // Servers word this refusal in many ways, and one more call settles whether it was that.
  return sent.schema && { takesSchema: false };
}
