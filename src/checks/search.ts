// Searching a text, for every kind of check that does so.

import { CallError } from "../agents/model.ts";
import { InputError, reasonOf } from "../support/errors.ts";
import { withLf } from "../support/files.ts";
import { countRegex, LIMITS, type Regex, testRegex } from "../support/limits.ts";
import { excerpt, keptParts, quoted } from "../support/text.ts";

/** Text to look for. If both forms are given, a match of either one is enough. */
export interface TextPattern {
  literal?: string;
  regex?: Regex;
}

/** Patterns that must all be found. With `any`, one of them is enough. */
export interface TextSearch {
  patterns: TextPattern[];
  any?: boolean;
}

/** Compiles a pattern now, so that a bad one is found before any call. */
export function regexOf(source: string, flags = ""): Regex {
  try {
    new RegExp(source, flags);
  } catch (error) {
    throw new InputError(
      `${excerpt(reasonOf(error), 160)}. Write it as a JavaScript regular expression.`,
    );
  }
  // The flag y would anchor the search, and g would make it start where the last one ended.
  return { source, flags: flags.replace(/[gy]/g, "") };
}

export function regexesIn(search?: TextSearch): Regex[] {
  return search?.patterns.flatMap(({ regex }) => regex ?? []) ?? [];
}

export function describeSearch({ patterns, any }: TextSearch, negated: boolean): string {
  const isRegex = patterns.some(({ regex }) => regex);
  const verb = negated
    ? `does not ${isRegex ? "match" : "contain"}`
    : isRegex
    ? "matches"
    : "contains";
  const targets = patterns.map(({ literal, regex }) =>
    regex ? `/${regex.source}/${regex.flags}` : quoted(literal!)
  );
  return `${verb} ${targets.join(any ? " or " : " and ")}`;
}

/** The form of a search in a fingerprint, which must never change. */
export function frozenSearch({ patterns, any }: TextSearch): unknown {
  return {
    patterns: patterns.map(({ literal, regex }) => ({
      literal,
      regex: regex && { source: regex.source, flags: regex.flags },
    })),
    any: any || undefined,
  };
}

/** Gives texts that look the same one spelling: accents are composed, and lines end in LF. */
export const canonical = (text: string): string => withLf(text).normalize();

/** Whether a text holds what a check looks for. */
export async function isFound({ patterns, any }: TextSearch, text: string): Promise<boolean> {
  const found = await Promise.all(patterns.map((pattern) => matches(pattern, text)));
  return any ? found.some(Boolean) : found.every(Boolean);
}

/**
 * Whether a text from a transcript matches. Undefined if the answer depends on a part that was cut.
 */
export async function isFoundInKept(regex: Regex, text: string): Promise<boolean | undefined> {
  const parts = keptParts(text);
  if (parts.length === 1) return matches({ regex }, text);
  // An anchor or a lookaround could mistake the place of the cut for the start or end of the text.
  if (/(?<!\[)\^|\$|\\b|\(\?<?!/i.test(regex.source)) return undefined;
  for (const part of parts) if (await matches({ regex }, part)) return true;
  return undefined;
}

async function matches({ literal, regex }: TextPattern, text: string): Promise<boolean> {
  const composed = canonical(text);
  if (literal !== undefined && composed.includes(canonical(literal))) return true;
  if (!regex) return false;
  // Normalizing the text can change its code points. So an expression that names some, such as
  // `\u0301`, is also tried on the original text.
  const subjects = new Set(/\\[up]/i.test(regex.source) ? [composed, text] : [composed]);
  // Files and the output of commands end with a newline. As in Python, `$` also matches before it.
  if (text.endsWith("\n") && regex.source.includes("$")) {
    for (const subject of [...subjects]) subjects.add(subject.slice(0, -1));
  }
  for (const subject of subjects) if (await test(composedRegex(regex), subject)) return true;
  return false;
}

/**
 * Composes the accents in an expression, to match a canonical text. Escapes and character classes
 * are left alone, because composing there could change where a range ends.
 */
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

/** Characters that show as nothing, or as an ordinary space. */
const INVISIBLE = /(\p{Default_Ignorable_Code_Point})|(?! )\p{Zs}/gu;

/**
 * If a text fails a test only because of an invisible character, says which one and where it is.
 */
export async function invisibleCause(
  name: string,
  text: string,
  holds: (text: string) => boolean | Promise<boolean>,
): Promise<string | undefined> {
  const asSeen = (part: string): string => part.replace(INVISIBLE, (_, empty) => empty ? "" : " ");
  const seen = asSeen(text);
  if (seen === text || !await holds(seen)) return undefined;

  // A binary search finds the shortest prefix whose invisible characters must be cleaned for the
  // test to pass. The last character of that prefix is reported as the cause.
  const ends = Array.from(text.matchAll(INVISIBLE), (match) => match.index + match[0].length);
  let [low, high] = [0, ends.length - 1];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (await holds(asSeen(text.slice(0, ends[middle])) + text.slice(ends[middle]))) high = middle;
    else low = middle + 1;
  }
  const end = ends[low];
  const culprit = [...text.slice(Math.max(0, end - 2), end)].at(-1)!;
  const code = culprit.codePointAt(0)!.toString(16).toUpperCase().padStart(4, "0");
  const lines = text.slice(0, end - culprit.length).split("\n");
  return `${name} holds an invisible U+${code} at line ${lines.length}, ` +
    `column ${lines.at(-1)!.length + 1}`;
}
