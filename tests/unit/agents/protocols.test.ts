import { assertEquals } from "@std/assert";
import { CHAT_COMPLETIONS, MESSAGES, RESPONSES } from "../../../src/agents/models/protocols.ts";

Deno.test("a plain request holds nothing that was not set", () => {
  const request = { model: "m", system: "s", user: "u" };
  const user = '{"role":"user","content":"u"}';
  assertEquals(
    [CHAT_COMPLETIONS, MESSAGES, RESPONSES].map(({ body }) => JSON.stringify(body(request))),
    [
      `{"model":"m","messages":[{"role":"system","content":"s"},${user}]}`,
      '{"model":"m","max_tokens":8192,"system":[{"type":"text","text":"s",' +
      `"cache_control":{"type":"ephemeral"}}],"messages":[${user}]}`,
      `{"model":"m","instructions":"s","input":[${user}],"store":false}`,
    ],
  );
});

Deno.test("thinking is left out of a reply's text, and kept whole in its turns", () => {
  const message = { role: "assistant", content: "Yes.", reasoning_details: [{ data: "x" }] };
  const content = [{ type: "thinking", thinking: "hm", signature: "x" }, {
    type: "text",
    text: "Yes.",
  }];
  const output = [
    {
      type: "reasoning",
      encrypted_content: "x",
      content: [{ type: "reasoning_text", text: "hm" }],
    },
    { type: "message", phase: "commentary", content: [{ type: "output_text", text: "Looking." }] },
    { type: "message", content: [{ type: "output_text", text: "Yes.", annotations: [] }] },
  ];
  const replies = [
    CHAT_COMPLETIONS.read({ choices: [{ message }] }),
    MESSAGES.read({ content }),
    RESPONSES.read({ output }),
  ];
  assertEquals(replies.map((reply) => reply?.text), ["Yes.", "Yes.", "Yes."]);
  assertEquals<unknown>(
    replies.map((reply) => reply?.turns),
    [[message], [{ role: "assistant", content }], output],
  );
});

Deno.test("a refusal in words is an answer, and a reply that is filtered or queued is not", () => {
  const output = [{ type: "message", content: [{ type: "refusal", refusal: "No." }] }];
  const declined = RESPONSES.read({ status: "completed", output });
  assertEquals([declined?.text, declined?.ending], ["No.", "done"]);
  assertEquals(RESPONSES.read({ status: "queued", output: [] })?.ending, "other");
  const filtered = { choices: [{ finish_reason: "content_filter" }] };
  assertEquals(CHAT_COMPLETIONS.read(filtered)?.ending, "other");
  assertEquals(CHAT_COMPLETIONS.read({ choices: [{}] }), undefined);
});
