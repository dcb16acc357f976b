// Runs git, and answers simple questions about a repository.

import { isFile, statOf } from "./files.ts";
import { dirname, join, pathFrom } from "./paths.ts";
import { feed } from "./streams.ts";

/** The mode of a submodule in git's trees and index. */
export const SUBMODULE_MODE = "160000";

/**
 * The last call in each of two queues. Only two git commands run at once, because each holds file
 * descriptors and a project with many skills makes many calls.
 */
const lastCalls: Promise<unknown>[] = [Promise.resolve(), Promise.resolve()];

/** Returns git's exit code and output, or undefined if git is not installed. */
export function runGit(
  cwd: string,
  args: string[],
  env?: Record<string, string>,
  stdin?: string,
): Promise<{ code: number; output: string } | undefined> {
  const call = lastCalls.shift()!.then(async () => {
    try {
      const child = new Deno.Command("git", {
        args,
        cwd,
        env,
        stdin: stdin === undefined ? "null" : "piped",
        stdout: "piped",
        stderr: "null",
      }).spawn();
      const fed = stdin === undefined || feed(child.stdin, stdin);
      const [{ code, stdout }] = await Promise.all([child.output(), fed]);
      return { code, output: new TextDecoder().decode(stdout) };
    } catch (error) {
      if (error instanceof Deno.errors.NotFound) return undefined;
      throw error;
    }
  });
  lastCalls.push(call.catch(() => {}));
  return call;
}

/** Returns git's trimmed output, or undefined if git fails or is not installed. */
export async function git(...call: Parameters<typeof runGit>): Promise<string | undefined> {
  const result = await runGit(...call);
  return result?.code === 0 ? result.output.trim() : undefined;
}

/** The top of the innermost repository that holds `dir`. */
export function repositoryAt(dir: string): string | undefined {
  if (statOf(join(dir, ".git"))) return dir;
  return dirname(dir) === dir ? undefined : repositoryAt(dirname(dir));
}

/** Whether the repository around `dir` lists it in its .gitmodules. */
export function isSubmodule(dir: string): boolean {
  const top = repositoryAt(dirname(dir));
  if (!top || !isFile(join(top, ".gitmodules"))) return false;
  const text = Deno.readTextFileSync(join(top, ".gitmodules"));
  return [...text.matchAll(/^\s*path\s*=\s*"?(.*?)"?\s*$/gm)]
    .some(([, path]) => path === pathFrom(top, dir));
}

export const EXECUTABLE_MODE = "100755";

/**
 * The paths that git's index marks as executable, for file systems that have no executable bit.
 * Resolve symlinks in them first. An untracked file is not executable, just as `git add` would
 * decide there.
 */
export async function executableInGit(paths: string[]): Promise<string[]> {
  // Such file systems ignore case, so a name in the index may differ in case from the one on disk.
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
