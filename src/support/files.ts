// Reads and writes files and folders, with size limits and errors that a user can act on.

import { ensureDirSync } from "@std/fs/ensure-dir";
import { InputError, reasonOf } from "./errors.ts";
import { inMib, LIMITS } from "./limits.ts";
import { dirname, displayPath, IS_WINDOWS, join } from "./paths.ts";

export type Bytes = Uint8Array<ArrayBuffer>;

export function encode(text: string): Bytes {
  return new TextEncoder().encode(text);
}

export const withLf = (text: string): string => text.replace(/\r\n?/g, "\n");

/**
 * The encoding of a file: UTF-8, unless a byte order mark says UTF-16. PowerShell's `>` writes
 * UTF-16.
 */
export function encodingOf([first, second]: Bytes): string {
  if (first === 0xff && second === 0xfe) return "utf-16le";
  return first === 0xfe && second === 0xff ? "utf-16be" : "utf-8";
}

/** Decodes `bytes` with LF line ends and no BOM. Returns undefined if they are not text. */
export function textOf(bytes: Bytes, encoding: string = encodingOf(bytes)): string | undefined {
  try {
    const text = new TextDecoder(encoding, { fatal: true }).decode(bytes);
    return text.includes("\0") ? undefined : withLf(text);
  } catch (error) {
    if (error instanceof TypeError) return undefined;
    throw error;
  }
}

/** The file's information, following symlinks. Returns nothing if there is no such file. */
export function statOf(path: string): Deno.FileInfo | undefined {
  try {
    return Deno.statSync(path);
  } catch (error) {
    const { NotFound, NotADirectory, FilesystemLoop } = Deno.errors;
    if (
      [NotFound, NotADirectory, FilesystemLoop].some((kind) => error instanceof kind)
    ) return undefined;
    throw unreadable(path, error);
  }
}

export function isFile(path: string): boolean {
  return statOf(path)?.isFile ?? false;
}

export function unreadable(path: string, error: unknown): InputError {
  return new InputError(
    `Cannot read ${displayPath(path)}: ${reasonOf(error)}. Check the path and its permissions.`,
  );
}

export function unwritable(path: string, error: unknown): Error {
  return new Error(
    `Cannot write ${displayPath(path)}: ${
      reasonOf(error)
    }. Free some space or mend its permissions.`,
  );
}

/** Reads a file that the user supplied, refusing one over `limit` bytes. */
export function readBytes(path: string, limit: number): Bytes {
  try {
    const { isFile, size } = Deno.statSync(path);
    if (!isFile) throw new Error("it is not a file");
    if (size <= limit) return Deno.readFileSync(path);
  } catch (error) {
    throw unreadable(path, error);
  }
  throw new InputError(
    `${displayPath(path)} is over the limit of ${inMib(limit)}. Split it or make it smaller.`,
  );
}

/** Decodes a file's bytes, and throws an `InputError` if they are not text. */
export function requireText(path: string, bytes: Bytes): string {
  const text = textOf(bytes);
  if (text !== undefined) return text;
  throw new InputError(
    `${displayPath(path)} is not UTF-8 text, nor UTF-16 with a BOM. Save it as UTF-8.`,
  );
}

export function readText(path: string, limit: number): string {
  return requireText(path, readBytes(path, limit));
}

/** The entries of a folder, in an order that is the same on every system. */
export function entriesOf(dir: string): Deno.DirEntry[] {
  try {
    return [...Deno.readDirSync(dir)].sort((a, b) => a.name < b.name ? -1 : 1);
  } catch (error) {
    throw unreadable(dir, error);
  }
}

/** Writes all of `text`; one `writeSync` may take only part of it. */
export function writeAll(out: { writeSync(bytes: Uint8Array): number }, text: string): void {
  let rest = encode(text);
  while (rest.length > 0) rest = rest.subarray(out.writeSync(rest));
}

/** Replaces a file so that a crash leaves either the old text or the new. */
export function replaceFile(path: string, text: string): void {
  ensureDirSync(dirname(path));
  const draft = `${path}.${Deno.pid}.tmp`;
  const file = Deno.openSync(draft, { write: true, create: true, truncate: true });
  try {
    try {
      writeAll(file, text);
      file.syncSync();
    } finally {
      file.close();
    }
    renameOver(draft, path);
  } catch (error) {
    Deno.removeSync(draft);
    throw error;
  }
}

/**
 * Renames a file over another. Windows refuses while a virus scanner or an indexer has either file
 * open, so there it retries for up to a second.
 */
function renameOver(from: string, to: string): void {
  for (let triesLeft = IS_WINDOWS ? 40 : 0;; triesLeft--) {
    try {
      return Deno.renameSync(from, to);
    } catch (error) {
      if (triesLeft === 0) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 25);
    }
  }
}

/** Removes a file, if there is one. */
export function removeFile(path: string): void {
  try {
    Deno.removeSync(path);
  } catch (error) {
    if (!(error instanceof Deno.errors.NotFound)) throw error;
  }
}

/** Throws an `InputError` if `path` cannot be written. The test leaves no file behind. */
export function checkWritable(path: string): void {
  const existed = statOf(path) !== undefined;
  try {
    ensureDirSync(dirname(path));
    Deno.openSync(path, { append: true, create: true }).close();
    if (!existed) Deno.removeSync(path);
  } catch (error) {
    throw new InputError(
      `Cannot write ${displayPath(path)}: ${reasonOf(error)}. Choose another path.`,
    );
  }
}

const MOST_FOLDERS = 4 * LIMITS.skillFiles;

/** A file held in memory, under a relative path with forward slashes. */
export interface TreeFile {
  path: string;
  bytes: Bytes;
  executable?: boolean;
  /** Where on disk it was read from, with symlinks resolved. */
  source?: string;
}

/** A file or folder that `readTree` has found. */
export interface Found {
  path: string;
  /** Where it is on disk, with symlinks resolved. */
  real: string;
  isDirectory: boolean;
}

/**
 * Reads the file or folder at `start` into memory, following symlinks. The files are named as if
 * `start` were called `path`. `admit` is called for each entry below `start`. It can return false
 * to skip the entry, or throw.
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
    // Folders have a limit too, because symlinks can make a huge number of them without adding a
    // file.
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

/** Writes files below `dir`. The caller must have checked that no path leads out of it. */
export function writeTree(dir: string, files: readonly TreeFile[]): void {
  for (const { path, bytes, executable } of files) {
    const target = join(dir, path);
    ensureDirSync(dirname(target));
    Deno.writeFileSync(target, bytes, executable ? { mode: 0o755 } : {});
  }
}
