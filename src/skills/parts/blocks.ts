import MarkdownIt from "markdown-it";
import { type Bytes, textOf } from "../../support/files.ts";
import type { TreeFile } from "../../support/tree.ts";
import { frontmatterLines } from "../frontmatter.ts";

/** A Markdown file, in pieces that can be swapped or cut without spoiling the rest. */
export interface Blocks {
  /** Without its last line break. If there is none, it is empty or only a BOM. */
  frontmatter: string;
  blocks: Block[];
}

export interface Block {
  /** It begins with the line breaks before it, so that any block can follow any other. */
  text: string;
  /** Set if it is a heading. */
  heading?: { title: string; level: number };
}

/** Stands for the line break that the first block of a file lacks. */
const START = "\n\n";

const BOM = "\uFEFF";

const parser = new MarkdownIt({ html: true });

/** A file's paragraphs, list items, table rows and code blocks; nothing if it is not Markdown. */
export function blocksOf({ path, bytes }: TreeFile): Blocks | undefined {
  const text = /\.(md|markdown|mdx)$/i.test(path) ? textOf(bytes, "utf-8") : undefined;
  if (text === undefined) return undefined;
  // Line ends and a BOM are kept, so that the pieces add up to the very same bytes.
  const lines = new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes).split(
    /(?=\r\n?|(?<!\r)\n)/,
  );
  if (/^[\r\n]/.test(lines[0])) lines.unshift("");
  const count = frontmatterLines(text);
  const frontmatter = count > 0
    ? lines.splice(0, count).join("")
    : lines[0].startsWith(BOM)
    ? BOM
    : "";
  if (count === 0) lines[0] = START + lines[0].slice(frontmatter.length);

  const tokens = parser.parse(
    lines.map((line) => line.replace(/^[\r\n]+/, "")).join("\n"),
    {},
  );
  const starts = new Map<number, Block["heading"]>([[0, undefined]]);
  const pastText = (line: number): number =>
    line > 0 && lines[line - 1].trim() === "" ? pastText(line - 1) : line;
  tokens.forEach(({ type, level, map, tag }, i) => {
    const isRow = type === "tr_open" && tokens[i - 1].type !== "thead_open";
    if (!map || !(level === 0 || type === "list_item_open" || isRow)) return;
    const heading = type === "heading_open"
      ? { title: tokens[i + 1].content, level: Number(tag[1]) }
      : undefined;
    starts.set(pastText(map[0]), heading);
  });
  // The last line break is a block too, or adding a paragraph would change the one before it.
  if (!starts.has(pastText(lines.length))) starts.set(pastText(lines.length), undefined);
  const cuts = [...starts].sort(([a], [b]) => a - b);
  const blocks = cuts.map(([line, heading], i) => ({
    text: lines.slice(line, cuts[i + 1]?.[0]).join(""),
    heading,
  }));
  return { frontmatter, blocks: blocks.filter(({ text }) => text !== "") };
}

/** The text that these pieces make. */
export function joined(frontmatter: string, texts: string[]): string {
  const body = texts.join("");
  return frontmatter + (frontmatter.length > BOM.length ? body : body.replace(/^\n\n?/, ""));
}

export function lineCount(text: string | Bytes): number {
  const plain = typeof text === "string" ? text : textOf(text) ?? "";
  return plain.trimEnd().split(/\r\n?|\n/).length;
}
