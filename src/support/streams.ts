import { encode } from "./files.ts";
import { inMib, LIMITS } from "./limits.ts";

const NEWLINE = 10;
/**
 * The limit on one line. It is large because an agent's event can hold a whole file or an image.
 */
const LINE_BYTES = 32 * 1024 * 1024;
/** How much of the end of a log is kept. The cause of a failure is usually there. */
const TAIL_BYTES = 64 * 1024;

type Chunks = AsyncIterable<Uint8Array>;
type OnLine = (line: string) => void;

export class TooLong extends Error {
  override name = "TooLong";

  constructor(what = "the reply", limit: number = LIMITS.replyBytes) {
    super(`${what} is over the limit of ${inMib(limit)}`);
  }
}

/** Reads a whole reply as text. Throws `TooLong` if it is over the limit. */
export async function readReply(stream: Chunks): Promise<string> {
  // Collect the bytes in one buffer, decode them once, and free the buffer. Joining decoded pieces
  // would leave several times the reply's size as garbage.
  const buffer = new ArrayBuffer(0, { maxByteLength: LIMITS.replyBytes });
  const bytes = new Uint8Array(buffer);
  for await (const chunk of stream) {
    const size = buffer.byteLength;
    if (size + chunk.length > LIMITS.replyBytes) throw new TooLong();
    buffer.resize(size + chunk.length);
    bytes.set(chunk, size);
  }
  const text = new TextDecoder().decode(bytes);
  buffer.resize(0);
  return text;
}

/** Calls `onLine` with each line, without its line end. No line is kept in memory. */
export async function readLines(stream: Chunks, onLine: OnLine): Promise<void> {
  const lines = splitLines(onLine, () => {
    throw new TooLong("a line of the reply", LINE_BYTES);
  });
  for await (const chunk of stream) lines.write(chunk);
  lines.end();
}

/** Reads a log of any length, and returns its last part. `onLine` gets long lines cut short. */
export async function readTail(stream: Chunks, onLine?: OnLine): Promise<string> {
  const lines = onLine && splitLines(onLine);
  let tail = new Uint8Array();
  for await (const chunk of stream) {
    lines?.write(chunk);
    const joined = new Uint8Array(tail.length + chunk.length);
    joined.set(tail);
    joined.set(chunk, tail.length);
    tail = joined.subarray(-TAIL_BYTES);
  }
  lines?.end();
  return new TextDecoder().decode(tail);
}

function splitLines(
  onLine: OnLine,
  onTooLong?: () => void,
): { write(chunk: Uint8Array): void; end(): void } {
  const decoder = new TextDecoder();
  let line = "";
  let size = 0;
  const add = (bytes: Uint8Array): void => {
    size += bytes.length;
    if (size > LINE_BYTES) onTooLong?.();
    else line += decoder.decode(bytes, { stream: true });
  };
  const handOver = (): void => {
    line += decoder.decode();
    onLine(line.endsWith("\r") ? line.slice(0, -1) : line);
    line = "";
    size = 0;
  };
  return {
    write(chunk) {
      let start = 0;
      for (let end; (end = chunk.indexOf(NEWLINE, start)) >= 0; start = end + 1) {
        add(chunk.subarray(start, end));
        handOver();
      }
      add(chunk.subarray(start));
    },
    end() {
      if (size > 0) handOver();
    },
  };
}

/** Writes a program's whole input, and closes it. */
export async function feed(stdin: WritableStream<Uint8Array>, text: string): Promise<void> {
  const writer = stdin.getWriter();
  try {
    await writer.write(encode(text));
    await writer.close();
  } catch {
    // A program may exit without reading its input. Its exit code says whether that was a failure.
  }
}
