// Anthropic's Messages API.
import { eventStream, type Failure, type Protocol, USAGE } from "../scriptedModel.ts";

interface Body {
  model: string;
  tools?: { name: string }[];
  messages: { content: string | { type: string }[] }[];
}

const FAILURES: Record<Failure, [status: number, type: string, message: string]> = {
  badKey: [401, "authentication_error", "invalid x-api-key"],
  noQuota: [400, "invalid_request_error", "Your credit balance is too low to access the API."],
  unknownModel: [404, "not_found_error", "model: no-such-model"],
  rateLimit: [429, "rate_limit_error", "This request would exceed your rate limit."],
  serverError: [500, "api_error", "Internal server error"],
};

export const messages: Protocol = {
  serves: (path) => path === "/v1/messages",
  read(body) {
    const { tools = [], messages }: Body = JSON.parse(body);
    const blocks = messages.flatMap(({ content }) => typeof content === "string" ? [] : content);
    return {
      tools: tools.map(({ name }) => name),
      results: blocks.filter(({ type }) => type === "tool_result").length,
    };
  },
  reply(content, { body }) {
    const { model }: Body = JSON.parse(body);
    const [block, delta, stop_reason] = "text" in content
      ? [{ type: "text", text: "" }, { type: "text_delta", text: content.text }, "end_turn"]
      : [
        { type: "tool_use", id: content.id, name: content.name, input: {} },
        { type: "input_json_delta", partial_json: JSON.stringify(content.input) },
        "tool_use",
      ];
    const id = `msg_${crypto.randomUUID()}`;
    const usage = { input_tokens: USAGE.input, output_tokens: 1 };
    return eventStream([
      {
        type: "message_start",
        message: { id, type: "message", role: "assistant", model, content: [], usage },
      },
      { type: "content_block_start", index: 0, content_block: block },
      { type: "content_block_delta", index: 0, delta },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason }, usage: { output_tokens: USAGE.output } },
      { type: "message_stop" },
    ]);
  },
  fail(failure) {
    const [status, type, message] = FAILURES[failure];
    return Response.json({ type: "error", error: { type, message } }, { status });
  },
};
