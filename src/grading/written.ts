import { equals } from "@std/bytes/equals";
import type { Workspace } from "../agents/workspace.ts";
import { entriesOf, readBytes } from "../support/files.ts";
import { LIMITS } from "../support/limits.ts";
import { isInside, join } from "../support/paths.ts";
import { type Exhibit, exhibitOf } from "./judgePrompt.ts";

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

/** The files that the agent made, changed or deleted. */
export function writtenIn(workspace: Workspace): Exhibit[] {
  const before = new Map(workspace.files.map(({ path, bytes }) => [path, bytes]));
  const written = entriesIn(workspace).filter((entry) => !entry.isDirectory)
    .flatMap(({ path, real, size }): Exhibit[] => {
      const old = before.get(path);
      if (size > LIMITS.replyBytes && size !== old?.length) {
        return [{ path, note: `too large to show, ${size} bytes` }];
      }
      const bytes = readBytes(real, LIMITS.skillBytes);
      if (old && equals(old, bytes)) return [];
      return [exhibitOf(path, bytes)];
    });
  const deleted = [...before.keys()].filter((path) => !entryAt(workspace, path));
  return [...written, ...deleted.map((path) => ({ path, note: "deleted" }))];
}
