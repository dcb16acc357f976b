import { statOf, unreadable } from "./files.ts";

const NEWLINE = 10;
const CHUNK_BYTES = 64 * 1024;

/**
 * Hands over the lines of a file one at a time, so that a long file is never
 * in memory whole. A line over `limit` bytes arrives as `undefined`. A missing
 * file has no lines. `isDone` can end the reading early.
 */
export function forEachLine(
  path: string,
  limit: number,
  visit: (line: string | undefined) => void,
  isDone?: () => boolean,
): void {
  if (!statOf(path)?.isFile) return;
  let file: Deno.FsFile;
  try {
    file = Deno.openSync(path);
  } catch (error) {
    throw unreadable(path, error);
  }
  const decoder = new TextDecoder();
  let buffer = new Uint8Array(Math.min(CHUNK_BYTES, limit));
  let held = 0;
  let tooLong = false;
  const handOver = (end: number): void => {
    for (const line of decoder.decode(buffer.subarray(0, end)).split("\n")) {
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

/** Whether a file's last line lacks its end, as after a crash in mid-write. */
export function endsTorn(file: Deno.FsFile): boolean {
  if (file.statSync().size === 0) return false;
  const last = new Uint8Array(1);
  file.seekSync(-1, Deno.SeekMode.End);
  file.readSync(last);
  return last[0] !== NEWLINE;
}

/** Notes where a file's lines start, and gives a way to read any one by its index. */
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

function withFile<T>(path: string, use: (file: Deno.FsFile) => T): T {
  const file = Deno.openSync(path);
  try {
    return use(file);
  } finally {
    file.close();
  }
}
