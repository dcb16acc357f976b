import { isObject, tryJson } from "../support/values.ts";

export interface Mark {
  score: number;
  reason: string;
}

/** A reply with more lists than this is not a verdict, and is slow to scan. */
const MOST_LISTS = 20;

const withoutSpaces = (text: string): string => text.replace(/\s+/g, "");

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
  // If the last verdict is cut off, an earlier one is only a draft or a quotation, and cannot be
  // used.
  if (starts.length > 0 && listAt(reply, starts.at(-1)!) === "") return undefined;

  const gradedText = withoutSpaces(graded);
  const isPlanted = plantedIn(graded);
  const entries: Record<string, unknown>[] = [];
  for (const start of starts) {
    const list = listAt(reply, start);
    if (gradedText.includes(withoutSpaces(list))) continue;
    const read = tryJson(list) ?? await repairList(list, reply.slice(start + list.length));
    // This unreadable list may be the judge's real verdict, so it is not safe to use another list.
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

/** Repairs small mistakes, such as a trailing comma. Undefined if a repair might change a score. */
async function repairList(list: string, after: string): Promise<unknown> {
  // jsonrepair would also complete a list that was cut off, so first check that the list is whole.
  if (!/\}[\s,]*\]$/.test(list) || !/^[\s,]*\}/.test(after)) return undefined;
  const { jsonrepair, JSONRepairError } = await import("jsonrepair");
  try {
    const entries = tryJson(jsonrepair(list));
    // Unescaped quotes in a reason can make the repair add or lose a score, so the scores are
    // counted.
    const scores = list.match(/\bscore["']?\s*:/g)?.length;
    return Array.isArray(entries) && entries.length === scores ? entries : undefined;
  } catch (error) {
    // It recurses, so extreme nesting overflows its stack.
    if (error instanceof JSONRepairError || error instanceof RangeError) return undefined;
    throw error;
  }
}

/**
 * The list that opens at `start`, or "" if it is never closed. Brackets inside strings do not
 * count.
 */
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

/** One entry of a verdict, as the judge wrote it. */
type Entry = Record<string, unknown>;

const SCORE = /score[\s"'`\\]*[:=][\s"']*([\d.]+(?:e[+-]?\d+)?)/gi;

/**
 * Keeps only letters and digits, so that texts compare equal whatever their quotes, escapes and
 * layout.
 */
const lettersOf = (text: string): string =>
  text.normalize().replace(/[^\p{L}\p{N}]+/gu, "").toLowerCase();

/**
 * Decodes the escapes in JSON text, as a judge does when it quotes. The text may be cut short, so
 * `JSON.parse` cannot be used on all of it.
 */
export function unescaped(json: string): string {
  return json.replace(/\\(?:u[\da-fA-F]{4}|["\\bfnrt])/g, (escape) => JSON.parse(`"${escape}"`));
}

/**
 * An answer may contain a fake verdict, in the hope that the judge repeats it. This makes a
 * function that tells whether an entry was copied from the `graded` text. Each field is looked for
 * separately, because a judge that quotes may reorder, tidy or drop fields.
 */
function plantedIn(graded: string): (entry: Entry) => boolean {
  const text = `${graded}\n${unescaped(graded)}`;
  const scores = new Set([...text.matchAll(SCORE)].map(([, score]) => parseFloat(score)));
  const words = scores.size > 0 ? lettersOf(text) : "";
  return ({ id, score, reason }) =>
    scores.has(Number(score)) && words.includes(lettersOf(`id${id}`)) &&
    (!reason || words.includes(lettersOf(`reason${reason}`)));
}
