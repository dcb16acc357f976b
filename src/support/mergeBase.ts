import { InputError } from "./errors.ts";
import { statOf } from "./files.ts";
import { git, repositoryAt, runGit, SUBMODULE_MODE } from "./git.ts";
import { dirname, displayPath, join, pathFrom, resolve } from "./paths.ts";
import { quoted } from "./text.ts";

/** The commit where a work tree's branch left a ref, and what has changed since. */
export interface MergeBase {
  /** The top of the repository, with symlinks resolved. */
  top: string;
  commit: string;
  /** The absolute paths that differ, committed or not. A rename is both of its paths. */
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

/** A submodule is listed by its changed files, or as a whole if git lacks its old commit. */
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
  // A file that left the index but is still on disk is both deleted and untracked.
  return { changed: [...new Set(changed)], goneSubmodules };
}

/** The commit that a merge base has for the repository or submodule in `dir`, if it has one. */
export async function commitIn(base: MergeBase, dir: string): Promise<string | undefined> {
  if (dir === base.top) return base.commit;
  const parent = repositoryAt(dirname(dir));
  const outer = parent && await commitIn(base, parent);
  return outer && await git(parent, ["rev-parse", "--verify", `${outer}:${pathFrom(parent, dir)}`]);
}

/** What a git command prints with `-z`. If it fails, that must not read as an empty list. */
export async function listedByGit(top: string, args: string[], stdin?: string): Promise<string[]> {
  // In this locale a pattern matches bytes, whatever a file's encoding.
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
  // A clone of one branch fetches no other, unless it is told where to put it.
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
