import { isObject, tryJson } from "../support/values.ts";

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
export function readVerdict(
  reply: string,
  ids: string[],
  graded: string,
): Map<string, Mark> | undefined {
  const starts = [...reply.matchAll(/"results"\s*:\s*(?=\[)/g)].map((match) =>
    match.index + match[0].length
  );
  if (starts.length > MOST_LISTS) return undefined;
  const forgeries = squeezed(graded);
  const entries = starts.map((start) => listAt(reply, start))
    .filter((list) => !forgeries.includes(squeezed(list)))
    .flatMap(tryJson).filter(isObject);

  const marks = new Map<string, Mark>();
  for (const { id, score, reason } of entries) {
    if (typeof id !== "string" || !ids.includes(id)) continue;
    if (typeof score !== "number" || score < 0 || score > 1) return undefined;
    if (marks.has(id) && marks.get(id)!.score !== score) return undefined;
    marks.set(id, { score, reason: typeof reason === "string" ? reason : "" });
  }
  return marks.size === ids.length ? marks : undefined;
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
