import { equals } from "@std/bytes/equals";
import type { FileChange } from "../evals/transcript.ts";
import { entriesOf, readBytes } from "../support/files.ts";
import { LIMITS } from "../support/limits.ts";
import { basename, isAt, isInside, join } from "../support/paths.ts";
import type { Workspace } from "./workspace.ts";

/** A file or folder in a workspace, after the agent has run. */
export interface Entry {
  path: string;
  /** Where it is on disk, which is always inside the workspace. */
  real: string;
  isDirectory: boolean;
  size: number;
  /** Set if it cannot be opened. One that cannot even be looked at counts as a folder. */
  isUnreadable?: boolean;
}

/** Tools fill these with thousands of files that nobody wrote. */
export const NOT_ENTERED = [".git", "node_modules", "__pycache__", ".venv"];

/** Looks at one path. A symlink out of the workspace counts as nothing. */
export function entryAt({ dir }: Workspace, path: string): Entry | undefined {
  let entry: Entry = { path, real: join(dir, path), isDirectory: true, size: 0 };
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

/** Everything in a workspace but what is inside folders of the `closed` names. */
export function entriesIn(workspace: Workspace, closed = NOT_ENTERED): Entry[] {
  const below = (folder: string): Entry[] =>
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
export interface Change extends Pick<FileChange, "path" | "change"> {
  /** Nothing if it was deleted. */
  entry?: Entry;
}

/** The files that the agent made, changed or deleted. A tool's own folder counts as one. */
export function changesIn(workspace: Workspace): Change[] {
  const before = new Map(workspace.files.map(({ path, bytes }) => [path, bytes]));
  const written = entriesIn(workspace).flatMap((entry): Change[] => {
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
