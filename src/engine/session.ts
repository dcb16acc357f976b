import type { Settings } from "../cli/options.ts";
import { Progress } from "../reports/progress.ts";
import { Budget } from "../runner/budget.ts";
import { Pool } from "../runner/pool.ts";
import type { Resources } from "../runner/runner.ts";
import { Interrupted } from "../support/errors.ts";
import { IS_WINDOWS } from "../support/paths.ts";

const SIGNALS: [Deno.Signal, number][] = IS_WINDOWS
  ? [["SIGINT", 130], ["SIGBREAK", 130]]
  : [["SIGINT", 130], ["SIGTERM", 143], ["SIGHUP", 129]];

/**
 * Lends `use` one pool and one budget for all its trials. Children run in
 * process groups of their own, so a signal is caught here and passed on.
 * `ifInterrupted` tells the user what to do after one.
 */
export async function withResources<T>(
  settings: Settings,
  ifInterrupted: string,
  use: (resources: Resources) => Promise<T>,
): Promise<T> {
  const interrupt = new AbortController();
  const listeners = SIGNALS.map(([signal, code]) =>
    [signal, () => interrupt.abort(new Interrupted(code, ifInterrupted))] as const
  );
  for (const [signal, listener] of listeners) {
    Deno.addSignalListener(signal, listener);
  }

  const pool = new Pool(settings.concurrency);
  const watcher = new Progress(settings.all ?? false);
  try {
    return await use({
      pool,
      watcher,
      budget: new Budget({ ...settings, interrupt: interrupt.signal }),
    });
  } catch (error) {
    interrupt.abort(error);
    await pool.settled();
    throw error;
  } finally {
    watcher.close();
    for (const [signal, listener] of listeners) {
      Deno.removeSignalListener(signal, listener);
    }
  }
}
