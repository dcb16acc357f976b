// OpenAI's Chat Completions.
import { eventStream, type Protocol, USAGE } from "../scriptedModel.ts";
import { openaiFailure } from "./openaiFailure.ts";

interface Body {
  tools?: { function: { name: string } }[];
  messages: { role: string }[];
}

export const chat: Protocol = {
  serves: (path) => path === "/v1/chat/completions",
  read(body) {
    const { tools = [], messages }: Body = JSON.parse(body);
    return {
      tools: tools.map((tool) => tool.function.name),
      results: messages.filter(({ role }) => role === "tool").length,
    };
  },
  reply(content) {
    const delta = "text" in content ? { content: content.text } : {
      tool_calls: [{
        index: 0,
        id: content.id,
        type: "function",
        function: { name: content.name, arguments: JSON.stringify(content.input) },
      }],
    };
    const finish_reason = "text" in content ? "stop" : "tool_calls";
    return eventStream([
      { choices: [{ index: 0, delta: { role: "assistant", ...delta } }] },
      {
        choices: [{ index: 0, delta: {}, finish_reason }],
        usage: { prompt_tokens: USAGE.input, completion_tokens: USAGE.output },
      },
      "[DONE]",
    ]);
  },
  fail: openaiFailure,
};
