import { encode, textOf } from "../../support/files.ts";
import { excerpt } from "../../support/text.ts";
import { allFilesOf, type Skill, SKILL_FILE, skillOf } from "../skill.ts";
import { type Block, blocksOf, joined, lineCount } from "./blocks.ts";

/** A part of a skill that can be cut: the text under one heading of SKILL.md, or another file. */
export interface Section {
  file: string;
  /** Null for a whole file. Text with no heading goes by its first words. */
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
