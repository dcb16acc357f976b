const FIRST_PAUSE_MS = 500;
/** Most limits are by the minute, so a pause this long clears them. */
const LONGEST_PAUSE_MS = 60_000;
/** About four minutes in all. A limit that outlasts them is not by the minute. */
const MOST_PAUSES = 10;

/** Decides when the workers that share one server may call it. */
export class Throttle {
  /** Whether the server has ever been reached. */
  hasAnswered = false;
  readonly #width: number;
  readonly #waiting: (() => void)[] = [];
  #inFlight = 0;
  #pausedUntil = 0;
  /** The pauses for a rate limit since a call last got through. */
  #pauses = 0;

  /** `width` is how many calls the server works on at once. */
  constructor(width = Infinity) {
    this.#width = width;
  }

  /** Makes a call in its turn, and not before the time `earliest`. */
  async run<T>(call: () => Promise<T>, earliest: number, signal: AbortSignal): Promise<T> {
    // Another worker may lengthen the pause while this one waits.
    for (;;) {
      const wait = Math.max(earliest, this.#pausedUntil) - Date.now();
      // Refused calls can count against a limit, so only one finds out whether it has lifted.
      const isFull = this.#inFlight >= (this.#pauses > 0 ? 1 : this.#width);
      if (wait > 0) await (await import("@std/async/delay")).delay(wait, { signal });
      else if (isFull) await new Promise<void>((wake) => this.#waiting.push(wake));
      else break;
    }
    this.#inFlight++;
    try {
      const result = await call();
      this.#pauses = 0;
      return result;
    } finally {
      this.#inFlight--;
      for (const wake of this.#waiting.splice(0)) wake();
    }
  }

  /** Holds back every worker. */
  pause(ms: number): void {
    this.#pausedUntil = Math.max(this.#pausedUntil, Date.now() + ms);
  }

  /** Pauses for a rate limit, for longer each time. False once waiting has proved useless. */
  slowDown(askedMs?: number): boolean {
    // Calls that were in flight together meet the limit together, and count once.
    const isNew = this.#pauses === 0 || (this.#inFlight === 1 && Date.now() >= this.#pausedUntil);
    if (isNew && ++this.#pauses > MOST_PAUSES) return false;
    const backoff = Math.min(FIRST_PAUSE_MS * 2 ** (this.#pauses - 1), LONGEST_PAUSE_MS);
    // The server's own figure is trusted until it has proved too short.
    this.pause(this.#pauses === 1 ? askedMs ?? backoff : Math.max(askedMs ?? 0, backoff));
    return true;
  }
}
