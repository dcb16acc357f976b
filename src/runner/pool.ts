/** Runs jobs a few at a time, in the order given. No slot waits for another. */
export class Pool {
  #free: number;
  readonly #waiting: (() => void)[] = [];
  #next = 0;
  readonly #running = new Set<Promise<unknown>>();

  constructor(size: number) {
    this.#free = size;
  }

  async run<T>(job: () => Promise<T>): Promise<T> {
    if (this.#free > 0) this.#free--;
    else await new Promise<void>((start) => this.#waiting.push(start));
    const running = job();
    this.#running.add(running);
    try {
      return await running;
    } finally {
      this.#running.delete(running);
      // An index, since `shift` is slow on a long queue.
      if (this.#next < this.#waiting.length) this.#waiting[this.#next++]();
      else this.#free++;
    }
  }

  /** Waits until the jobs now running have cleaned up after themselves. */
  async settled(): Promise<void> {
    await Promise.allSettled(this.#running);
  }
}
