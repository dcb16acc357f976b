// Splits Markdown into blocks, and a skill into the sections that `coverage` cuts one by one.
import MarkdownIt from "markdown-it";
import { type Bytes, encode, textOf, type TreeFile } from "../support/files.ts";
import { excerpt } from "../support/text.ts";
import { allFilesOf, frontmatterLines, type Skill, SKILL_FILE, skillOf } from "./skill.ts";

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

/** Every block begins with line breaks. These are added to a file's first block, which has none. */
const START = "\n\n";

const BOM = "\uFEFF";

const parser = new MarkdownIt({ html: true });

/**
 * Splits a Markdown file into paragraphs, list items, table rows and code blocks. Returns undefined
 * for any other file.
 */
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

function lineCount(text: string | Bytes): number {
  const plain = typeof text === "string" ? text : textOf(text) ?? "";
  return plain.trimEnd().split(/\r\n?|\n/).length;
}

/** A part of a skill that can be cut: the text under one heading of SKILL.md, or another file. */
export interface Section {
  file: string;
  /** Null for a whole file. Text with no heading is named by its first words. */
  heading: string | null;
  /** How far below the top heading it is. */
  depth: number;
  startLine: number;
  endLine: number;
  /** In bytes. */
  size: number;
}

export interface Outline {
  sections: Section[];
  without(cut: number[]): Promise<Skill>;
}

/** A skill with fewer headings than this is split into paragraphs and list items. */
const FEWEST_HEADINGS = 3;
const LIST_ITEM = /^\s*([-*+]|\d+[.)])\s/;

/** The frontmatter is never cut, since without it there is no skill. */
export function outlineOf(skill: Skill): Outline {
  const main = skill.files.find(({ path }) => path === SKILL_FILE)!;
  const others = allFilesOf(skill).filter((file) => file !== main);
  // The skill's text is known to be readable, but it may not be UTF-8.
  const { frontmatter, blocks } = blocksOf({ ...main, bytes: encode(textOf(main.bytes)!) })!;
  const isFine = blocks.filter(({ heading }) => heading).length < FEWEST_HEADINGS;
  const groups: Block[][] = [];
  for (const block of blocks) {
    const last = groups.at(-1);
    // A heading goes with its first paragraph, but each rule of a list stands alone.
    const isBareHeading = last?.length === 1 && last[0].heading !== undefined &&
      !LIST_ITEM.test(block.text);
    const isNew = block.heading || (isFine && !isBareHeading && block.text.trim() !== "");
    if (last && !isNew) last.push(block);
    else if (block.text.trim() !== "") groups.push([block]);
  }

  const texts = groups.map((group) => group.map(({ text }) => text).join(""));
  const top = Math.min(...blocks.map(({ heading }) => heading?.level ?? Infinity));
  let depth = -1;
  const inMain = groups.map(([{ heading, text }], i): Section => {
    const endLine = lineCount(joined(frontmatter, texts.slice(0, i + 1)));
    if (heading) depth = heading.level - top;
    return {
      file: SKILL_FILE,
      heading: heading?.title ?? excerpt(text, 60),
      depth: heading ? depth : depth + 1,
      startLine: endLine - lineCount(texts[i].trim()) + 1,
      endLine,
      size: encode(texts[i].trim()).length,
    };
  });
  const whole = others.map(({ path, bytes }): Section => (
    {
      file: path,
      heading: null,
      depth: 0,
      startLine: 1,
      endLine: lineCount(bytes),
      size: bytes.length,
    }
  ));
  return {
    sections: [...inMain, ...whole],
    without(cut) {
      const text = joined(frontmatter, texts.filter((_, i) => !cut.includes(i)));
      const gone = new Set(cut.map((i) => others[i - texts.length]));
      const files = skill.files.map((file) =>
        file === main ? { ...file, bytes: encode(text) } : file
      );
      return skillOf(
        files.filter((file) => !gone.has(file)),
        skill.linked.filter((file) => !gone.has(file)),
      );
    },
  };
}
