import { CallError } from "../agents/errors.ts";
import type { Pattern, Search } from "../evals/task.ts";
import { LIMITS } from "../support/limits.ts";
import { excerpt } from "../support/text.ts";

/** Whether a text holds what a check looks for. */
export async function isFound({ patterns, any }: Search, text: string): Promise<boolean> {
  const found = await Promise.all(patterns.map((pattern) => matches(pattern, text)));
  return any ? found.some(Boolean) : found.every(Boolean);
}

async function matches({ literal, regex }: Pattern, text: string): Promise<boolean> {
  if (literal !== undefined && text.includes(literal)) return true;
  if (!regex) return false;
  if (await test(regex, text)) return true;
  // Commands and files end their last line. As in Python, `$` matches before that.
  return text.endsWith("\n") && regex.source.includes("$") && test(regex, text.slice(0, -1));
}

async function test(regex: Required<Pattern>["regex"], text: string): Promise<boolean> {
  // With no repetition or group there is nothing to backtrack into.
  if (!/[*+?{(]/.test(regex.source)) return new RegExp(regex.source, regex.flags).test(text);

  // Only node:vm can stop a runaway match. It takes 15 ms to load.
  const { runInThisContext } = await import("node:vm");
  const [source, flags, subject] = [regex.source, regex.flags, text].map((part) =>
    JSON.stringify(part)
  );
  try {
    return runInThisContext(`new RegExp(${source}, ${flags}).test(${subject})`, {
      timeout: LIMITS.patternMs,
    });
  } catch {
    throw new CallError(
      `the pattern /${excerpt(regex.source, 80)}/ ran over the limit of ${LIMITS.patternMs} ` +
        "ms on this answer. Simplify it.",
    );
  }
}
