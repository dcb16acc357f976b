import { InputError } from "../support/errors.ts";
import { EXECUTABLE_MODE } from "../support/executables.ts";
import { entriesOf, statOf } from "../support/files.ts";
import { git, SUBMODULE_MODE } from "../support/git.ts";
import {
  dirname,
  displayPath,
  isAt,
  isInside,
  join,
  pathFrom,
  resolve,
  withSlashes,
} from "../support/paths.ts";

const SYMLINK = "120000";

/** Writes paths of a git tree to its copy, and gives those of them that are executable files. */
export type CheckOut = (paths: string[]) => Promise<string[]>;

/** A file, symlink or submodule that is not yet written. */
interface Entry {
  mode: string;
  id: string;
  /** From the top of the outermost repository. */
  path: string;
  /** The submodule that holds it, or nothing. */
  repository: string;
  index: string;
}

/**
 * Gives a function that writes paths of a git tree below `copy`, with the
 * submodules and the targets of symlinks that they need. It goes through indexes
 * in `temp`, so the user's work tree and index are not touched and no hook runs.
 */
export async function openTree(
  { top, ref, tree, temp, copy }: Record<"top" | "ref" | "tree" | "temp" | "copy", string>,
): Promise<CheckOut> {
  const waiting = new Set<Entry>();
  const executables = new Set<string>();

  /** When a submodule is moved or removed, git keeps its repository under its first path. */
  async function leftBehindBy(submodule: string): Promise<Record<string, string>> {
    const kept = await git(top, ["rev-parse", "--git-path", `modules/${submodule}`]);
    return { GIT_DIR: resolve(top, kept ?? temp), GIT_WORK_TREE: temp };
  }

  async function run(
    repository: string,
    index: string,
    args: string[],
    stdin?: string,
  ): Promise<string> {
    const cwd = join(top, repository);
    const env = { GIT_INDEX_FILE: index };
    const output = statOf(join(cwd, ".git"))
      ? await git(cwd, args, env, stdin)
      : await git(temp, args, { ...env, ...await leftBehindBy(repository) }, stdin);
    if (output !== undefined) return output;
    throw new InputError(
      repository
        ? `Git cannot read the submodule ${displayPath(cwd)} as it is in ${ref}. ` +
          "Fetch that commit in the submodule, or choose another ref."
        : `Git cannot read ${ref}. Fetch it whole, or choose another ref.`,
    );
  }

  async function list(repository: string, id: string): Promise<void> {
    const index = join(temp, crypto.randomUUID());
    await run(repository, index, ["read-tree", id]);
    const staged = await run(repository, index, ["ls-files", "--stage", "-z"]);
    for (const [, mode, id, name] of staged.matchAll(/(\d+) (\w+) \d\t([^\0]+)/g)) {
      waiting.add({
        mode,
        id,
        path: repository ? `${repository}/${name}` : name,
        repository,
        index,
      });
    }
  }

  async function checkOut(paths: string[]): Promise<string[]> {
    const wanted = paths.filter((path) => isInside(copy, path)).map((path) => pathFrom(copy, path));
    const entries = [...waiting].filter(({ path }) =>
      wanted.some((other) => isAt(path, other) || isAt(other, path))
    );
    // An entry waits until it is written. If git fails, the next caller must fail too, and not
    // take a missing file for one that the tree never had.
    const files = entries.filter(({ mode }) => mode !== SUBMODULE_MODE);
    for (const [repository, held] of Map.groupBy(files, ({ repository }) => repository)) {
      const names = held.map(({ path }) => `${pathFrom(join(top, repository), join(top, path))}\0`);
      // Git makes the folders of a prefix only at forward slashes.
      const prefix = withSlashes(join(copy, repository));
      const args = ["checkout-index", `--prefix=${prefix}/`, "-z", "--stdin"];
      await run(repository, held[0].index, args, names.join(""));
      for (const entry of held) {
        waiting.delete(entry);
        if (entry.mode === EXECUTABLE_MODE) executables.add(entry.path);
      }
    }
    // A submodule that was never cloned is empty in today's version too.
    const submodules = entries.filter(({ mode, path }) =>
      mode === SUBMODULE_MODE &&
      !(statOf(join(top, path))?.isDirectory && entriesOf(join(top, path)).length === 0)
    );
    for (const entry of submodules) {
      await list(entry.path, entry.id);
      waiting.delete(entry);
    }
    const targets = files.filter(({ mode }) => mode === SYMLINK).map(({ path }) => join(copy, path))
      // Where symlinks are not to be had, git writes a plain file.
      .filter((link) => Deno.lstatSync(link).isSymlink)
      .map((link) => resolve(dirname(link), Deno.readLinkSync(link)));
    if (submodules.length + targets.length > 0) await checkOut([...paths, ...targets]);
    return paths.filter((path) => executables.has(pathFrom(copy, path)));
  }

  await list("", tree);
  return checkOut;
}
