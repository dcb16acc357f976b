import { CallError, type FatalCallError, LimitError, type Meter } from "../agents/model.ts";
import { Retryable } from "../agents/models/refusal.ts";
import { NOTHING_SPENT, type Spent, tokensIn, totalSpent } from "../evals/spent.ts";
import type { Usage } from "../evals/trial.ts";
import type { Secrets } from "../support/secrets.ts";
import { counted, dollars } from "../support/text.ts";

export interface BudgetOptions {
  timeout: number;
  maxCalls?: number;
  maxCost?: number;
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
  #total = NOTHING_SPENT;
  /** Why no more calls are made, once that is so. */
  stopped?: string;

  constructor(options: BudgetOptions) {
    this.#options = options;
    this.interrupt = options.interrupt;
    this.secrets = options.secrets;
    this.signal = AbortSignal.any([options.interrupt, this.#stop.signal]);
  }

  /** What the whole session has spent so far. */
  get spent(): Spent {
    return new Account(undefined, this.#total).spent;
  }

  /** A meter for work that has a timeout and can be stopped, but that does not count as a call. */
  get unmetered(): Meter {
    return { ...this.meterFor(), call: (make) => this.#timed(make) };
  }

  /** Also charges each call to `account`. A task may have a time limit of its own. */
  meterFor(account?: Account, timeout?: number): Meter {
    return {
      signal: this.signal,
      secrets: this.secrets,
      call: (make, isFree) => this.call(make, isFree, timeout, account),
      spend: (usage) => this.spend(usage, account),
    };
  }

  /** Makes one call. A retry counts as a call too, so `--max-calls` is never exceeded. */
  call<T>(
    make: (signal: AbortSignal) => Promise<T>,
    isFree = false,
    timeout?: number,
    account?: Account,
  ): Promise<T> {
    if (isFree) return this.#timed(make, timeout);
    const limit = this.#limitReached();
    if (limit) {
      // Calls in flight are paid for, so they are left to finish.
      this.stopped ??= limit.reason;
      return Promise.reject(new CallError(`not run: ${limit.error}`));
    }
    if (!this.signal.aborted) this.#charge({ calls: 1 }, account);
    return this.#timed(make, timeout);
  }

  spend({ inputTokens, outputTokens, costUsd }: Usage, account?: Account): void {
    this.#charge({ inputTokens, outputTokens, costUsd: costUsd ?? null }, account);
  }

  #charge(part: Partial<Spent>, account?: Account): void {
    this.#total = totalSpent([this.#total, { ...NOTHING_SPENT, ...part }]);
    account?.charge(part);
  }

  #limitReached(): { reason: string; error: string } | undefined {
    const { maxCalls = Infinity, maxCost } = this.#options;
    const { calls, costUsd } = this.#total;
    if (calls >= maxCalls) {
      return {
        reason: `the limit of ${counted(maxCalls, "call")} was reached. Raise --max-calls.`,
        error: "--max-calls was reached",
      };
    }
    if (maxCost === undefined) return undefined;
    if (costUsd === null) {
      return {
        reason: "a call did not say what it used, so --max-cost cannot be kept. Use --max-calls.",
        error: "--max-cost cannot be kept",
      };
    }
    return costUsd < maxCost ? undefined : {
      reason: `the limit of ${dollars(maxCost)} was reached. Raise --max-cost.`,
      error: "--max-cost was reached",
    };
  }

  /** Aborts every call, after an error that all of them would meet. */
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

/** Adds up what a trial or a run spends, as it happens. */
export class Account {
  readonly #onCharge?: (charge: Spent, total: Spent) => void;
  #total: Spent;

  constructor(onCharge?: (charge: Spent, total: Spent) => void, earlier: Spent = NOTHING_SPENT) {
    this.#onCharge = onCharge;
    this.#total = earlier;
  }

  get spent(): Spent {
    const total = this.#total;
    // If no call reported its usage, as when all of them time out, the cost is unknown, not zero.
    const isSilent = total.calls > 0 && tokensIn(total) === 0 && total.costUsd === 0;
    return isSilent ? { ...total, costUsd: null } : total;
  }

  charge(part: Partial<Spent>): void {
    const charge = { ...NOTHING_SPENT, ...part };
    this.#total = totalSpent([this.#total, charge]);
    this.#onCharge?.(charge, this.#total);
  }
}

/**
 * A meter that adds up the time spent in calls. Waiting and retried attempts are left out, so that
 * a busy server does not make the agent look slow.
 */
export function stopwatch(meter: Meter): Meter & { elapsedMs: number } {
  const watch = {
    signal: meter.signal,
    secrets: meter.secrets,
    spend: (usage: Usage): void => meter.spend(usage),
    elapsedMs: 0,
    async call<T>(make: (signal: AbortSignal) => Promise<T>, isFree?: boolean): Promise<T> {
      const start = performance.now();
      let isRetried = false;
      try {
        return await meter.call(make, isFree);
      } catch (error) {
        isRetried = error instanceof Retryable;
        throw error;
      } finally {
        if (!isRetried) watch.elapsedMs += performance.now() - start;
      }
    },
  };
  return watch;
}
