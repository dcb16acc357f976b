// Reads a skill as it is in a git commit, through a temporary copy of that commit.
import type { EvalRunRecord } from "../evals/record.ts";
import { InputError, unlessBadInput } from "../support/errors.ts";
import { entriesOf, statOf } from "../support/files.ts";
import { EXECUTABLE_MODE, git, repositoryAt, SUBMODULE_MODE } from "../support/git.ts";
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
import { withTempDir } from "../support/tempDir.ts";
import { quoted } from "../support/text.ts";
import type { CheckOut } from "./links.ts";
import { readSkill } from "./read.ts";
import { holdsSkill, type Skill, SKILL_FILE } from "./skill.ts";
import type { SkillFolders } from "./withheld.ts";

export class NotInRef extends InputError {
  override name = "NotInRef";
}

/** A temporary copy of a git tree, where a path is on disk only once it is checked out. */
export interface Copy {
  /** Where a path of the work tree is in the copy. */
  pathOf(path: string): string;
  checkOut: CheckOut;
}

/** Calls `use` with a temporary copy of `tree`. `ref` is its name in error messages. */
export function withCopyOf<T>(
  top: string,
  tree: string,
  ref: string,
  use: (copy: Copy) => Promise<T>,
): Promise<T> {
  return withTempDir(async (temp) => {
    const pathOf = (path: string): string => join(temp, "tree", pathFrom(top, path));
    const checkOut = await openTree({ top, ref: quoted(ref), tree, temp, copy: pathOf(top) });
    return use({ pathOf, checkOut });
  });
}

/** Reads the skill in `dir` as it was at a git ref. */
export async function readSkillAt(
  ref: string,
  dir: string,
  root: string,
  suitePath?: string,
): Promise<Skill> {
  const topLevel = await git(root, ["rev-parse", "--show-toplevel"]);
  const top = topLevel && Deno.realPathSync(topLevel);
  if (!top || !isInside(top, dir)) {
    throw new InputError(
      `${displayPath(dir)} is not in this project's git repository. ` +
        "Commit it, and check that git is installed.",
    );
  }
  const tree = await git(top, [
    "rev-parse",
    "--verify",
    "--quiet",
    "--end-of-options",
    `${ref}^{tree}`,
  ]);
  if (!tree) {
    throw new InputError(
      `Cannot find the git ref ${quoted(ref)}. Fetch it first; in CI, try origin/<branch>.`,
    );
  }

  return await withCopyOf(top, tree, ref, async ({ pathOf: copy, checkOut }) => {
    await checkOut([copy(dir)]);
    if (!holdsSkill(copy(dir))) {
      throw new NotInRef(
        `${displayPath(join(dir, SKILL_FILE))} is not in ${quoted(ref)}. ` +
          "Choose a ref that has it, or --against none.",
      );
    }
    return readSkill(copy(dir), copy(root), suitePath && copy(suitePath), checkOut);
  });
}

/** To read a commit takes several calls to git, so each kind of candidate is limited to this. */
const MOST_COMMITS = 12;

/**
 * The committed versions of a skill that a run may have tested, the most likely first. A run often
 * tests an edit before it is committed, so the commit that it recorded is only the first guess.
 */
export async function* versionsNear(
  run: Pick<EvalRunRecord, "commit" | "timestamp">,
  { dir, root, suitePath }: SkillFolders,
  today?: Skill,
): AsyncGenerator<{ commit: string; skill: Skill }> {
  const read = (commit: string): Promise<Skill | undefined> =>
    unlessBadInput(() => readSkillAt(commit, dir, root, suitePath));
  // A history can come from anyone, so only a plain hash is passed on to git.
  const recorded = /^[0-9a-f]{7,64}$/.exec(run.commit ?? "")?.[0];
  const first = recorded === undefined ? undefined : await read(recorded);
  if (first) yield { commit: recorded!, skill: first };

  const linked = [first, today].flatMap((skill) => skill?.linked ?? []);
  const paths = [dir, ...linked.map(({ path }) => join(dir, path))];
  const time = Date.parse(run.timestamp);
  const distance = (commit: DatedCommit): number => Math.abs(commit.time - time);
  const byDate = (await commitsChanging(paths, root)).sort((a, b) => distance(a) - distance(b));
  const following = recorded ? await commitsChanging(paths, root, recorded) : [];
  const candidates = [following, byDate].flatMap((commits) => commits.slice(0, MOST_COMMITS));
  for (const commit of new Set(candidates.map(({ id }) => id))) {
    const skill = commit === recorded ? undefined : await read(commit);
    if (skill) yield { commit, skill };
  }
}

interface DatedCommit {
  id: string;
  /** When it was written, in milliseconds. A rebase does not change this. */
  time: number;
}

/** The commits on any branch that change these paths, oldest first. They descend from `after`. */
async function commitsChanging(
  paths: string[],
  root: string,
  after?: string,
): Promise<DatedCommit[]> {
  // In the project's own commits, a change inside a submodule shows only as one to its folder.
  const inProject = (path: string): string => {
    const top = repositoryAt(path);
    return top && top !== root && isInside(root, top) ? inProject(dirname(top)) : path;
  };
  const names = new Set(paths.map((path) => pathFrom(root, inProject(path)) || "."));
  const range = after ? ["--ancestry-path", `^${after}`] : [];
  // The paths go through stdin, since there may be too many for a command line.
  const log = await git(
    root,
    ["rev-list", "--all", ...range, "--full-history", "--reverse", "--format=%H %at", "--stdin"],
    { GIT_LITERAL_PATHSPECS: "1" },
    ["--", ...names, ""].join("\n"),
  );
  return [...(log ?? "").matchAll(/^([0-9a-f]+) (\d+)$/gm)]
    .map(([, id, seconds]) => ({ id, time: Number(seconds) * 1000 }));
}

const SYMLINK = "120000";

/** A file, symlink or submodule that is not yet written. */
interface Entry {
  mode: string;
  id: string;
  /** The path, relative to the top of the outermost repository. */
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
async function openTree(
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
    // An entry leaves `waiting` only once it is written. If git fails, the next caller then fails
    // too, and does not conclude that the tree never had the file.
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
      // On a system without symlinks, git writes a plain file.
      .filter((link) => Deno.lstatSync(link).isSymlink)
      .map((link) => resolve(dirname(link), Deno.readLinkSync(link)));
    if (submodules.length + targets.length > 0) await checkOut([...paths, ...targets]);
    return paths.filter((path) => executables.has(pathFrom(copy, path)));
  }

  await list("", tree);
  return checkOut;
}
