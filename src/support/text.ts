import { redact } from "./secrets.ts";

/** `text` on one line of at most `length` characters. */
export function excerpt(text: string, length: number): string {
  // Redacted first: a secret that is cut in two could no longer be found.
  const line = redact(text).replace(/\s+/g, " ").trim();
  return line.length <= length ? line : `${line.slice(0, length - 1)}…`;
}

/** A value from the user, as it is named in a message. */
export function quoted(text: string): string {
  return `"${excerpt(text, 80)}"`;
}

/** `1 task`, `2 tasks`. */
export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** `a, b, c`, ending in `and 4 more` when there are over `most`. */
export function listed(items: readonly (string | number)[], most = 10): string {
  const more = items.length > most ? ` and ${items.length - most} more` : "";
  return items.slice(0, most).join(", ") + more;
}
