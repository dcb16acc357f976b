// Splits an edit into hunks, so that `blame` can run a skill with only some of them applied.
import { equals } from "@std/bytes/equals";
import { diffArrays } from "diff";
import { encode, type TreeFile } from "../support/files.ts";
import { type Block, blocksOf, joined } from "./sections.ts";
import { filesByPath, type Skill, skillOf } from "./skill.ts";

/** The difference between two versions of a skill, in hunks that can be applied one by one. */
export interface Edit {
  /** The file of each hunk. */
  hunks: string[];
  /** The old version, with these hunks applied. */
  mixture(applied: number[]): Promise<Skill>;
}

/** A place in a file: its old block and its new. Either may be missing. */
type Slot = [before: Block | undefined, after: Block | undefined];

/** A hunk is a paragraph, list item, table row, code block or frontmatter, or else a whole file. */
export function editBetween(from: Skill, to: Skill): Edit {
  const [before, after] = [from, to].map(filesByPath);
  const hunks: string[] = [];
  type Mix = (applied: Set<number>) => TreeFile | undefined;

  function mixOf(path: string): Mix {
    const [a, b] = [before.get(path), after.get(path)];
    const hasSameMode = a && b && !a.executable === !b.executable;
    if (hasSameMode && equals(a.bytes, b.bytes)) return () => b;
    const [old, now] = hasSameMode ? [a, b].map(blocksOf) : [];
    if (!old || !now) {
      const hunk = hunks.push(path) - 1;
      return (applied) => applied.has(hunk) ? b : a;
    }
    const slots: Slot[] = [
      [{ text: old.frontmatter }, { text: now.frontmatter }],
      ...aligned(old.blocks, now.blocks, [isSameText, isAlike]),
    ];
    const bodies = slots.map((_, i) => bodyOf(slots, i));
    const hunkAt = slots.map(([before, after], i) =>
      before?.text === after?.text || bodies[i].length > 0 ? -1 : hunks.push(path) - 1
    );
    return (applied) => {
      const blockAt = (i: number): Block | undefined => slots[i][Number(applied.has(hunkAt[i]))];
      const [frontmatter, ...texts] = slots.map(([before, after], i) => {
        const block = bodies[i].length === 0
          ? blockAt(i)
          : bodies[i].some(blockAt)
          ? before ?? after
          : undefined;
        return block?.text ?? "";
      });
      return { ...b!, bytes: encode(joined(frontmatter, texts)) };
    };
  }

  const mixes = [...new Set([...before.keys(), ...after.keys()])].sort().map(mixOf);
  const linked = new Set([...from.linked, ...to.linked].map(({ path }) => path));
  return {
    hunks,
    mixture(applied) {
      const chosen = new Set(applied);
      const files = mixes.flatMap((mix) => mix(chosen) ?? []);
      return skillOf(
        files.filter(({ path }) => !linked.has(path)),
        files.filter(({ path }) => linked.has(path)),
      );
    },
  };
}

/**
 * If slot `i` is a heading that was added or removed, the slots that were added or removed with it.
 * Such a heading is no hunk of its own. It is there whenever some of that text is, so that no
 * mixture has the text under another heading, or the heading over nothing.
 */
function bodyOf(slots: Slot[], i: number): number[] {
  const side = slots[i][0] ? 0 : 1;
  const heading = slots[i][side]?.heading;
  if (!heading || slots[i][1 - side]) return [];
  const body: number[] = [];
  for (let j = i + 1; j < slots.length; j++) {
    const [block, other] = [slots[j][side], slots[j][1 - side]];
    if (block?.heading && (other || block.heading.level <= heading.level)) break;
    if (block && !other && !block.heading && block.text.trim() !== "") body.push(j);
  }
  return body;
}

/** Comparing blocks takes quadratic time. Past this many that differ, a comparison is given up. */
const MOST_DIFFERENCES = 2000;

const isSameText = (a: Block, b: Block): boolean => a.text.trim() === b.text.trim();

const words = new WeakMap<Block, Set<string>>();

function wordsOf(block: Block): Set<string> {
  if (!words.has(block)) {
    words.set(block, new Set(block.text.toLowerCase().match(/[\p{L}\p{N}]+/gu)));
  }
  return words.get(block)!;
}

/**
 * Whether both are headings or neither is, and most of the shorter one's words are in the other.
 */
function isAlike(a: Block, b: Block): boolean {
  const [left, right] = [wordsOf(a), wordsOf(b)];
  return !a.heading === !b.heading &&
    left.intersection(right).size > Math.min(left.size, right.size) / 2;
}

/** Pairs old blocks with new ones. Each test pairs what the stricter ones before it left over. */
function aligned(a: Block[], b: Block[], [comparator, ...looser]: typeof isAlike[]): Slot[] {
  if (!comparator || a.length === 0 || b.length === 0) return byPlace(a, b);
  const slots: Slot[] = [];
  let [i, j, iMatched, jMatched] = [0, 0, 0, 0];
  const addUnmatched = (): number =>
    slots.push(...aligned(a.slice(iMatched, i), b.slice(jMatched, j), looser));
  const changes = diffArrays(a, b, { comparator, maxEditLength: MOST_DIFFERENCES });
  if (!changes) return aligned(a, b, looser);
  for (const { added, removed, count } of changes) {
    if (added) j += count;
    else if (removed) i += count;
    else {
      addUnmatched();
      for (let k = 0; k < count; k++) slots.push([a[i++], b[j++]]);
      [iMatched, jMatched] = [i, j];
    }
  }
  addUnmatched();
  return slots;
}

/** Pairs the blocks that no test matched, by their position, but never across a heading. */
function byPlace(a: Block[], b: Block[]): Slot[] {
  // If both lists end in a heading, the same text follows both. So that heading was renamed.
  if (a.at(-1)?.heading && b.at(-1)?.heading) {
    return [...byPlace(a.slice(0, -1), b.slice(0, -1)), [a.at(-1), b.at(-1)]];
  }
  const [[oldText, removed], [newText, added]] = [a, b].map((blocks) => {
    const first = blocks.findIndex(({ heading }) => heading);
    return first < 0 ? [blocks, []] : [blocks.slice(0, first), blocks.slice(first)];
  });
  const length = Math.max(oldText.length, newText.length);
  return [
    ...Array.from({ length }, (_, i): Slot => [oldText[i], newText[i]]),
    ...removed.map((block): Slot => [block, undefined]),
    ...added.map((block): Slot => [undefined, block]),
  ];
}
