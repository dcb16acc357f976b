import {
  encode,
  encodingOf,
  readBytes,
  removeFile,
  replaceFile,
  statOf,
  unreadable,
  withLf,
} from "./files.ts";
import { LIMITS } from "./limits.ts";
import { IS_WINDOWS } from "./paths.ts";

const NEWLINE = 10;
/**
 * A line ends at LF, or at a CR with no LF after it. The CR of a CRLF stays at the end of its line.
 */
const LINE_END = /\n|\r(?!\n|$)/;
const CHUNK_BYTES = 64 * 1024;

/** Splitting at a string is much faster than at a pattern, and few files have a CR. */
const linesOf = (text: string): string[] => text.split(text.includes("\r") ? LINE_END : "\n");

/**
 * Calls `visit` with each line of a file, without reading the whole file into memory. A line over
 * `limit` bytes is passed as `undefined`. A missing file has no lines. Reading stops early once
 * `isDone` returns true.
 */
export function forEachLine(
  path: string,
  limit: number,
  visit: (line: string | undefined) => void,
  isDone?: () => boolean,
): void {
  if (!statOf(path)?.isFile) return;
  const converted = utf16TextIn(path);
  if (converted !== undefined) {
    for (const line of linesOf(converted.replace(/\n$/, ""))) {
      if (isDone?.()) return;
      visit(encode(line).length < limit ? line : undefined);
    }
    return;
  }
  const file = open(path);
  const decoder = new TextDecoder();
  let buffer = new Uint8Array(Math.min(CHUNK_BYTES, limit));
  let held = 0;
  let tooLong = false;
  const handOver = (end: number): void => {
    for (const line of linesOf(decoder.decode(buffer.subarray(0, end)))) {
      visit(tooLong ? undefined : line);
      tooLong = false;
    }
  };
  try {
    for (let read; (read = file.readSync(buffer.subarray(held))) !== null;) {
      if (isDone?.()) return;
      held += read;
      const end = buffer.lastIndexOf(NEWLINE, held - 1);
      if (end >= 0) {
        handOver(end);
        buffer.copyWithin(0, end + 1, held);
        held -= end + 1;
      } else if (held >= limit) {
        tooLong = true;
        held = 0;
      } else if (held === buffer.length) {
        const larger = new Uint8Array(Math.min(held * 2, limit));
        larger.set(buffer);
        buffer = larger;
      }
    }
    if (held > 0 || tooLong) handOver(held);
  } finally {
    file.close();
  }
}

/** The whole text of a file of JSON lines if it is UTF-16, and nothing otherwise. */
function utf16TextIn(path: string): string | undefined {
  const start = new Uint8Array(2);
  withFile(path, (file) => file.readSync(start));
  const encoding = encodingOf(start);
  if (encoding === "utf-8") return undefined;
  const bytes = readBytes(path, LIMITS.resultsBytes);
  // Other tools, and skilltrack 0.1.0, append UTF-8 lines even to a UTF-16 file. Find where they
  // start.
  const appended = new TextDecoder("latin1").decode(bytes).search(/\{"\w+":/);
  const end = appended < 0 ? bytes.length : appended - appended % 2;
  return new TextDecoder(encoding).decode(bytes.subarray(0, end)) +
    new TextDecoder().decode(bytes.subarray(end));
}

/** Saves a file of JSON lines as UTF-8 if it is UTF-16, so that lines can be appended. */
export function ensureUtf8(path: string): void {
  if (!statOf(path)?.isFile || utf16TextIn(path) === undefined) return;
  // Lock a separate file. This one is about to be replaced, and a lock on it would not cover the
  // new one.
  const lockPath = `${path}.lock`;
  const lock = Deno.openSync(lockPath, { write: true, create: true });
  try {
    lock.lockSync(true);
    const text = utf16TextIn(path);
    if (text !== undefined) replaceFile(Deno.realPathSync(path), withLf(text));
  } finally {
    lock.close();
    removeFile(lockPath);
  }
}

/** Whether a file's last line has no newline, as after a crash in the middle of a write. */
export function endsTorn(file: Deno.FsFile): boolean {
  if (file.statSync().size === 0) return false;
  const last = new Uint8Array(1);
  file.seekSync(-1, Deno.SeekMode.End);
  file.readSync(last);
  return last[0] !== NEWLINE;
}

/**
 * Finds where each line of a file starts, and returns a function that reads one line by its index.
 */
export function indexLines(path: string): (index: number) => string {
  const starts = [0];
  const chunk = new Uint8Array(CHUNK_BYTES);
  withFile(path, (file) => {
    let size = 0;
    for (let read; (read = file.readSync(chunk)) !== null; size += read) {
      const bytes = chunk.subarray(0, read);
      for (let at = 0; (at = bytes.indexOf(NEWLINE, at) + 1) > 0;) starts.push(size + at);
    }
    starts.push(size);
  });
  return (index) =>
    withFile(path, (file) => {
      const line = new Uint8Array(starts[index + 1] - starts[index]);
      file.seekSync(starts[index], Deno.SeekMode.Start);
      for (let held = 0; held < line.length;) {
        held += file.readSync(line.subarray(held)) ?? Infinity;
      }
      return new TextDecoder().decode(line);
    });
}

function open(path: string): Deno.FsFile {
  try {
    const file = Deno.openSync(path);
    // On Windows a read fails while a writer holds its lock, so wait for that.
    if (IS_WINDOWS) file.lockSync(false);
    return file;
  } catch (error) {
    throw unreadable(path, error);
  }
}

function withFile<T>(path: string, use: (file: Deno.FsFile) => T): T {
  const file = open(path);
  try {
    return use(file);
  } finally {
    file.close();
  }
}
