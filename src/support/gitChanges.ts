// Asks git which files a branch has changed or renamed.

import { InputError } from "./errors.ts";
import { isFile, statOf } from "./files.ts";
import { git, repositoryAt, runGit, SUBMODULE_MODE } from "./git.ts";
import { dirname, displayPath, join, pathFrom, resolve } from "./paths.ts";
import { withTempDir } from "./tempDir.ts";
import { quoted } from "./text.ts";

/** The commit at which the current branch split from a ref, and what has changed since. */
export interface MergeBase {
  /** The top of the repository, with symlinks resolved. */
  top: string;
  commit: string;
  /**
   * The absolute paths that changed, committed or not. A renamed file has both of its paths here.
   */
  changed: string[];
  /** The submodules that were moved or removed. Their files are not among `changed`. */
  goneSubmodules: string[];
}

export async function mergeBaseWith(ref: string, dir: string): Promise<MergeBase> {
  const facts = await git(dir, ["rev-parse", "--is-shallow-repository", "--show-toplevel"]);
  if (!facts) {
    throw new InputError(
      `${displayPath(dir)} is not in a git repository, so nothing tells what changed. ` +
        'Check that "git status" works there, or give --all.',
    );
  }
  const top = Deno.realPathSync(facts.slice(facts.indexOf("\n") + 1));
  const commit = await git(top, ["merge-base", "--end-of-options", ref, "HEAD"]);
  if (!commit) throw await noMergeBase(top, ref, facts.startsWith("true"));

  return { top, commit, ...await changesSince(top, commit) };
}

/**
 * Lists the changes since a commit. For a submodule it lists the changed files inside it. If git
 * lacks the submodule's old commit, it lists the submodule's folder instead.
 */
async function changesSince(
  top: string,
  commit: string,
): Promise<Pick<MergeBase, "changed" | "goneSubmodules">> {
  const diff = ["diff", "-z", "--raw", "--no-abbrev", "--no-renames", "--ignore-submodules=none"];
  const [fields, untracked] = await Promise.all([
    listedByGit(top, [...diff, commit, "--"]),
    listedByGit(top, ["ls-files", "-z", "--others", "--exclude-standard"]),
  ]);
  const changed = untracked.map((path) => resolve(top, path));
  const goneSubmodules: string[] = [];
  for (let i = 0; i < fields.length; i += 2) {
    const [oldMode, newMode, oldId] = fields[i].slice(1).split(" ");
    const path = resolve(top, fields[i + 1]);
    const isReadable = oldMode === SUBMODULE_MODE && statOf(join(path, ".git")) &&
      await git(path, ["cat-file", "-t", oldId]);
    const inner = isReadable ? await changesSince(path, oldId) : undefined;
    changed.push(...inner?.changed ?? [path]);
    goneSubmodules.push(...inner?.goneSubmodules ?? []);
    if (oldMode === SUBMODULE_MODE && newMode !== oldMode && !inner) goneSubmodules.push(path);
  }
  // Git lists a file twice, as deleted and as untracked, if it left the index but is still on disk.
  return { changed: [...new Set(changed)], goneSubmodules };
}

/**
 * The commit that the repository or submodule in `dir` was at, at the merge base. Returns nothing
 * if it did not exist then.
 */
export async function commitIn(base: MergeBase, dir: string): Promise<string | undefined> {
  if (dir === base.top) return base.commit;
  const parent = repositoryAt(dirname(dir));
  const outer = parent && await commitIn(base, parent);
  return outer && await git(parent, ["rev-parse", "--verify", `${outer}:${pathFrom(parent, dir)}`]);
}

/**
 * The list that a git command prints with `-z`. A failure throws, because an empty list would mean
 * that nothing changed.
 */
export async function listedByGit(top: string, args: string[], stdin?: string): Promise<string[]> {
  // In the C locale, `git grep` matches bytes, so a file's encoding does not matter.
  const result = await runGit(top, args, { LC_ALL: "C" }, stdin);
  if (result?.code === 0 || (result?.code === 1 && args[0] === "grep")) {
    return result.output.split("\0").filter(Boolean);
  }
  throw new InputError(
    `"git ${args[0]}" failed in ${top}. Check that "git status" works there, or give --all.`,
  );
}

async function noMergeBase(top: string, ref: string, isShallow: boolean): Promise<InputError> {
  const isKnown = await git(top, ["rev-parse", "--verify", "--end-of-options", `${ref}^{commit}`]);
  const problem = isKnown
    ? `HEAD and ${quoted(ref)} have no commit in common`
    : `Cannot find the git ref ${quoted(ref)}`;
  if (isKnown && !isShallow) return new InputError(`${problem}. Name the branch that HEAD left.`);

  const remotes = (await git(top, ["remote"]))?.split("\n").filter(Boolean) ?? [];
  if (remotes.length === 0) return new InputError(`${problem}. Check its spelling.`);
  const named = remotes.find((remote) => ref.startsWith(`${remote}/`));
  const remote = named ?? (remotes.includes("origin") ? "origin" : remotes[0]);
  const branch = ref.slice(named ? named.length + 1 : 0).replace(/[~^].*/, "");
  // A single-branch clone creates no ref for another branch, unless the refspec names a
  // destination.
  const refspec = /^(HEAD|[0-9a-f]{7,})$/.test(branch) || (isKnown && !named)
    ? branch
    : `${branch}:${named ? `refs/remotes/${remote}/` : ""}${branch}`;
  const words = [remote, refspec].map((word) =>
    /^[\w./:-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`
  );
  return new InputError(
    `${problem}${isShallow ? " in this shallow clone" : ""}. ` +
      `Run: git fetch ${isShallow ? "--unshallow " : ""}${words.join(" ")}`,
  );
}

/** A file's absolute path before and after. */
export interface Rename {
  from: string;
  to: string;
}

const RENAMES_ONLY = ["-z", "--name-status", "--find-renames", "--diff-filter=R"];
/**
 * Leaves out skilltrack's own data. It can hold text of the skills, so git could mistake one of its
 * files for a renamed skill.
 */
const PATHS = ["--", ".", ":!*.agenthood/*"];

/**
 * The files that git sees as renamed between a commit and the work tree. Each commit, the index and
 * the work tree are compared in turn, so a file is still followed if it was moved first and
 * rewritten later. `asOneChange` also compares the start directly with the end, as a pull request's
 * diff does.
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

/**
 * Git detects a rename only if the index lists the new file. This gives `use` the environment for a
 * temporary index that lists untracked files, so the user's index is not changed.
 */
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
