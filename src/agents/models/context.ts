import * as v from "valibot";
import type { Usage } from "../../evals/transcript.ts";
import { CallError, FatalCallError } from "../errors.ts";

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
    const context = isOllama ? await (known ??= contextOf(url, model, signal)) : undefined;
    const next = "Give the server a longer context; for Ollama, set OLLAMA_CONTEXT_LENGTH.";
    // Under another provider's name, a count that is a power of two, and too low, gives it away.
    const isFull = context === undefined
      ? Number.isInteger(Math.log2(inputTokens)) && promptChars > inputTokens * MOST_CHARS_A_TOKEN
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
  url.pathname = url.pathname.replace(/(\/v1)?\/chat\/completions$/, "/api/ps");
  const limited = AbortSignal.any([signal, AbortSignal.timeout(LOOK_UP_MS)]);
  const json = await fetch(url, { signal: limited, redirect: "manual" })
    .then((response) => response.json()).catch(() => undefined);
  return v.is(LoadedModels, json)
    ? json.models.find(({ name }) => [model, `${model}:latest`].includes(name))?.context_length
    : undefined;
}
