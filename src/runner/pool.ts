/** A job is given `giveWay`, to call between its two calls. */
type Job<T> = (giveWay: () => Promise<void>) => Promise<T>;

/** Runs jobs a few at a time, in the order given. No slot waits for another. */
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

  /** Lets the last few jobs start early, so that no slot idles at the end. */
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
