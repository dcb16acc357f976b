import * as v from "valibot";
import type { ToolOutput } from "../model.ts";
import {
  AnthropicUsage,
  Arguments,
  bearer,
  CallLabel,
  ChatUsage,
  ContentBlocks,
  endingOf,
  type ModelRequest,
  type Protocol,
  ResponsesUsage,
  textOfBlocks,
} from "./protocol.ts";

const Completion = v.object({
  choices: v.looseTuple([v.object({
    // Gemini leaves it out of a reply that it has filtered.
    message: v.nullish(v.looseObject({
      content: v.nullish(v.union([v.string(), ContentBlocks])),
      refusal: v.nullish(v.string()),
      tool_calls: v.nullish(v.array(v.looseObject({}))),
    })),
    finish_reason: v.nullish(v.string(), ""),
    error: v.optional(v.unknown()),
  })]),
  usage: ChatUsage,
});

const ChatCall = v.object({
  id: CallLabel,
  function: v.fallback(v.object({ name: CallLabel, arguments: Arguments }), {
    name: "",
    arguments: {},
  }),
});

/** OpenAI's Chat Completions, and the servers that copy it. */
export const CHAT_COMPLETIONS = {
  path: "/chat/completions",
  headers: bearer,
  body: <Turn>(
    { model, system, user, history = [], tools, maxTokens, schema, usesMaxCompletionTokens }:
      ModelRequest<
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
    // OpenAI's reasoning models refuse `max_tokens`, and Ollama reads only `max_tokens`.
    ...usesMaxCompletionTokens ? { max_completion_tokens: maxTokens } : { max_tokens: maxTokens },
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
      text: (Array.isArray(content) ? textOfBlocks(content) : content) || refusal || "",
      toolUses: (message?.tool_calls ?? []).map((call) => v.parse(ChatCall, call))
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

const Message = v.object({
  content: ContentBlocks,
  stop_reason: v.nullish(v.string(), ""),
  usage: AnthropicUsage,
});

const MessagesCall = v.object({
  id: CallLabel,
  name: CallLabel,
  input: v.optional(v.unknown(), {}),
});

/** Anthropic requires a limit. Every current model allows this many. */
const DEFAULT_MAX_TOKENS = 8192;

/** Anthropic's Messages. */
export const MESSAGES = {
  path: "/messages",
  headers: (key?: string) => ({
    "anthropic-version": "2023-06-01",
    ...(key && { "x-api-key": key }),
  }),
  body: <Turn>(
    { model, system, user, history = [], tools, schema, maxTokens }: ModelRequest<Turn>,
  ) => ({
    model,
    max_tokens: maxTokens ?? DEFAULT_MAX_TOKENS,
    // Every task repeats the skill, so caching it makes the run cheaper.
    system: system
      ? [{ type: "text" as const, text: system, cache_control: { type: "ephemeral" as const } }]
      : undefined,
    messages: [{ role: "user" as const, content: user }, ...history],
    tools: tools?.map(({ parameters, ...tool }) => ({ ...tool, input_schema: parameters })),
    output_config: schema && { format: { type: "json_schema" as const, schema } },
  }),
  read(json) {
    const parsed = v.safeParse(Message, json);
    if (!parsed.success) return undefined;
    const { content, stop_reason, usage } = parsed.output;
    return {
      text: textOfBlocks(content),
      toolUses: content.filter(({ type }) => type === "tool_use").map((call) =>
        v.parse(MessagesCall, call)
      ),
      usage,
      ending: endingOf(stop_reason),
      stopReason: stop_reason,
      turns: [{ role: "assistant", content }],
    };
  },
  outputs: (outputs: ToolOutput[]) => [{
    role: "user" as const,
    content: outputs.map(({ id, text, isError }) => ({
      type: "tool_result" as const,
      tool_use_id: id,
      content: text,
      is_error: isError,
    })),
  }],
} satisfies Protocol;

const Part = v.looseObject({
  type: v.string(),
  text: v.nullish(v.string()),
  refusal: v.nullish(v.string()),
});

const ModelResponse = v.object({
  output: v.array(v.looseObject({
    type: v.string(),
    phase: v.nullish(v.string()),
    content: v.nullish(v.array(Part)),
  })),
  status: v.nullish(v.string(), ""),
  incomplete_details: v.nullish(v.object({ reason: v.nullish(v.string()) })),
  usage: ResponsesUsage,
});

const ResponsesCall = v.object({ call_id: CallLabel, name: CallLabel, arguments: Arguments });

/** OpenAI's Responses. */
export const RESPONSES = {
  path: "/responses",
  headers: bearer,
  body: <Turn>(
    { model, system, user, history = [], tools, mayContinue, maxTokens, schema }: ModelRequest<
      Turn
    >,
  ) => ({
    model,
    instructions: system || undefined,
    input: [{ role: "user" as const, content: user }, ...history],
    tools: tools?.map((tool) => ({ type: "function" as const, ...tool, strict: false })),
    max_output_tokens: maxTokens,
    // Unlike the other protocols, this one keeps what it is sent unless told not to.
    store: false,
    include: mayContinue ? ["reasoning.encrypted_content" as const] : undefined,
    text: schema &&
      { format: { type: "json_schema" as const, name: "reply", strict: true, schema } },
  }),
  read(json) {
    const parsed = v.safeParse(ModelResponse, json);
    if (!parsed.success) return undefined;
    const { output, status, incomplete_details, usage } = parsed.output;
    const stopReason = incomplete_details?.reason || status;
    // Commentary is what a model says on its way to the answer.
    const parts = output.filter(({ type, phase }) => type === "message" && phase !== "commentary")
      .flatMap(({ content }) => content ?? []);
    return {
      text: parts.map(({ type, text, refusal }) => type === "output_text" ? text : refusal)
        .join(""),
      toolUses: output.filter(({ type }) => type === "function_call")
        .map((call) => v.parse(ResponsesCall, call))
        .map(({ call_id: id, name, arguments: input }) => ({ id, name, input })),
      usage,
      ending: endingOf(stopReason),
      stopReason,
      turns: output,
    };
  },
  outputs: (outputs: ToolOutput[]) =>
    outputs.map(({ id, text }) => ({
      type: "function_call_output" as const,
      call_id: id,
      output: text,
    })),
} satisfies Protocol;
