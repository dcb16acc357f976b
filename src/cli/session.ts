import { type Session, type SessionHooks, withSession } from "../engine/session.ts";
import { Progress } from "../reports/progress.ts";
import { hidden } from "../reports/text/inert.ts";
import { Interrupted } from "../support/errors.ts";
import { IS_WINDOWS } from "../support/paths.ts";
import type { Invocation } from "./config.ts";
import { requireConsent } from "./consent.ts";

const SIGNALS: [Deno.Signal, number][] = IS_WINDOWS
  ? [["SIGINT", 130], ["SIGBREAK", 130]]
  : [["SIGINT", 130], ["SIGTERM", 143], ["SIGHUP", 129]];

interface Work {
  /** Tells the user what to do after a signal. */
  ifInterrupted: string;
  /** Whether the agent or the judge may be called, for which the config may need consent. */
  makesCalls: boolean;
}

/** The settings for a command that `--resume` can continue after an interruption. */
export const RESUMABLE: Work = {
  ifInterrupted: "Finished trials are kept: run the same command with --resume.",
  makesCalls: true,
};

/**
 * Calls `use` with a session whose progress is shown. Child processes run in their own process
 * groups and do not get the terminal's Ctrl-C, so signals are caught here and end the trials.
 */
export async function withCliSession<T>(
  invocation: Invocation,
  { ifInterrupted, makesCalls }: Work,
  use: (session: Session) => Promise<T>,
): Promise<T> {
  const { project, flags, options } = invocation;
  if (makesCalls) await requireConsent(invocation);

  const interrupt = new AbortController();
  const listeners = SIGNALS.map(([signal, code]) =>
    [signal, () => interrupt.abort(new Interrupted(code, ifInterrupted))] as const
  );
  for (const [signal, listener] of listeners) Deno.addSignalListener(signal, listener);

  const progress = new Progress(flags.all ?? false);
  const hooks: SessionHooks = {
    signal: interrupt.signal,
    onEvent: (event) => progress.show(event),
    agentInConfig: async (path) => (await import("./changed.ts")).oldAgentIn(path, invocation),
  };
  try {
    return await withSession(project, options, hidden, hooks, use);
  } finally {
    progress.close();
    for (const [signal, listener] of listeners) Deno.removeSignalListener(signal, listener);
  }
}
