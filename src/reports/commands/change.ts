import type { Change } from "../../engine/result.ts";
import { refName } from "../../support/text.ts";
import { hanging, type Line, paragraphs, toned } from "../text/layout.ts";

/** What leads the report of `--changed`, which chose `count` skills. */
export function changeLines(change: Change, count: number, columns: number): Line[] {
  const sentences = change.gateChanges.flatMap((sentence) => hanging("  - ", sentence, columns));
  const nothing = `Nothing to run: no skill with a suite has changed since ${refName(change.ref)}.`;
  return paragraphs([
    sentences.length > 0 ? [toned("warn", "This change alters its own gate:"), ...sentences] : [],
    count === 0 ? hanging("", nothing, columns) : [],
  ]);
}
