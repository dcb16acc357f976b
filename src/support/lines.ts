import { statOf, unreadable } from "./files.ts";

const NEWLINE = 10;
const CHUNK_BYTES = 64 * 1024;

/**
 * Hands over the lines of a file one at a time, so that a long file is never
 * in memory whole. A line over `limit` bytes arrives as `undefined`. A missing
 * file has no lines.
 */
export function forEachLine(
  path: string,
  limit: number,
  visit: (line: string | undefined) => void,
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
