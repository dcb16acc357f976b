/** One entry of a verdict, as the judge wrote it. */
type Entry = Record<string, unknown>;

const SCORE = /score[\s"'`\\]*[:=][\s"']*([\d.]+(?:e[+-]?\d+)?)/gi;

/** The words alone, so that neither quotes, escapes nor layout tell two texts apart. */
const bare = (text: string): string =>
  text.normalize().replace(/[^\p{L}\p{N}]+/gu, "").toLowerCase();

/** JSON with its strings as a judge would quote them. It may be cut, so it cannot be parsed. */
export function unescaped(json: string): string {
  return json.replace(/\\(?:u[\da-fA-F]{4}|["\\bfnrt])/g, (escape) => JSON.parse(`"${escape}"`));
}

/**
 * Makes a test of whether an entry was copied from the `graded` text. Each field is
 * looked for by itself, since a judge that quotes may reorder, tidy or drop them.
 */
export function plantedIn(graded: string): (entry: Entry) => boolean {
  const text = `${graded}\n${unescaped(graded)}`;
  const scores = new Set([...text.matchAll(SCORE)].map(([, score]) => parseFloat(score)));
  const words = scores.size > 0 ? bare(text) : "";
  return ({ id, score, reason }) =>
    scores.has(Number(score)) && words.includes(bare(`id${id}`)) &&
    (!reason || words.includes(bare(`reason${reason}`)));
}
