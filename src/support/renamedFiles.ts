import { isFile } from "./files.ts";
import { git } from "./git.ts";
import { join, resolve } from "./paths.ts";
import { withTempDir } from "./tempDir.ts";

/** A file's absolute path before and after. */
export interface Rename {
  from: string;
  to: string;
}

const RENAMES_ONLY = ["-z", "--name-status", "--find-renames", "--diff-filter=R"];
/** Our own records quote the skills, and could be taken for their new place. */
const PATHS = ["--", ".", ":!*.agenthood/*"];

/**
 * The files that git takes for renamed between a commit and the work tree. Each commit and the
 * index is a step of its own, so a file that was moved first and rewritten later is still followed.
 * `asOneChange` also compares the two ends, as the page of a pull request does.
 */
export async function renamesSince(
  top: string,
  commit: string,
  asOneChange = false,
): Promise<Rename[]> {
  const ask = async (args: string[], env?: Record<string, string>): Promise<Rename[]> => {
    const output = await git(top, [...args, ...RENAMES_ONLY, ...PATHS], env) ?? "";
    return [...output.matchAll(/R\d+\0([^\0]+)\0([^\0]+)/g)]
      .map(([, from, to]) => ({ from: resolve(top, from), to: resolve(top, to) }));
  };
  const log = ["log", "--reverse", "--topo-order", "--format=", "--no-show-signature"];
  const [committed, staged, [unstaged, whole]] = await Promise.all([
    ask([...log, `${commit}..HEAD`]),
    ask(["diff", "--cached"]),
    withUntracked(
      top,
      (env) => Promise.all([ask(["diff"], env), asOneChange ? ask(["diff", commit], env) : []]),
    ),
  ]);

  const earlierPaths = new Map<string, string[]>();
  for (const { from, to } of [...committed, ...staged, ...unstaged]) {
    earlierPaths.set(to, [...earlierPaths.get(from) ?? [], from]);
    earlierPaths.delete(from);
  }
  const stepwise = [...earlierPaths].flatMap(([to, paths]) => paths.map((from) => ({ from, to })));
  return [...stepwise, ...whole];
}

/** Git sees a new file only if its index lists it. So it gets a copy of the index that does. */
function withUntracked<T>(
  top: string,
  use: (env: Record<string, string>) => Promise<T>,
): Promise<T> {
  return withTempDir(async (temp) => {
    const env = { GIT_INDEX_FILE: join(temp, "index") };
    const index = resolve(top, await git(top, ["rev-parse", "--git-path", "index"]) ?? "");
    if (isFile(index)) Deno.copyFileSync(index, env.GIT_INDEX_FILE);
    await git(top, ["add", "--intent-to-add", "--ignore-removal", "--ignore-errors", "."], env);
    return use(env);
  });
}
