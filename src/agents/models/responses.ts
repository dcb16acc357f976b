import * as v from "valibot";
import type { ToolOutput } from "../model.ts";
import { Arguments, bearer, endingOf, type ModelRequest, type Protocol, Word } from "./protocol.ts";
import { ResponsesUsage } from "./usage.ts";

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

const Call = v.object({ call_id: Word, name: Word, arguments: Arguments });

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
        .map((call) => v.parse(Call, call))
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
