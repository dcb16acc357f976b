import { CallError, type FatalCallError, LimitError } from "../agents/errors.ts";
import type { Meter } from "../agents/model.ts";
import type { Secrets } from "../support/secrets.ts";
import { counted } from "../support/text.ts";

export interface BudgetOptions {
  timeout: number;
  maxCalls?: number;
  /** Aborts when the caller gives up on the run. Nothing is then recorded. */
  interrupt: AbortSignal;
  secrets: Secrets;
}

/** Counts and times every call of one session, and stops them when it must. */
export class Budget implements Meter {
  readonly signal: AbortSignal;
  readonly interrupt: AbortSignal;
  readonly secrets: Secrets;
  readonly #stop = new AbortController();
  readonly #options: BudgetOptions;
  #calls = 0;
  /** Why no more calls are made, once that is so. */
  stopped?: string;

  constructor(options: BudgetOptions) {
    this.#options = options;
    this.interrupt = options.interrupt;
    this.secrets = options.secrets;
    this.signal = AbortSignal.any([options.interrupt, this.#stop.signal]);
  }

  /** For what is timed and stopped like a call, but is not one. */
  get unmetered(): Meter {
    return { signal: this.signal, secrets: this.secrets, call: (make) => this.#timed(make) };
  }

  /** For a task that has a time limit of its own. */
  within(timeout: number | undefined): Meter {
    return {
      signal: this.signal,
      secrets: this.secrets,
      call: (make, isFree) => this.call(make, isFree, timeout),
    };
  }

  /** Makes one call. Retries count too, so the limit is a hard one. */
  call<T>(make: (signal: AbortSignal) => Promise<T>, isFree = false, timeout?: number): Promise<T> {
    if (isFree) return this.#timed(make, timeout);
    const { maxCalls = Infinity } = this.#options;
    if (this.#calls >= maxCalls) {
      // Calls in flight are paid for, so they are left to finish.
      this.stopped ??= `the limit of ${counted(maxCalls, "call")} was reached. Raise --max-calls.`;
      return Promise.reject(new CallError("not run: --max-calls was reached"));
    }
    if (!this.signal.aborted) this.#calls++;
    return this.#timed(make, timeout);
  }

  /** Ends every call, after an error that they would all meet. */
  stop(error: FatalCallError): void {
    if (this.#stop.signal.aborted) return;
    this.stopped = this.secrets.redact(error.message);
    this.#stop.abort(new CallError("not run: the run was stopped"));
  }

  async #timed<T>(
    make: (signal: AbortSignal) => Promise<T>,
    timeout = this.#options.timeout,
  ): Promise<T> {
    this.signal.throwIfAborted();
    const call = new AbortController();
    const abort = (): void => call.abort(this.signal.reason);
    const timer = setTimeout(
      () =>
        call.abort(
          new LimitError(
            "timeout",
            `timed out after ${timeout} s. Raise --timeout if it needs longer.`,
          ),
        ),
      timeout * 1000,
    );
    this.signal.addEventListener("abort", abort);
    try {
      return await make(call.signal);
    } catch (error) {
      call.signal.throwIfAborted();
      throw error;
    } finally {
      clearTimeout(timer);
      this.signal.removeEventListener("abort", abort);
    }
  }
}
