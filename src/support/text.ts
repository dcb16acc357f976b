/**
 * Marks where an excerpt was cut. `Secrets` looks before this mark for a secret that was cut short.
 */
export const ELLIPSIS = "…";

/** `text` on one line of at most `length` characters. */
export function excerpt(text: string, length: number): string {
  const line = text.replace(/\s+/g, " ").trim();
  return line.length <= length ? line : `${line.slice(0, length - 1)}${ELLIPSIS}`;
}

/** A value from the user, shortened and put in quotes for a message. */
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

const CUT_NOTE = /\n\[cut: (\d+) characters are not shown\]\n/;

/**
 * The parts of a text before and after the gap that `cut` made. A text that was not cut is one
 * part.
 */
export function keptParts(text: string): string[] {
  return text.split(CUT_NOTE).filter((_, i) => i % 2 === 0);
}

/**
 * Shortens a text that is over `length` to its start and its end, with a note of how much is
 * missing.
 */
export function cut(text: string, length: number): string {
  if (text.length <= length) return text;
  const half = length >> 1;
  // A text can be cut twice: for the journal, and again to save memory. Add the earlier note's
  // count.
  const [note = "", before = 0] = CUT_NOTE.exec(text.slice(half, text.length - half)) ?? [];
  const missing = text.length - 2 * half - note.length + Number(before);
  const [start, end] = [text.slice(0, half), text.slice(text.length - half)];
  return copyOf(`${start}\n[cut: ${missing} characters are not shown]\n${end}`.toWellFormed());
}

/**
 * Copies a string. In V8, a slice keeps the whole original string in memory, but a copy does not.
 */
export function copyOf(text: string): string {
  return JSON.parse(JSON.stringify(text));
}

/**
 * A cost in dollars and cents. Under ten cents it gets two significant digits, so it never shows as
 * $0.00.
 */
export function dollars(usd: number): string {
  const places = usd > 0 ? Math.min(12, Math.max(2, 1 - Math.floor(Math.log10(usd)))) : 2;
  return `$${usd.toFixed(places)}`;
}

/** A git ref for a report. A full commit hash, which CI often passes, is shortened. */
export function refName(ref: string): string {
  return /^[0-9a-f]{40,64}$/.test(ref) ? ref.slice(0, 7) : ref;
}
