import { ensureDirSync } from "@std/fs/ensure-dir";
import { InputError } from "./errors.ts";
import { type Bytes, entriesOf, readBytes, statOf } from "./files.ts";
import { inMib, LIMITS } from "./limits.ts";
import { dirname, displayPath, join } from "./paths.ts";

const MOST_FOLDERS = 4 * LIMITS.skillFiles;

/** A file held in memory, under a relative path with forward slashes. */
export interface TreeFile {
  path: string;
  bytes: Bytes;
  executable?: boolean;
  /** Where on disk it was read from, with symlinks resolved. */
  source?: string;
}

/** A file or folder met on a walk. */
export interface Found {
  path: string;
  /** Where it is on disk, with symlinks resolved. */
  real: string;
  isDirectory: boolean;
}

/**
 * Reads the file or folder at `start`, naming it `path`, and follows symlinks.
 * `admit` sees every entry below it first, and may leave it out or refuse it.
 */
export async function readTree(
  start: string,
  path: string,
  admit: (found: Found) => boolean | Promise<boolean>,
): Promise<TreeFile[]> {
  const files: TreeFile[] = [];
  let bytes = 0;
  let folders = 0;

  async function visit(location: string, path: string, parents: string[]): Promise<void> {
    const info = statOf(location);
    // Dangling links, sockets and pipes hold nothing to copy.
    if (!info || !(info.isFile || info.isDirectory)) return;
    const real = Deno.realPathSync(location);
    if (parents.includes(real)) return;
    if (parents.length > 0 && !await admit({ path, real, isDirectory: info.isDirectory })) return;
    bytes += info.isFile ? info.size : 0;
    // Symlinks can multiply folders without end, and add no file.
    const isFull = info.isFile ? files.length >= LIMITS.skillFiles : ++folders > MOST_FOLDERS;
    if (isFull || bytes > LIMITS.skillBytes) {
      throw new InputError(
        `${displayPath(start)} is over the limit of ${LIMITS.skillFiles} files or ` +
          `${inMib(LIMITS.skillBytes)}, ` +
          `reached at ${path}. Move large files out, or list a skill's in a .gitignore inside it.`,
      );
    }
    if (info.isFile) {
      const executable = ((info.mode ?? 0) & 0o100) !== 0;
      files.push({ path, bytes: readBytes(real, LIMITS.skillBytes), executable, source: real });
      return;
    }
    for (const { name } of entriesOf(real)) {
      await visit(join(real, name), path ? `${path}/${name}` : name, [...parents, real]);
    }
  }

  await visit(start, path, []);
  return files;
}

/** Writes files below `dir`. Their paths must be known to stay inside it. */
export function writeTree(dir: string, files: readonly TreeFile[]): void {
  for (const { path, bytes, executable } of files) {
    const target = join(dir, path);
    ensureDirSync(dirname(target));
    Deno.writeFileSync(target, bytes, executable ? { mode: 0o755 } : {});
  }
}
