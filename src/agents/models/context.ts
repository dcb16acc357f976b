import * as v from "valibot";
import type { Usage } from "../../evals/transcript.ts";
import { CallError, FatalCallError } from "../errors.ts";
import { directFetch } from "./directFetch.ts";
import { OLLAMA_PORT } from "./providers.ts";

// Ollama drops the front of a prompt that is longer than its context, and answers as
// usual. Its Chat Completions route has no way to forbid that, or to ask for more room.

/** No context is smaller, so a shorter exchange needs no look-up. */
const SMALLEST_CONTEXT = 512;
/** Text has about 4 characters a token. With this many, part of it was never read. */
const MOST_CHARS_A_TOKEN = 6;
const LOOK_UP_MS = 5_000;

const LoadedModels = v.object({
  models: v.array(v.object({ name: v.string(), context_length: v.number() })),
});

/** Makes a check that a local model saw the whole of its prompt, by the tokens that it counted. */
export function contextCheck(
  url: URL,
  model: string,
  isOllama: boolean,
): (usage: Usage, promptChars: number, signal: AbortSignal) => Promise<void> {
  let known: Promise<number | undefined> | undefined;
  return async ({ inputTokens, outputTokens }, promptChars, signal) => {
    if (inputTokens + outputTokens < SMALLEST_CONTEXT) return;
    // Under another provider's name, Ollama shows by its port, or by a count that fills a context.
    const isRound = Number.isInteger(Math.log2(inputTokens));
    if (isOllama || url.port === OLLAMA_PORT || isRound) known ??= contextOf(url, model, signal);
    const context = await known;
    const next = "Give the server a longer context; for Ollama, set OLLAMA_CONTEXT_LENGTH.";
    // Where the server does not say, a round count that is too low gives it away.
    const isFull = context === undefined
      ? isRound && promptChars > inputTokens * MOST_CHARS_A_TOKEN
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

/** Nothing if the server does not say, as when a proxy passes on only the chat route. */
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
