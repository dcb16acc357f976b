// OpenAI's Responses.
import { eventStream, type Protocol, USAGE } from "../scriptedModel.ts";
import { openaiFailure } from "./openaiFailure.ts";

/** A tool, a group of tools, or an item of the conversation, which may bring tools too. */
interface Item {
  type: string;
  name?: string;
  tools?: Item[];
}

const namesOf = (tools: Item[] = []): string[] =>
  tools.flatMap((tool) => tool.tools ? namesOf(tool.tools) : tool.name ?? tool.type);

/** Sends one item of output, and then the event that ends the reply. */
export function respond(item: Record<string, unknown>, ending = "completed", more = {}): Response {
  const id = crypto.randomUUID();
  const usage = {
    input_tokens: USAGE.input,
    output_tokens: USAGE.output,
    total_tokens: USAGE.input + USAGE.output,
  };
  return eventStream([
    { type: "response.created", response: { id } },
    { type: "response.output_item.done", item },
    { type: `response.${ending}`, response: { id, usage, ...more } },
  ]);
}

export const messageItem = (text: string) => ({
  type: "message",
  role: "assistant",
  content: [{ type: "output_text", text }],
});

export const responses: Protocol = {
  serves: (path) => path === "/v1/responses",
  read(body) {
    const { tools, input }: { tools?: Item[]; input: Item[] } = JSON.parse(body);
    return {
      tools: [...namesOf(tools), ...input.flatMap((item) => namesOf(item.tools))],
      results: input.filter(({ type }) => type.endsWith("call_output")).length,
    };
  },
  reply(content) {
    if ("text" in content) return respond(messageItem(content.text));
    const { id: call_id, input } = content;
    const [name, namespace] = content.name.split(".").reverse();
    // The `exec` tool takes JavaScript, not JSON.
    return respond(
      name === "exec"
        ? { type: "custom_tool_call", call_id, name, input: input.code }
        : { type: "function_call", call_id, name, namespace, arguments: JSON.stringify(input) },
    );
  },
  fail: openaiFailure,
};
