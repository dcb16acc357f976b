import { entriesOf, isFile, statOf } from "../support/files.ts";
import { git } from "../support/git.ts";
import { dirname, join, resolve } from "../support/paths.ts";

/** A project's root folder, and the paths of the files that skilltrack keeps for it. */
export interface Project {
  /** The project's folder, with symlinks resolved. */
  root: string;
  inGit: boolean;
  /** The `.agenthood` folder. */
  home: string;
  configPath: string;
  baselinesDir: string;
  historyDir: string;
  /** Holds the snapshots of earlier releases, and today's where there is no git. */
  snapshotsDir: string;
  runsDir: string;
}

/**
 * The root is the nearest folder upward that holds `.agenthood`, or else `.git`, or else `from`.
 */
export function openProject(from: string = Deno.cwd()): Project {
  const cwd = Deno.realPathSync(from);
  const root = nearestWith(cwd, ".agenthood") ?? nearestWith(cwd, ".git") ?? cwd;
  const home = join(root, ".agenthood");
  const configPath = join(home, "config.json");
  return {
    root,
    inGit: nearestWith(root, ".git") !== undefined,
    home,
    configPath,
    baselinesDir: join(home, "baselines"),
    historyDir: join(home, "evals", "history"),
    snapshotsDir: join(home, "evals", "snapshots"),
    runsDir: join(home, "evals", "runs"),
  };
}

function nearestWith(dir: string, name: string): string | undefined {
  if (statOf(join(dir, name))) return dir;
  return dirname(dir) === dir ? undefined : nearestWith(dirname(dir), name);
}

/** The folders in which git keeps a repository's data. They differ only in a linked worktree. */
interface GitFolders {
  own: string;
  shared: string;
}

/** Finds them by reading git's files, since starting git would slow down every run. */
export function gitFoldersOf({ root }: Project): GitFolders | undefined {
  const top = nearestWith(root, ".git");
  if (top === undefined) return undefined;
  // In a worktree or a submodule, `.git` is a file that names the real folder.
  const pointer = firstLineOf(join(top, ".git"))?.replace(/^gitdir: /, "");
  const own = resolve(top, pointer ?? ".git");
  const shared = resolve(own, firstLineOf(join(own, "commondir")) ?? ".");
  return isFile(join(shared, "HEAD")) ? { own, shared } : undefined;
}

/** The top of each linked worktree, as git last knew it. `shared` is the repository's folder. */
export function linkedWorktreesOf(shared: string): string[] {
  const folder = join(shared, "worktrees");
  if (!statOf(folder)?.isDirectory) return [];
  return entriesOf(folder).filter(({ isDirectory }) => isDirectory).flatMap(({ name }) => {
    const pointer = firstLineOf(join(folder, name, "gitdir"));
    return pointer ? [dirname(resolve(folder, name, pointer))] : [];
  });
}

/** The commit that is checked out; nothing outside git, or before the first commit. */
export async function headCommitOf(project: Project): Promise<string | undefined> {
  const folders = gitFoldersOf(project);
  if (!folders) return undefined;
  const head = firstLineOf(join(folders.own, "HEAD")) ?? "";
  const branch = /^ref: (refs\/heads\/.+)/.exec(head)?.[1];
  const commit = branch ? firstLineOf(join(folders.shared, branch)) : head;
  if (commit && /^[0-9a-f]{40,64}$/.test(commit)) return commit;
  // The branch has no file of its own, for example because git has packed it.
  return await git(project.root, ["rev-parse", "--verify", "--quiet", "HEAD"]);
}

function firstLineOf(path: string): string | undefined {
  return isFile(path) ? Deno.readTextFileSync(path).split(/\r?\n/)[0] : undefined;
}
