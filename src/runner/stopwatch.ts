import type { Meter } from "../agents/model.ts";
import { Retryable } from "../agents/models/refusal.ts";
import type { Usage } from "../evals/transcript.ts";

/** A meter that adds up the time spent in calls, so that a wait for a server is no one's time. */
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
