import type { Search } from "../evals/task.ts";
import type { Transcript } from "../evals/transcript.ts";
import { keptParts } from "../support/text.ts";
import { isFound } from "./search.ts";
import { decided } from "./toolChecks.ts";

/** The agent's reply to each prompt but the last, whose reply is the answer. */
export function earlierReplies({ steps }: Transcript): string[] {
  const messages = steps.filter((step) => step.type === "message");
  return messages.flatMap(({ isPrompt }, i) => {
    const reply = messages[i - 1];
    return !isPrompt ? [] : reply && !reply.isPrompt ? reply.text : "";
  });
}

/** Whether each pattern, or with `any` one of them, is in some reply of a conversation. */
export async function isFoundInReplies(
  { patterns, any }: Search,
  earlier: string[],
  answer: string,
): Promise<boolean> {
  const texts = [...earlier.flatMap(keptParts), answer];
  const found = await Promise.all(patterns.map(async (pattern) => {
    const hits = await Promise.all(texts.map((text) => isFound({ patterns: [pattern] }, text)));
    return hits.includes(true);
  }));
  const holds = any ? found.some(Boolean) : found.every(Boolean);
  return decided(holds, holds || texts.length > earlier.length + 1);
}
