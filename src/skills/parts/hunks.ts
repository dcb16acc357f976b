import { equals } from "@std/bytes/equals";
import { diffArrays } from "diff";
import { encode } from "../../support/files.ts";
import type { TreeFile } from "../../support/tree.ts";
import { filesByPath, type Skill, skillOf } from "../skill.ts";
import { type Blocks, blocksOf, joined } from "./blocks.ts";

/** The difference between two versions of a skill, in hunks that can be applied one by one. */
export interface Edit {
  /** The file of each hunk. */
  hunks: string[];
  /** The old version, with these hunks applied. */
  mixture(applied: number[]): Promise<Skill>;
}

/** A place in a file: its old text and its new. Either may be empty. */
type Slot = [before: string, after: string];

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
    const slots = slotsOf(old, now).map((slot) => ({
      slot,
      hunk: slot[0] === slot[1] ? -1 : hunks.push(path) - 1,
    }));
    return (applied) => {
      const [frontmatter, ...texts] = slots.map(({ slot, hunk }) =>
        slot[Number(applied.has(hunk))]
      );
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

function slotsOf(old: Blocks, now: Blocks): Slot[] {
  const [a, b] = [old, now].map(({ blocks }) => blocks.map(({ text }) => text));
  return [[old.frontmatter, now.frontmatter], ...aligned(a, b, [isSameText, isAlike])];
}

const isSameText = (a: string, b: string): boolean => a.trim() === b.trim();

/** Whether most of the shorter one's words are in the other. */
function isAlike(a: string, b: string): boolean {
  const [left, right] = [a, b].map((text) => new Set(text.toLowerCase().match(/[\p{L}\p{N}]+/gu)));
  return left.intersection(right).size > Math.min(left.size, right.size) / 2;
}

/** Pairs each block with what it became: by each test in turn, and what is left by its place. */
function aligned(a: string[], b: string[], [comparator, ...looser]: typeof isAlike[]): Slot[] {
  if (!comparator || a.length === 0 || b.length === 0) {
    return Array.from({ length: Math.max(a.length, b.length) }, (_, i) => [a[i] ?? "", b[i] ?? ""]);
  }
  const slots: Slot[] = [];
  let [i, j, iMatched, jMatched] = [0, 0, 0, 0];
  const addUnmatched = (): number =>
    slots.push(...aligned(a.slice(iMatched, i), b.slice(jMatched, j), looser));
  for (const { added, removed, count } of diffArrays(a, b, { comparator })) {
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
