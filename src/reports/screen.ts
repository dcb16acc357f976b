import { bold, dim, green, red, yellow } from "@std/fmt/colors";
import { writeAll } from "../support/files.ts";
import { defused, inert, inertJson } from "./text/inert.ts";
import { clipped, hanging, type Line, type Span, textIn, type Tone, toned } from "./text/layout.ts";

const PAINT: Record<Tone, (text: string) => string> = {
  good: green,
  bad: red,
  warn: yellow,
  faint: dim,
  strong: bold,
};
const LABEL_TONES = { error: "bad", warning: "warn", note: "faint" } as const;
const ERASE_LINE = "\r\x1b[K";

interface Stream {
  writeSync(bytes: Uint8Array): number;
  isTerminal(): boolean;
}

/** Stdout or stderr. Printed text is first made safe with `inert`. */
class Screen {
  readonly #stream: Stream;
  /** Whether a failed write is an error. It is for stdout, but not for the progress on stderr. */
  readonly #matters: boolean;
  readonly isTerminal: boolean;
  #closed = false;
  #hasLiveLine = false;

  constructor(stream: Stream, matters: boolean) {
    this.#stream = stream;
    this.#matters = matters;
    this.isTerminal = stream.isTerminal() && Deno.env.get("TERM") !== "dumb";
  }

  /** The width that lines must fit. For a pipe it is unlimited, unless COLUMNS is set. */
  get columns(): number {
    return this.isTerminal
      ? Deno.consoleSize().columns || 80
      : Number(Deno.env.get("COLUMNS")) || Infinity;
  }

  print(lines: Line[]): void {
    const text = lines.map((line) =>
      `${[line].flat().map((span) => this.#paint(span)).join("").trimEnd()}\n`
    ).join("");
    this.write(defused(text));
  }

  say(kind: keyof typeof LABEL_TONES, message: string): void {
    this.print(
      hanging(
        toned(LABEL_TONES[kind], `${kind}: `),
        message,
        this.isTerminal ? this.columns : Infinity,
      ),
    );
  }

  /** Shows a line that the next write replaces. */
  live(text: string): void {
    this.write(this.#paint(clipped(text, this.columns - 1)));
    this.#hasLiveLine = true;
  }

  /** Writes text that is already safe. */
  write(text: string): void {
    // Stdout and stderr may be the same terminal, so erase the progress line first.
    if (this !== stderr && stderr.#hasLiveLine) stderr.write("");
    const erase = this.#hasLiveLine ? ERASE_LINE : "";
    this.#hasLiveLine = false;
    try {
      if (!this.#closed) {
        writeAll({ writeSync: (bytes) => this.#writeSome(bytes) }, erase + text);
      }
    } catch (error) {
      this.#closed = true;
      // A closed pipe is not an error: a reader such as `head` has simply seen enough.
      if (this.#matters && !(error instanceof Deno.errors.BrokenPipe)) throw error;
    }
  }

  #writeSome(bytes: Uint8Array): number {
    try {
      return this.#stream.writeSync(bytes);
    } catch (error) {
      // The parent process may have given us a non-blocking pipe. If it is full, wait for its
      // reader.
      if (!(error instanceof Deno.errors.WouldBlock)) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2);
      return 0;
    }
  }

  #paint(span: Span): string {
    const text = inert(textIn(span));
    return typeof span === "string" || !this.isTerminal || text === ""
      ? text
      : PAINT[span.tone](text);
  }
}

export const stdout = new Screen(Deno.stdout, true);
export const stderr: Screen = new Screen(Deno.stderr, false);

export function printJson(value: unknown): void {
  stdout.write(`${inertJson(value)}\n`);
}
