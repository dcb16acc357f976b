/** A job calls `giveWay` between the agent's call and the judge's, to let a waiting job start. */
type Job<T> = (giveWay: () => Promise<void>) => Promise<T>;

/** Runs a few jobs at a time, in the order given. A job starts as soon as any slot is free. */
export class Pool {
  readonly #size: number;
  readonly #waiting: (() => void)[] = [];
  readonly #running = new Set<Promise<unknown>>();
  #free: number;
  /** The head of the queue. An index, since `shift` is slow on a long one. */
  #next = 0;
  #unstarted = 0;

  constructor(size: number) {
    this.#size = this.#free = size;
  }

  async run<T>(job: Job<T>): Promise<T> {
    this.#unstarted++;
    await this.#acquire();
    this.#unstarted--;
    const running = job(() => this.#giveWay());
    this.#running.add(running);
    try {
      return await running;
    } finally {
      this.#running.delete(running);
      this.#release();
    }
  }

  /** Waits until the jobs now running have cleaned up after themselves. */
  async settled(): Promise<void> {
    await Promise.allSettled(this.#running);
  }

  /**
   * Near the end, gives this job's slot to one that has not started. The last jobs then overlap,
   * and no slot is idle while one of them makes both its calls.
   */
  async #giveWay(): Promise<void> {
    if (this.#unstarted === 0 || this.#unstarted >= this.#size) return;
    this.#release();
    await this.#acquire();
  }

  async #acquire(): Promise<void> {
    if (this.#free > 0) this.#free--;
    else await new Promise<void>((start) => this.#waiting.push(start));
  }

  #release(): void {
    if (this.#next < this.#waiting.length) this.#waiting[this.#next++]();
    else this.#free++;
  }
}
