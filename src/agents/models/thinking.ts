import { tryJson } from "../../support/values.ts";
import { CallError } from "../errors.ts";

/** A tag in code, in quotes or as a word of a sentence is only spoken of. */
const MENTION = /```[^]*?```|`[^`\n]*`|["']<\/?think>["']|(?<=\S) <\/?think>[ .,;:)]/;
const BLOCK = /<think>[^]*?(?:<\/think>\s*|(?<unclosed>$))/;
/** Where the chat template opens the block, the reply holds only its end. */
const END = /<\/think>\s*/;
const MARKS = new RegExp(
  `(?<mention>${MENTION.source})|${BLOCK.source}|(?<end>${END.source})`,
  "g",
);

/** A reply without the thinking that some servers leave in its text. */
export function withoutThinking(reply: string): string {
  // In a reply that is all JSON, a tag can only be inside a string.
  if (!reply.includes("think>") || tryJson(reply) !== undefined) return reply;
  let answer = "";
  let from = 0;
  for (const { 0: mark, index, groups } of reply.matchAll(MARKS)) {
    const { mention, unclosed, end } = groups!;
    if (mention !== undefined) continue;
    if (unclosed !== undefined) throw new CallError("the reply ended while the model was thinking");
    answer = end === undefined ? (answer + reply.slice(from, index)).trimStart() : "";
    from = index + mark.length;
    if (answer === "" && tryJson(reply.slice(from)) !== undefined) break;
  }
  return answer + reply.slice(from);
}
