import { CallError, type FatalCallError, LimitError } from "../agents/errors.ts";
import type { Meter } from "../agents/model.ts";
import { NOTHING_SPENT, type Spent, totalSpent } from "../evals/spent.ts";
import type { Usage } from "../evals/transcript.ts";
import type { Secrets } from "../support/secrets.ts";
import { counted, dollars } from "../support/text.ts";
import { Account } from "./account.ts";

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

  /** For what is timed and stopped like a call, but is not one. */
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

  /** Makes one call. Retries count too, so the limit is a hard one. */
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
