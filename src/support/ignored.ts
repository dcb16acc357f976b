import { isFile, replaceFile, statOf } from "./files.ts";
import { repositoryAt, runGit } from "./git.ts";
import { basename, dirname, isInside, join, pathFrom } from "./paths.ts";

/**
 * Those of `paths` that git ignores, or undefined if git cannot say. They need not
 * exist, but must have their symlinks resolved. Each repository answers for its own files.
 */
export async function ignoredByGit(paths: string[], root: string): Promise<string[] | undefined> {
  const ignored: string[] = [];
  for (const [top, held] of Map.groupBy(paths, (path) => repositoryAt(dirname(path)))) {
    if (top === undefined) continue;
    // The `./` stops git from reading a name that begins with a colon as a special pattern.
    const names = held.map((path) => `./${pathFrom(top, path)}`);
    const asked = await runGit(top, ["check-ignore", "-z", "--stdin"], {}, names.join("\0"));
    // The project can ignore a clone inside it, and so all of that clone's files.
    const outer = top !== root && isInside(root, top) ? await ignoredByGit([top], root) : [];
    // Exit 1 means that none is ignored.
    if (!asked || asked.code > 1 || !outer) return undefined;
    const listed = new Set(asked.output.normalize().split("\0"));
    ignored.push(...held.filter((_, i) => outer.length > 0 || listed.has(names[i].normalize())));
  }
  return ignored;
}

/** The files below `dir` that git tracks, by their paths from it. None if git cannot say. */
export async function trackedByGit(dir: string): Promise<string[]> {
  const listing = await runGit(dir, ["ls-files", "-z"]);
  return listing?.code === 0 ? listing.output.normalize().split("\0").filter(Boolean) : [];
}

/** Resolves the symlinks in as much of a path as still exists. */
export function realPathOf(path: string): string {
  return statOf(path) ? Deno.realPathSync(path) : join(realPathOf(dirname(path)), basename(path));
}

/**
 * Makes git ignore a folder. It also repairs a .gitignore that a full disk or a crash left empty.
 */
export function keepOutOfGit(dir: string): void {
  const path = join(dir, ".gitignore");
  const rules = isFile(path) ? Deno.readTextFileSync(path) : "";
  if (!/^\*$/m.test(rules)) replaceFile(path, `*\n${rules}`);
}
