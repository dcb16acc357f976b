import { entriesOf, isFile, statOf } from "../../support/files.ts";
import { isInside, join } from "../../support/paths.ts";

export const PROMPT_FILE = "prompt.md";
export const CASE_FILE = "case.yaml";
export const GRADERS = "graders";

const NOT_CASES = ["mocks", "results", "node_modules"];

/** The cases at or below `dir`, in order of their paths. What is inside a case is its own. */
export function caseFoldersIn(dir: string, above: string[] = []): string[] {
  if (!statOf(dir)?.isDirectory) return [];
  if ([PROMPT_FILE, CASE_FILE].some((name) => isFile(join(dir, name)))) return [dir];
  const real = Deno.realPathSync(dir);
  if (above.some((folder) => isInside(real, folder))) return [];
  return entriesOf(dir).map(({ name }) => name)
    .filter((name) => !name.startsWith(".") && !NOT_CASES.includes(name))
    .flatMap((name) => caseFoldersIn(join(dir, name), [...above, real]));
}

/** Whether there is a suite at a path: a file, or a folder of cases. */
export function isSuite(path: string): boolean {
  return isFile(path) || caseFoldersIn(path).length > 0;
}
