import { git, repositoryAt } from "./git.ts";
import { dirname, pathFrom } from "./paths.ts";

export const EXECUTABLE_MODE = "100755";

/**
 * Those of `paths` that git's index has as executable, for a disk that keeps no such bit. They must
 * have their symlinks resolved. A file that git does not know is not, as `git add` would say too.
 */
export async function executableInGit(paths: string[]): Promise<string[]> {
  // Such a disk ignores case, so the index may spell a name in another.
  const keyOf = (name: string): string => name.normalize().toLowerCase();
  const found: string[] = [];
  for (const [top, held] of Map.groupBy(paths, (path) => repositoryAt(dirname(path)))) {
    if (top === undefined) continue;
    const entries = (await git(top, ["ls-files", "--stage", "-z"]))?.split("\0") ?? [];
    const names = new Set(
      entries.filter((entry) => entry.startsWith(EXECUTABLE_MODE))
        .map((entry) => keyOf(entry.slice(entry.indexOf("\t") + 1))),
    );
    found.push(...held.filter((path) => names.has(keyOf(pathFrom(top, path)))));
  }
  return found;
}
