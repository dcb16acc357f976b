import { isFile, statOf } from "./files.ts";
import { dirname, join, pathFrom } from "./paths.ts";
import { feed } from "./streams.ts";

/** The mode of a submodule in git's trees and index. */
export const SUBMODULE_MODE = "160000";

/** Calls run two at a time, since each holds descriptors, and every skill of a project makes some. */
const lastCalls: Promise<unknown>[] = [Promise.resolve(), Promise.resolve()];

/** Git's exit code and output; nothing if it is not installed. */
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

/** Git's output, trimmed; nothing if it fails or is not installed. */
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
