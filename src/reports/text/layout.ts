import { eastAsianWidth } from "get-east-asian-width";
import { sum } from "../../support/numbers.ts";
import { inert } from "./inert.ts";

export type Tone = "good" | "bad" | "warn" | "faint" | "strong";
/**
 * A piece of text, perhaps with a colour. The colour codes are added only after the text is
 * escaped.
 */
export type Span = string | { text: string; tone: Tone };
export type Line = Span | Span[];

export const toned = (tone: Tone | undefined, text: string): Span => tone ? { tone, text } : text;
export const textIn = (span: Span): string => typeof span === "string" ? span : span.text;
const withText = (span: Span, text: string): Span =>
  typeof span === "string" ? text : { ...span, text };
const oneLine = (span: Span): string => inert(textIn(span)).replace(/[\n\t]+/g, " ");

const GAP = "  ";
const NARROWEST = 6;
const LABEL_WIDTH = 12;

/** How many terminal columns a text takes. Wide characters take two, and combining marks none. */
export function widthOf(text: string): number {
  if (/^[ -~█░]*$/.test(text)) return text.length;
  return sum(
    [...text].map((char) =>
      /[\p{Mark}\p{Format}]/u.test(char) ? 0 : eastAsianWidth(char.codePointAt(0)!)
    ),
  );
}

/** The longest start of a text that fits, but at least one character. */
function fitting(text: string, width: number): string {
  let kept = "";
  for (const char of text) {
    width -= widthOf(char);
    if (width < 0 && kept !== "") break;
    kept += char;
  }
  return kept;
}

/** A span on one line, cut to fit. */
export function clipped(span: Span, width: number): Span {
  const text = oneLine(span);
  return withText(span, widthOf(text) <= width ? text : `${fitting(text, width - 1)}…`);
}

/** Cuts a name in the middle to fit, because related names often differ only at the end. */
function clippedInside(span: Span, width: number): Span {
  const text = oneLine(span);
  if (widthOf(text) <= width || width < NARROWEST) return clipped(span, width);
  const reversed = (part: string): string => [...part].reverse().join("");
  const end = reversed(fitting(reversed(text), Math.floor(width / 2)));
  return withText(span, `${fitting(text, width - widthOf(end) - 1)}…${end}`);
}

/**
 * A label followed by wrapped text. Later lines are indented to the label's width, or start with
 * `margin`.
 */
export function hanging(label: Span, body: Span, columns: number, margin?: Span): Line[] {
  const indent = widthOf(textIn(label));
  const width = Math.max(20, columns - indent);
  const lines: string[] = [];
  let rest = oneLine(body);
  while (width < Infinity) {
    const most = fitting(rest, width);
    if (most === rest) break;
    const space = rest.lastIndexOf(" ", most.length);
    const line = space > 0 ? rest.slice(0, space) : most;
    lines.push(line);
    rest = rest.slice(line.length).trimStart();
  }
  const under = margin ?? " ".repeat(indent);
  return [...lines, rest].map((line, i) => [i === 0 ? label : under, withText(body, line)]);
}

/** Joins blocks of lines, with a blank line between those that are not empty. */
export function paragraphs(blocks: Line[][]): Line[] {
  return blocks.filter((block) => block.length > 0).flatMap((block, i) =>
    i === 0 ? block : ["", ...block]
  );
}

/** Rows of a label and its text. One with no text is left out. */
export function labelled(rows: [label: string, text?: string][], columns: number): Line[] {
  return rows.flatMap(([label, text]) =>
    text ? hanging(toned("faint", label.padEnd(LABEL_WIDTH)), text, columns) : []
  );
}

export interface Column {
  title: string;
  right?: boolean;
  /** Whether its cells may be cut when the table is too wide. */
  shrinks?: boolean;
  /** Whether a cell is cut in the middle, and not at its end. */
  keepsEnd?: boolean;
}

/** A table that fits the terminal. */
export function table(columns: Column[], rows: Span[][], room: number): Line[] {
  const all = [
    columns.map(({ title }) => toned("faint", title)),
    ...rows.map((row) => row.map((cell) => clipped(cell, Infinity))),
  ];
  const widths = columns.map((_, i) =>
    all.reduce((most, row) => Math.max(most, widthOf(textIn(row[i]))), 0)
  );
  // Narrow the columns marked `shrinks` first. The others are narrowed only if that is not enough.
  for (const anyColumn of [false, true]) {
    for (
      let over = sum(widths) + GAP.length * (widths.length - 1) - room;
      over > 0;
      over--
    ) {
      const candidates = widths.map((width, i) => anyColumn || columns[i].shrinks ? width : 0);
      const widest = Math.max(...candidates);
      if (widest <= (anyColumn ? 2 : NARROWEST)) break;
      widths[candidates.indexOf(widest)]--;
    }
  }
  return all.map((row) =>
    row.flatMap((whole, i) => {
      const clip = columns[i].keepsEnd ? clippedInside : clipped;
      const cell = room === Infinity ? whole : clip(whole, widths[i]);
      const padding = " ".repeat(Math.max(0, widths[i] - widthOf(textIn(cell))));
      return [i === 0 ? "" : GAP, ...columns[i].right ? [padding, cell] : [cell, padding]];
    })
  );
}
