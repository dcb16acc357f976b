import { levenshteinDistance } from "@std/text/levenshtein-distance";
import { highest } from "./numbers.ts";

const fold = (word: string): string => word.toLowerCase().replace(/[-_ ]/g, "");

/** The edits between two names, not counting case and word separators. */
export function editsBetween(a: string, b: string): number {
  return levenshteinDistance(fold(a.slice(0, 100)), fold(b));
}

/** A sentence that offers the nearest known name, or else `otherwise`. */
export function suggestion(word: string, known: readonly string[], otherwise: string): string {
  const nearest = highest(known, (name) => -editsBetween(word, name));
  const isClose = nearest !== undefined &&
    editsBetween(word, nearest) <= Math.max(word.length, nearest.length) / 2;
  return isClose ? `Did you mean "${nearest}"?` : otherwise;
}
