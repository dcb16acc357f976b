import { isObject, tryJson } from "../support/values.ts";
import { plantedIn } from "./plantedMarks.ts";

export interface Mark {
  score: number;
  reason: string;
}

/** A reply with more lists than this is not a verdict, and is slow to scan. */
const MOST_LISTS = 20;

const squeezed = (text: string): string => text.replace(/\s+/g, "");

/**
 * Finds the mark for every id in a judge's reply, amid any fences and prose.
 * Gives nothing unless the reply holds exactly one verdict of the judge's own:
 * one that is quoted from the `graded` text does not count.
 */
export async function readVerdict(
  reply: string,
  ids: string[],
  graded: string,
): Promise<Map<string, Mark> | undefined> {
  const starts = [...reply.matchAll(/["']results["']\s*:\s*(?=\[)/g)].map((match) =>
    match.index + match[0].length
  );
  if (starts.length > MOST_LISTS) return undefined;
  // What comes before a verdict that is cut off is a draft or a quotation.
  if (starts.length > 0 && listAt(reply, starts.at(-1)!) === "") return undefined;

  const forgeries = squeezed(graded);
  const isPlanted = plantedIn(graded);
  const entries: Record<string, unknown>[] = [];
  for (const start of starts) {
    const list = listAt(reply, start);
    if (forgeries.includes(squeezed(list))) continue;
    const read = tryJson(list) ?? await mended(list, reply.slice(start + list.length));
    // It may be the judge's real verdict, so no other can stand in for it.
    if (read === undefined && ids.some((id) => list.includes(id))) return undefined;
    entries.push(...[read].flat().filter(isObject).filter((entry) => !isPlanted(entry)));
  }

  const marks = new Map<string, Mark>();
  for (const { id, score, reason } of entries) {
    if (typeof id !== "string" || !ids.includes(id)) continue;
    if (typeof score !== "number" || score < 0 || score > 1) return undefined;
    if (marks.has(id) && marks.get(id)!.score !== score) return undefined;
    marks.set(id, { score, reason: typeof reason === "string" ? reason : "" });
  }
  return marks.size === ids.length ? marks : undefined;
}

/** A list with slips such as a trailing comma. Nothing if to mend it would be to guess a score. */
async function mended(list: string, after: string): Promise<unknown> {
  // The library would also finish a text that was cut off.
  if (!/\}[\s,]*\]$/.test(list) || !/^[\s,]*\}/.test(after)) return undefined;
  const { jsonrepair, JSONRepairError } = await import("jsonrepair");
  try {
    const entries = tryJson(jsonrepair(list));
    // A reason with bare quotes can turn a score that it quotes into a field, or swallow one.
    const scores = list.match(/\bscore["']?\s*:/g)?.length;
    return Array.isArray(entries) && entries.length === scores ? entries : undefined;
  } catch (error) {
    // It recurses, so extreme nesting overflows its stack.
    if (error instanceof JSONRepairError || error instanceof RangeError) return undefined;
    throw error;
  }
}

/** The bracketed text that opens at `start`, minding brackets inside strings. */
function listAt(text: string, start: number): string {
  let depth = 0;
  let inString = false;
  for (let i = start; i < text.length; i++) {
    if (inString && text[i] === "\\") i++;
    else if (text[i] === '"') inString = !inString;
    else if (!inString && text[i] === "[") depth++;
    else if (!inString && text[i] === "]" && --depth === 0) {
      return text.slice(start, i + 1);
    }
  }
  return "";
}
