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
}

/** Tools fill these with thousands of files that nobody wrote. */
const NOT_ENTERED = [".git", "node_modules", "__pycache__", ".venv"];

/** Looks at one path. A symlink out of the workspace counts as nothing. */
export function entryAt({ dir }: Workspace, path: string): Entry | undefined {
  try {
    const real = Deno.realPathSync(join(dir, path));
    const { isFile, isDirectory, size } = Deno.statSync(real);
    return isInside(dir, real) && (isFile || isDirectory)
      ? { path, real, isDirectory, size }
      : undefined;
  } catch (error) {
    if (error instanceof Deno.errors.PermissionDenied) throw error;
    return undefined;
  }
}

/** Everything in a workspace. */
export function entriesIn(workspace: Workspace, folder = ""): Entry[] {
  return entriesOf(join(workspace.dir, folder)).flatMap(
    ({ name, isDirectory }) => {
      const entry = entryAt(workspace, folder + name);
      if (!entry) return [];
      return isDirectory && !NOT_ENTERED.includes(name)
        ? [entry, ...entriesIn(workspace, `${entry.path}/`)]
        : [entry];
    },
  );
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
