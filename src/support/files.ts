import { ensureDirSync } from "@std/fs/ensure-dir";
import { InputError, reasonOf } from "./errors.ts";
import { inMib } from "./limits.ts";
import { dirname, displayPath, IS_WINDOWS } from "./paths.ts";

export type Bytes = Uint8Array<ArrayBuffer>;

export function encode(text: string): Bytes {
  return new TextEncoder().encode(text);
}

export const withLf = (text: string): string => text.replace(/\r\n?/g, "\n");

/** UTF-8, unless a BOM says UTF-16, as after PowerShell's `>`. */
export function encodingOf([first, second]: Bytes): string {
  if (first === 0xff && second === 0xfe) return "utf-16le";
  return first === 0xfe && second === 0xff ? "utf-16be" : "utf-8";
}

/** The text in `bytes` with LF line ends and no BOM; nothing if they are not text. */
export function textOf(bytes: Bytes, encoding: string = encodingOf(bytes)): string | undefined {
  try {
    const text = new TextDecoder(encoding, { fatal: true }).decode(bytes);
    return text.includes("\0") ? undefined : withLf(text);
  } catch (error) {
    if (error instanceof TypeError) return undefined;
    throw error;
  }
}

/** What is at `path`, following symlinks; nothing if the path leads nowhere. */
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

/** The text of a file that has to be text. */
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

/** Windows refuses while a virus scanner or an indexer has either file open, which is not for long. */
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

/** Refuses an output path that cannot be written, and leaves no file behind. */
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
