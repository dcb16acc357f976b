import { equals } from "@std/bytes/equals";
import type { FileChange } from "../evals/trial.ts";
import { allFilesOf, type Skill, SKILL_FILE } from "../skills/skill.ts";
import { entriesOf, readBytes, type TreeFile, writeTree } from "../support/files.ts";
import { LIMITS } from "../support/limits.ts";
import { basename, isAt, isInside, join, pathFrom } from "../support/paths.ts";
import { withTempDir } from "../support/tempDir.ts";
import { instructsAgent } from "./clis/registry.ts";

/** The fresh folder of one trial. */
export interface Workspace {
  dir: string;
  /** The skill's folder, relative to `dir`. It is undefined in a trial without the skill. */
  skillFolder?: string;
  /** The files outside that folder that the skill links to, and those of other skills. */
  linked: string[];
  /** The SKILL.md under test. Without the skill it is an empty file. */
  skillPath: string;
  /** A file outside the workspace, to which a command may append its tool calls. */
  transcriptPath: string;
  /** What it held before the agent ran. */
  files: TreeFile[];
  /** The task's own variables. */
  env?: Record<string, string>;
  /** Leaves it on disk after the trial. */
  keep(): void;
}

export interface Contents {
  /** A version of the skill, and where it goes, such as `.agents/skills/my-skill`. */
  installed?: { skill: Skill; folder: string };
  /** The project's other skills, at their paths in the workspace. */
  siblings?: TreeFile[];
  attachments?: TreeFile[];
  env?: Record<string, string>;
  /** Fills the workspace while it is still empty, and gives the files that it made. */
  scaffold?(workspace: Workspace): Promise<TreeFile[]>;
}

/** Where a file of the skill, or one that it links to, is in a workspace. */
export function installedPath(skillFolder: string, path: string): string {
  return pathFrom("/", join("/", skillFolder, path));
}

/**
 * Matches the linked files that are safe to put beside the skill's folder. Any other path inside a
 * folder such as `.claude/` might be a setting.
 */
const SAFE_LINK =
  /^(\.\.\/)?[^.]|^\.\.\/\.\.\/_?(shared|common|references|docs|assets|templates|scripts)\//;

/**
 * Chooses where to install a skill. Normally that is `folder`, where a CLI finds it. But a file
 * that the skill links to might then land outside the workspace, configure the agent or collide
 * with an attachment. In that case the skill is nested so deep that every linked file stays inside
 * `folder`.
 */
export function folderFor(
  { skill, folder }: Required<Contents>["installed"],
  attachments: TreeFile[],
): string {
  const paths = skill.linked.map(({ path }) => path).filter((path) => path.startsWith("../"));
  const fits = (path: string): boolean => {
    const place = installedPath(folder, path);
    return SAFE_LINK.test(path) && !instructsAgent(basename(path)) && !isAt(place, folder) &&
      !attachments.some((file) => isAt(file.path, place) || isAt(place, file.path));
  };
  if (paths.every(fits)) return folder;
  const climb = Math.max(...paths.map((path) => path.split("/").lastIndexOf("..")));
  return `${folder}/project/${"skills/".repeat(climb)}${basename(folder)}`;
}

/**
 * Calls `use` with a temporary workspace that holds the attachments and the skill. The skill's
 * evals are never put there.
 */
export function withWorkspace<T>(
  { installed, siblings = [], attachments = [], env, scaffold }: Contents,
  use: (workspace: Workspace) => Promise<T>,
): Promise<T> {
  return withTempDir(async (temp, keep) => {
    const dir = join(temp, "workspace");
    const skillFolder = installed && folderFor(installed, attachments);
    const placed = (file: TreeFile): TreeFile => ({
      ...file,
      path: installedPath(skillFolder!, file.path),
    });
    const own = installed ? allFilesOf(installed.skill).map(placed) : [];
    // The skill may link to a file of another skill. The copy in the version under test wins.
    const taken = new Set([...attachments, ...own].map(({ path }) => path));
    const others = siblings.filter(({ path }) => !taken.has(path) && taken.add(path));
    const linked = [...installed?.skill.linked.map(placed) ?? [], ...others].map(({ path }) =>
      path
    );
    const files = [...attachments, ...own, ...others];
    Deno.mkdirSync(dir);
    const skillPath = join(skillFolder ? join(dir, skillFolder) : temp, SKILL_FILE);
    if (!installed) Deno.writeTextFileSync(skillPath, "");
    const transcriptPath = join(temp, "transcript.jsonl");
    const workspace = { dir, files, linked, skillFolder, skillPath, transcriptPath, env, keep };
    const made = await scaffold?.(workspace) ?? [];
    writeTree(dir, files);
    return use({ ...workspace, files: [...made, ...files] });
  });
}

