import type { Pattern } from "../../evals/task.ts";
import { InputError } from "../../support/errors.ts";
import { regexOf } from "../checks.ts";

// evals.json has no runner of its own, so its authors write patterns for
// Python, for JavaScript, or as plain text, and do not say which.

const SPECIAL = /[\\^$.*+?()[\]{}|]/g;

export const escapeRegex = (text: string): string => text.replace(SPECIAL, "\\$&");

/** A regular expression, with what is particular to Python translated. */
export function regexPattern(source: string, flags: string): Pattern {
  const [, inline = "", rest] = /^(?:\(\?([ims]+)\))?(.*)$/s.exec(source)!;
  const anchors: Record<string, string> = { "\\A": "(?<![^])", "\\Z": "(?![^])", "\\z": "(?![^])" };
  const translated = rest.replace(
    /\\./gs,
    (escape) => anchors[escape] ?? escape,
  ).replaceAll("(?P<", "(?<");
  return regexOf(
    translated,
    [...new Set(flags + inline + (/\\p\{/i.test(rest) ? "u" : ""))].join(""),
  );
}

export function literalPattern(text: string, flags: string): Pattern {
  return flags.includes("i") ? regexOf(escapeRegex(text), "i") : { literal: text };
}

/** Under "contains", a `pattern` may be `a|b` or `run(x)`. Either reading may match. */
export function eitherPattern(text: string, flags: string): Pattern {
  // As a regex, `[user-story]`, `...` or `| Name |` would match almost anything.
  const isPlain = text.search(SPECIAL) < 0 ||
    /^(\[(?=.*[A-Za-z]{3})[\w -]*\]|\.+)$|^\||[^\\]\|$|\|\|/.test(text);
  try {
    return isPlain ? literalPattern(text, flags) : { literal: text, ...regexPattern(text, flags) };
  } catch (error) {
    if (error instanceof InputError) return literalPattern(text, flags);
    throw error;
  }
}
