import { isHidden } from "../support/paths.ts";
import type { TreeFile } from "../support/tree.ts";

/** How each of our own reports begins. They change with every run. */
const OWN_OUTPUT =
  /^(<!-- skilltrack -->|<\?xml.*\s*<testsuites name="skilltrack"|\{\s*("results": \[\s*\{\s*)?"(report": \{\s*"suiteName"|shard": \{|member": ".*",\s*"suite(Name)?":))/;

/** Dot-files hold keys, but `.agents/` and `.claude/` also hold other skills. */
export function isPrivate(path: string): boolean {
  return isHidden(path.replace(/^\.(agents|claude)\/skills\//, ""));
}

export function isOwnOutput({ path, bytes }: TreeFile): boolean {
  // The shell makes the file for `--json > out.json` before anything is printed.
  if (bytes.length === 0) return path.endsWith(".json");
  return OWN_OUTPUT.test(new TextDecoder().decode(bytes.subarray(0, 400)));
}
