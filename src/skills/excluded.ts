import { encodingOf } from "../support/files.ts";
import { isHidden } from "../support/paths.ts";
import type { TreeFile } from "../support/tree.ts";

/** How each of our own reports begins. They change with every run. */
const OWN_OUTPUT =
  /^(<!-- skilltrack -->|<\?xml.*\s*<testsuites name="skilltrack"|\{\s*("results": \[\s*\{\s*)?"(report": \{\s*"suiteName"|shard": \{|member": ".*",\s*"suite(Name)?":))/;

/** The dot-folders that hold skills: an agent's, and the shelves of a catalogue. */
const HIDDEN_HOME =
  /(?<=^|\/)(\.[^/]+\/(?=skills?\/)|(?<=skills\/)\.(curated|experimental|system)\/)/g;

/** Dot-files hold keys, but some dot-folders hold other skills. */
export function isPrivate(path: string): boolean {
  return isHidden(path.replace(HIDDEN_HOME, ""));
}

export function isOwnOutput({ path, bytes }: TreeFile): boolean {
  // The shell makes the file for `--json > out.json` before anything is printed.
  if (bytes.length === 0) return path.endsWith(".json");
  return OWN_OUTPUT.test(new TextDecoder(encodingOf(bytes)).decode(bytes.subarray(0, 800)));
}
