import { Secrets } from "../../support/secrets.ts";

// Escapes text from users and models, so that no terminal, CI runner or Markdown viewer acts on it.
// "Inert" text is only ever displayed.

/**
 * The secrets to hide in everything that this process prints. The engine adds those that it finds.
 */
export const hidden: Secrets = new Secrets();

/** Control characters other than tab and newline, and characters that reorder or break a line. */
const UNSAFE =
  // deno-lint-ignore no-control-regex
  /[\0-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ufffe\uffff]/g;

const escaped = (char: string): string => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;

/**
 * Hides secrets, and writes as `\uXXXX` the characters that control a terminal or are invalid in
 * XML.
 */
export function inert(text: string): string {
  return hidden.redact(text).toWellFormed().replaceAll("\r\n", "\n").replace(UNSAFE, escaped);
}

/**
 * Puts a space into CI commands such as `::error` and `##[group]`, so that a runner does not
 * execute them. Indenting is not enough, since runners ignore leading spaces.
 */
export function defused(text: string): string {
  return text.replace(/^([^\S\n]*):(?=:)/gm, "$1: ").replace(/##(?=\w*\[)/g, "# #");
}

/** JSON that is safe to print, and that parses to the same value. */
export function inertJson(value: unknown): string {
  return hidden.redactedJson(value, 2).replace(UNSAFE, escaped)
    .replace(/#(?=#\w*\[)/g, escaped);
}

/** One line that Markdown shows as it is, with no link, mention or markup. */
export function inertMarkdown(text: string): string {
  return defused(inert(text)).replace(/\s+/g, " ")
    .replace(/[\\`*_[\]|~$]/g, "\\$&")
    .replace(/[&<>]/g, (char) => `&#${char.charCodeAt(0)};`)
    // GitHub makes links of mentions, issue numbers and URLs after it has parsed the Markdown, so
    // escapes do not stop it. A zero-width space does.
    .replace(/@|(?<!&)#(?=\d)|:(?=\/\/)|\bwww(?=\.)/gi, "$&\u200b");
}

/** Like `inertMarkdown`, but for text inside an HTML element, where a backslash escapes nothing. */
export function inertHtml(text: string): string {
  return inertMarkdown(text).replace(/\\(.)/g, (_, char: string) => `&#${char.charCodeAt(0)};`);
}
