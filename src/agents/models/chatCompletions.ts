import * as v from "valibot";
import { bearer, Blocks, endingOf, type ModelRequest, type Protocol, textIn } from "./protocol.ts";
import { ChatUsage } from "./usage.ts";

const Completion = v.object({
  choices: v.looseTuple([v.object({
    // Gemini leaves it out of a reply that it has filtered.
    message: v.nullish(v.looseObject({
      content: v.nullish(v.union([v.string(), Blocks])),
      refusal: v.nullish(v.string()),
    })),
    finish_reason: v.nullish(v.string(), ""),
    error: v.optional(v.unknown()),
  })]),
  usage: ChatUsage,
});

/** OpenAI's Chat Completions, and the servers that copy it. */
export const CHAT_COMPLETIONS = {
  path: "/chat/completions",
  headers: bearer,
  body: <Turn>(
    { model, system, user, history = [], maxTokens, schema, hasNewLimitName }: ModelRequest<Turn>,
  ) => ({
    model,
    messages: [
      ...system ? [{ role: "system" as const, content: system }] : [],
      { role: "user" as const, content: user },
      ...history,
    ],
    // OpenAI's reasoning models refuse the old name; Ollama reads no other.
    ...hasNewLimitName ? { max_completion_tokens: maxTokens } : { max_tokens: maxTokens },
    response_format: schema &&
      { type: "json_schema" as const, json_schema: { name: "reply", strict: true, schema } },
  }),
  read(json) {
    const parsed = v.safeParse(Completion, json);
    if (!parsed.success) return undefined;
    const { choices: [{ message, finish_reason, error }], usage } = parsed.output;
    const ending = error ? "error" : endingOf(finish_reason);
    if (!message && ending === "done") return undefined;
    const { content, refusal } = message ?? {};
    return {
      text: (Array.isArray(content) ? textIn(content) : content) || refusal || "",
      usage,
      ending,
      stopReason: finish_reason,
      turns: message ? [message] : [],
    };
  },
} satisfies Protocol;
