import { CallError } from "../agents/errors.ts";
import type { Pattern, Search } from "../evals/task.ts";
import { withLf } from "../support/files.ts";
import { LIMITS } from "../support/limits.ts";
import { countRegex, type Regex, testRegex } from "../support/regex.ts";
import { excerpt, keptParts } from "../support/text.ts";

/** One spelling for texts that read the same: composed accents, and LF at the ends of lines. */
export const canonical = (text: string): string => withLf(text).normalize();

/** Whether a text holds what a check looks for. */
export async function isFound({ patterns, any }: Search, text: string): Promise<boolean> {
  const found = await Promise.all(patterns.map((pattern) => matches(pattern, text)));
  return any ? found.some(Boolean) : found.every(Boolean);
}

/** Whether a text from a transcript matches. Nothing if that depends on a part that was cut. */
export async function isFoundInKept(regex: Regex, text: string): Promise<boolean | undefined> {
  const parts = keptParts(text);
  if (parts.length === 1) return matches({ regex }, text);
  // An anchor or a lookaround could take the edge of a part for the edge of the text.
  if (/(?<!\[)\^|\$|\\b|\(\?<?!/i.test(regex.source)) return undefined;
  for (const part of parts) if (await matches({ regex }, part)) return true;
  return undefined;
}

async function matches({ literal, regex }: Pattern, text: string): Promise<boolean> {
  const composed = canonical(text);
  if (literal !== undefined && composed.includes(canonical(literal))) return true;
  if (!regex) return false;
  // One that names code points, such as `\u0301`, asks how the text is spelt.
  const subjects = new Set(/\\[up]/i.test(regex.source) ? [composed, text] : [composed]);
  // Commands and files end their last line. As in Python, `$` matches before that.
  if (text.endsWith("\n") && regex.source.includes("$")) {
    for (const subject of [...subjects]) subjects.add(subject.slice(0, -1));
  }
  for (const subject of subjects) if (await test(composedRegex(regex), subject)) return true;
  return false;
}

/** Escapes and classes stay as they are, since to compose one could move the end of a range. */
function composedRegex({ source, flags }: Regex): Regex {
  const parts = /\\.|\[(?:\\.|[^\]\\])*\]|([^\\[]+)/gs;
  return { source: source.replace(parts, (part, plain) => plain?.normalize() ?? part), flags };
}

async function test(regex: Regex, text: string): Promise<boolean> {
  return await testRegex(regex, text) ?? tooSlow(regex);
}

export async function countIn(regex: Regex, text: string): Promise<number> {
  return await countRegex(composedRegex(regex), canonical(text)) ?? tooSlow(regex);
}

function tooSlow(regex: Regex): never {
  throw new CallError(
    `the pattern /${excerpt(regex.source, 80)}/ ran over the limit of ${LIMITS.patternMs} ` +
      "ms on this answer. Simplify it.",
  );
}
