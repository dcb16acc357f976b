import type { Change } from "../../engine/result.ts";
import { counted, listed, refName } from "../../support/text.ts";
import { hanging, type Line, paragraphs, toned } from "../text/layout.ts";

/** Names the skills that would have run if they had a suite, up to `most` of them. */
export function untestedText(names: string[], most: number): string {
  return `Untested: ${counted(names.length, "skill")} with no suite to run (${
    listed(names, most)
  }).`;
}

/** What leads the report of `--changed`, which chose `count` skills. */
export function changeLines(
  change: Change,
  withoutSuite: string[],
  count: number,
  columns: number,
): Line[] {
  const sentences = change.gateChanges.flatMap((sentence) => hanging("  - ", sentence, columns));
  const nothing = `Nothing to run: no skill with a suite has changed since ${refName(change.ref)}.`;
  return paragraphs([
    sentences.length > 0 ? [toned("warn", "This change alters its own gate:"), ...sentences] : [],
    withoutSuite.length > 0 ? hanging("", untestedText(withoutSuite, Infinity), columns) : [],
    count === 0 ? hanging("", nothing, columns) : [],
  ]);
}
