import { Secrets } from "../../support/secrets.ts";

// Text from users and models stays text, wherever it is shown.

/** What this process hides in all that it prints. The CLI hands it to the engine to add to. */
export const hidden: Secrets = new Secrets();

/** Control characters but tab and newline, and those that reorder or break a line. */
const UNSAFE =
  // deno-lint-ignore no-control-regex
  /[\0-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ufffe\uffff]/g;

const escaped = (char: string): string => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;

/** Spells out what a terminal would obey and XML cannot hold, and hides secrets. */
export function inert(text: string): string {
  return hidden.redact(text).toWellFormed().replaceAll("\r\n", "\n").replace(UNSAFE, escaped);
}

/** Breaks up what a CI runner would obey. Indenting does not defuse it. */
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
    // GitHub finds these after it has read the Markdown, so escapes do not help.
    .replace(/@|(?<!&)#(?=\d)|:(?=\/\/)|\bwww(?=\.)/gi, "$&\u200b");
}

/** The same, for the inside of an HTML tag in Markdown, where a backslash escapes nothing. */
export function inertHtml(text: string): string {
  return inertMarkdown(text).replace(/\\(.)/g, (_, char: string) => `&#${char.charCodeAt(0)};`);
}