/** The environment variables that tell a command about its trial. */
export function variablesFor(workspace: Workspace, taskId: string): Record<string, string> {
  return {
    ...workspace.env,
    SKILLTRACK_SKILL: workspace.skillPath,
    SKILLTRACK_WORKSPACE: workspace.dir,
    SKILLTRACK_TRANSCRIPT: workspace.transcriptPath,
    SKILLTRACK_TASK_ID: taskId,
  };
}

/** A file or folder in a workspace, after the agent has run. */
export interface WorkspaceEntry {
  path: string;
  /** Where it is on disk, which is always inside the workspace. */
  real: string;
  isDirectory: boolean;
  size: number;
  /** Set if it cannot be opened. If even its type cannot be read, it is reported as a folder. */
  isUnreadable?: boolean;
}

/** Tools fill these with thousands of files that nobody wrote. */
export const NOT_ENTERED = [".git", "node_modules", "__pycache__", ".venv"];

/** Describes one path. A symlink that leads out of the workspace is treated as missing. */
export function entryAt({ dir }: Workspace, path: string): WorkspaceEntry | undefined {
  let entry: WorkspaceEntry = { path, real: join(dir, path), isDirectory: true, size: 0 };
  try {
    const real = Deno.realPathSync(entry.real);
    const { isFile, isDirectory, size } = Deno.statSync(real);
    if (!isInside(dir, real) || !(isFile || isDirectory)) return undefined;
    entry = { path, real, isDirectory, size };
  } catch (error) {
    return isOutOfReach(error) ? { ...entry, isUnreadable: true } : undefined;
  }
  try {
    if (entry.isDirectory) Array.from(Deno.readDirSync(entry.real));
    else Deno.openSync(entry.real).close();
    return entry;
  } catch (error) {
    // A fault of the machine, such as too many open files, is not the agent's doing.
    if (!isOutOfReach(error)) throw error;
    return { ...entry, isUnreadable: true };
  }
}

function isOutOfReach(error: unknown): boolean {
  return error instanceof Deno.errors.PermissionDenied ||
    (error as { code?: string }).code === "ENAMETOOLONG";
}

/** Lists a workspace. A folder whose name is in `closed` is listed, but its contents are not. */
export function entriesIn(workspace: Workspace, closed = NOT_ENTERED): WorkspaceEntry[] {
  const below = (folder: string): WorkspaceEntry[] =>
    entriesOf(join(workspace.dir, folder)).flatMap(({ name, isDirectory }) => {
      const entry = entryAt(workspace, folder + name);
      if (!entry) return [];
      return isDirectory && !entry.isUnreadable && !closed.includes(name)
        ? [entry, ...below(`${entry.path}/`)]
        : [entry];
    });
  const root = entryAt(workspace, ".");
  if (root?.isUnreadable) return [root];
  return root?.isDirectory ? below("") : [];
}

/** A path that differs from before the agent ran. */
export interface WorkspaceChange extends Pick<FileChange, "path" | "change"> {
  /** Undefined if the file was deleted. */
  entry?: WorkspaceEntry;
}

/**
 * The files that the agent made, changed or deleted. A new folder such as `node_modules` counts as
 * one change.
 */
export function changesIn(workspace: Workspace): WorkspaceChange[] {
  const before = new Map(workspace.files.map(({ path, bytes }) => [path, bytes]));
  const written = entriesIn(workspace).flatMap((entry): WorkspaceChange[] => {
    const { path, real, size, isDirectory } = entry;
    if (entry.isUnreadable) {
      const isOld = path === "." || workspace.files.some((file) => isAt(file.path, path));
      return [{ path, change: isOld ? "changed" : "made", entry }];
    }
    if (isDirectory) {
      const isNew = NOT_ENTERED.includes(basename(path)) && path !== ".git" &&
        !workspace.files.some((file) => isAt(file.path, path));
      return isNew ? [{ path: `${path}/`, change: "made", entry }] : [];
    }
    const old = before.get(path);
    if (old?.length === size && equals(old, readBytes(real, LIMITS.skillBytes))) return [];
    return [{ path, change: old ? "changed" : "made", entry }];
  });
  const deleted = [...before.keys()].filter((path) => !entryAt(workspace, path));
  return [...written, ...deleted.map((path) => ({ path, change: "deleted" as const }))];
}
