import * as v from "valibot";
import type { Usage } from "../../evals/trial.ts";
import { quoted } from "../../support/text.ts";
import {
  CallError,
  type ChatModel,
  cutOff,
  FatalCallError,
  type Meter,
  withoutThinking,
} from "../model.ts";
import { type Price, priced } from "../prices.ts";
import { directFetch, post, type Throttle } from "./http.ts";
import type { ModelReply, ModelRequest, Protocol } from "./protocol.ts";
import { CHAT_COMPLETIONS, MESSAGES, RESPONSES } from "./protocols.ts";
import { type Endpoint, OLLAMA_PORT, type ProviderName } from "./providers.ts";
import { BadRequest, NeedsResponses } from "./refusal.ts";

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
    // The label has no port, so that a local server that restarts on another keeps its history.
    label: `${provider}/${model}${isHosted ? "" : `@${url.hostname}`}`,
    description: `${provider}/${model} at ${url.host}`,
    provider,
    model,
    async generate({ system, user, schema }, meter) {
      const reply = await send({
        system,
        user,
        schema: schema?.[isHosted || provider === "anthropic" ? "portable" : "exact"],
        // Only a judge has a schema. No flag sets a judge's token limit, so ask for a high one.
        needsHighLimit: schema !== undefined,
      }, meter);
      return { text: answerOf(reply), usage: reply.usage };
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
        return { text: answerOf(reply, toolUses.length > 0), toolUses, usage: reply.usage };
      };
    },
  };
}

/**
 * Returns a reply's text. It throws if the reply was cut off or refused, so its tools never run.
 */
function answerOf({ ending, stopReason, text }: ModelReply, usesTools = false): string {
  if (ending === "done" || (ending === "tools" && usesTools)) return withoutThinking(text);
  if (ending === "cut-off") throw cutOff();
  throw new CallError(`the server ended the reply with ${quoted(stopReason)}, so it is no answer`);
}

/**
 * The token limit for a judge. It is high because thinking counts against it. Anthropic's SDK
 * allows little more than this without streaming.
 */
const JUDGE_MAX_TOKENS = 21_000;

/** What a server accepts, as learned from the requests that it has refused. */
interface Dialect {
  protocol: Protocol;
  usesMaxCompletionTokens: boolean;
  takesSchema: boolean;
  takesHighLimit: boolean;
  returnsThinking: boolean;
}

export interface Exchange extends Omit<ModelRequest, "model" | "usesMaxCompletionTokens"> {
  /** Where the protocol requires a token limit and none is given, asks for a high one. */
  needsHighLimit?: boolean;
  /**
   * The protocol of `history`. A conversation keeps it, even if the connection has since changed.
   */
  protocol?: Protocol;
}

/** Sends requests to one model. If the server refuses one, it is sent again in another form. */
class Connection {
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
      usesMaxCompletionTokens: endpoint.url.host === "api.openai.com" ||
        /^(o\d|gpt-[5-9])/.test(model),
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

  #requestFor({ needsHighLimit, ...exchange }: Exchange, dialect: Dialect): ModelRequest {
    const { protocol, usesMaxCompletionTokens, takesSchema, takesHighLimit } = dialect;
    const isRaised = needsHighLimit && takesHighLimit && protocol === MESSAGES;
    return {
      ...exchange,
      model: this.#model,
      usesMaxCompletionTokens,
      mayContinue: exchange.mayContinue && dialect.returnsThinking,
      schema: takesSchema ? exchange.schema : undefined,
      maxTokens: exchange.maxTokens ?? (isRaised ? JUDGE_MAX_TOKENS : undefined),
    };
  }

  #post(request: ModelRequest, protocol: Protocol, meter: Meter): Promise<ModelReply> {
    const url = new URL(this.#endpoint.url);
    url.pathname = url.pathname.slice(0, -this.#endpoint.protocol.path.length) + protocol.path;
    const body = JSON.stringify(protocol.body(request));
    // Only a refusal of the first request can mean that the server has no tools at all.
    const triesTools = request.tools !== undefined && !request.history?.length;
    return post({ ...this.#endpoint, url, protocol }, this.#throttle, { body, triesTools }, meter);
  }
}

/** Chooses what to change after a refusal. Each change is made only once, so the retries end. */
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
  if (namesNewLimit && sent.maxTokens && !sent.usesMaxCompletionTokens) {
    return { usesMaxCompletionTokens: true };
  }
  if (sent.maxTokens !== wanted.maxTokens && /tokens|context/i.test(error.message)) {
    return { takesHighLimit: false };
  }
  if (protocol === RESPONSES && sent.mayContinue && /encrypted|include/i.test(error.message)) {
    return { returnsThinking: false };
  }
  // Servers refuse a schema in many different words, so simply try once without it.
  return sent.schema && { takesSchema: false };
}

/** No model has a smaller context, so a shorter exchange cannot have been cut. */
const SMALLEST_CONTEXT = 512;
/** Text has about 4 characters for each token. With more than this, part of it was not read. */
const MAX_CHARS_PER_TOKEN = 6;
const LOOK_UP_MS = 5_000;

const LoadedModels = v.object({
  models: v.array(v.object({ name: v.string(), context_length: v.number() })),
});

/**
 * Makes a check that a local model saw its whole prompt, judging by the tokens that it counted.
 * Ollama silently drops the start of a prompt that is longer than its context, and its Chat
 * Completions route has no way to forbid that.
 */
function contextCheck(
  url: URL,
  model: string,
  isOllama: boolean,
): (usage: Usage, promptChars: number, signal: AbortSignal) => Promise<void> {
  let known: Promise<number | undefined> | undefined;
  return async ({ inputTokens, outputTokens }, promptChars, signal) => {
    if (inputTokens + outputTokens < SMALLEST_CONTEXT) return;
    // Ollama may be used under another provider's name. Its port gives it away, and so does a token
    // count that is a power of two, as the size of a context is.
    const isRound = Number.isInteger(Math.log2(inputTokens));
    if (isOllama || url.port === OLLAMA_PORT || isRound) known ??= contextOf(url, model, signal);
    const context = await known;
    const next = "Give the server a longer context; for Ollama, set OLLAMA_CONTEXT_LENGTH.";
    // If the size is unknown, a power of two that is too small for the text shows a cut.
    const isFull = context === undefined
      ? isRound && promptChars > inputTokens * MAX_CHARS_PER_TOKEN
      : inputTokens >= context;
    if (isFull) {
      throw new FatalCallError(
        `${url.host} cut the prompt to fit a context of ${inputTokens} tokens. ${next}`,
      );
    }
    if (context !== undefined && inputTokens + outputTokens > context) {
      throw new CallError(
        `the reply pushed the prompt out of a context of ${context} tokens. ${next}`,
      );
    }
  };
}

/**
 * Asks Ollama for the size of the model's context. Undefined if there is no answer, as behind a
 * proxy that passes on only the chat route.
 */
async function contextOf(
  chat: URL,
  model: string,
  signal: AbortSignal,
): Promise<number | undefined> {
  const url = new URL(chat);
  url.pathname = url.pathname.replace(
    /(\/v1)?\/(chat\/completions|responses|messages)$/,
    "/api/ps",
  );
  const limited = AbortSignal.any([signal, AbortSignal.timeout(LOOK_UP_MS)]);
  const json = await directFetch(url, { signal: limited, redirect: "manual" })
    .then((response) => response.json()).catch(() => undefined);
  return v.is(LoadedModels, json)
    ? json.models.find(({ name }) => [model, `${model}:latest`].includes(name))?.context_length
    : undefined;
}
