import * as v from "valibot";
import type { ToolOutput } from "../model.ts";
import {
  Arguments,
  bearer,
  Blocks,
  endingOf,
  type ModelRequest,
  type Protocol,
  textIn,
  Word,
} from "./protocol.ts";
import { ChatUsage } from "./usage.ts";

const Completion = v.object({
  choices: v.looseTuple([v.object({
    // Gemini leaves it out of a reply that it has filtered.
    message: v.nullish(v.looseObject({
      content: v.nullish(v.union([v.string(), Blocks])),
      refusal: v.nullish(v.string()),
      tool_calls: v.nullish(v.array(v.looseObject({}))),
    })),
    finish_reason: v.nullish(v.string(), ""),
    error: v.optional(v.unknown()),
  })]),
  usage: ChatUsage,
});

const Call = v.object({
  id: Word,
  function: v.fallback(v.object({ name: Word, arguments: Arguments }), { name: "", arguments: {} }),
});

/** OpenAI's Chat Completions, and the servers that copy it. */
export const CHAT_COMPLETIONS = {
  path: "/chat/completions",
  headers: bearer,
  body: <Turn>(
    { model, system, user, history = [], tools, maxTokens, schema, hasNewLimitName }: ModelRequest<
      Turn
    >,
  ) => ({
    model,
    messages: [
      ...system ? [{ role: "system" as const, content: system }] : [],
      { role: "user" as const, content: user },
      ...history,
    ],
    tools: tools?.map((tool) => ({ type: "function" as const, function: tool })),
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
      toolUses: (message?.tool_calls ?? []).map((call) => v.parse(Call, call))
        .map(({ id, function: { name, arguments: input } }) => ({ id, name, input })),
      usage,
      ending,
      stopReason: finish_reason,
      turns: message ? [message] : [],
    };
  },
  outputs: (outputs: ToolOutput[]) =>
    outputs.map(({ id, text }) => ({ role: "tool" as const, tool_call_id: id, content: text })),
} satisfies Protocol;
