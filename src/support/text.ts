/** Ends an excerpt. `Secrets` looks in front of it for the start of a secret. */
export const ELLIPSIS = "…";

/** `text` on one line of at most `length` characters. */
export function excerpt(text: string, length: number): string {
  const line = text.replace(/\s+/g, " ").trim();
  return line.length <= length ? line : `${line.slice(0, length - 1)}${ELLIPSIS}`;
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

const CUT_NOTE = /\n\[cut: (\d+) characters are not shown\]\n/;

/** The stretches of a text that `cut` left; one, if it is whole. */
export function keptParts(text: string): string[] {
  return text.split(CUT_NOTE).filter((_, i) => i % 2 === 0);
}

/** The start and the end of a text that is over `length`, and between them what is missing. */
export function cut(text: string, length: number): string {
  if (text.length <= length) return text;
  const half = length >> 1;
  // A text may be cut for the journal, and again for memory.
  const [note = "", before = 0] = CUT_NOTE.exec(text.slice(half, text.length - half)) ?? [];
  const missing = text.length - 2 * half - note.length + Number(before);
  const [start, end] = [text.slice(0, half), text.slice(text.length - half)];
  return copyOf(`${start}\n[cut: ${missing} characters are not shown]\n${end}`.toWellFormed());
}

/** A slice keeps the whole of its text in memory. This does not. */
export function copyOf(text: string): string {
  return JSON.parse(JSON.stringify(text));
}

/** To the cent, or for less than ten cents to two figures, so that no cost reads as none. */
export function dollars(usd: number): string {
  const places = usd > 0 ? Math.min(12, Math.max(2, 1 - Math.floor(Math.log10(usd)))) : 2;
  return `$${usd.toFixed(places)}`;
}

/** A git ref as a report names it. CI gives a whole hash, which is shortened. */
export function refName(ref: string): string {
  return /^[0-9a-f]{40,64}$/.test(ref) ? ref.slice(0, 7) : ref;
}
