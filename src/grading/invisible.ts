/** Characters that show as nothing, or as an ordinary space. */
const INVISIBLE = /(\p{Default_Ignorable_Code_Point})|(?! )\p{Zs}/gu;

/** Says why a `text` that looks right fails a test, if an invisible character is the cause. */
export async function invisibleCause(
  name: string,
  text: string,
  holds: (text: string) => boolean | Promise<boolean>,
): Promise<string | undefined> {
  const asSeen = (part: string): string => part.replace(INVISIBLE, (_, empty) => empty ? "" : " ");
  const seen = asSeen(text);
  if (seen === text || !await holds(seen)) return undefined;

  // The shortest start of the text that has to be cleaned ends with the culprit.
  const ends = Array.from(text.matchAll(INVISIBLE), (match) => match.index + match[0].length);
  let [low, high] = [0, ends.length - 1];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (await holds(asSeen(text.slice(0, ends[middle])) + text.slice(ends[middle]))) high = middle;
    else low = middle + 1;
  }
  const end = ends[low];
  const culprit = [...text.slice(Math.max(0, end - 2), end)].at(-1)!;
  const code = culprit.codePointAt(0)!.toString(16).toUpperCase().padStart(4, "0");
  const lines = text.slice(0, end - culprit.length).split("\n");
  return `${name} holds an invisible U+${code} at line ${lines.length}, ` +
    `column ${lines.at(-1)!.length + 1}`;
}
