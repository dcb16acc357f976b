import { assertEquals, assertThrows } from "@std/assert";
import { CallError, withoutThinking } from "../../../src/agents/model.ts";

Deno.test("withoutThinking() drops a block, or all before a lone closing tag", () => {
  const replies = [
    "<think>\nhm\n</think>\n\nYes.",
    "\n<think> an open ``` fence </think> Yes.",
    "<think>a</think><think>b</think>Yes.",
    "hm\n</think>\n\nYes.",
    "hm, `code`.</think>Yes.",
    'say "no"</think>Yes.',
    "Yes.<think>was it?</think>",
  ];
  for (const reply of replies) assertEquals(withoutThinking(reply), "Yes.", reply);
  assertEquals(withoutThinking('<think>a</think>{"a": "x</think>"}'), '{"a": "x</think>"}');
});

Deno.test("withoutThinking() leaves an answer that only speaks of the tags", () => {
  const replies = [
    "Strip `<think>` and `</think>`.",
    "It opens with <think> and ends with </think>.",
    'Split on "</think>" first.',
    "```\n<think>\nhm\n</think>\n```",
    '{"reason": "It holds x</think>y"}',
    "  No tags.\n",
  ];
  for (const reply of replies) assertEquals(withoutThinking(reply), reply);
});

Deno.test("withoutThinking() refuses a reply that never stops thinking", () => {
  assertThrows(() => withoutThinking("<think>\nYes, or"), CallError, "was thinking");
});
