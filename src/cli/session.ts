import { Session } from "../engine/session.ts";
import { hidden } from "../reports/text/inert.ts";
import { Progress } from "../reports/progress.ts";
import { Interrupted } from "../support/errors.ts";
import { IS_WINDOWS } from "../support/paths.ts";
import type { Invocation } from "./commands/invocation.ts";
import { requireConsent } from "./consent.ts";
import { optionsOf } from "./options.ts";

const SIGNALS: [Deno.Signal, number][] = IS_WINDOWS
  ? [["SIGINT", 130], ["SIGBREAK", 130]]
  : [["SIGINT", 130], ["SIGTERM", 143], ["SIGHUP", 129]];

interface SessionOptions {
  /** Tells the user what to do after a signal. */
  ifInterrupted: string;
  /** Whether the agent or the judge may be called, for which the config may need consent. */
  makesCalls: boolean;
}

/** For a command whose trials `--resume` takes up. */
export const RESUMABLE: SessionOptions = {
  ifInterrupted: "Finished trials are kept: run the same command with --resume.",
  makesCalls: true,
};

/**
 * Lends `use` a session whose events are shown. Children run in process groups
 * of their own, so a signal is caught here and passed on.
 */
export async function withSession<T>(
  invocation: Invocation,
  { ifInterrupted, makesCalls }: SessionOptions,
  use: (session: Session) => Promise<T>,
): Promise<T> {
  const { project, config, flags } = invocation;
  if (makesCalls) await requireConsent(invocation);

  const interrupt = new AbortController();
  const listeners = SIGNALS.map(([signal, code]) =>
    [signal, () => interrupt.abort(new Interrupted(code, ifInterrupted))] as const
  );
  for (const [signal, listener] of listeners) Deno.addSignalListener(signal, listener);

  const progress = new Progress(flags.all ?? false);
  const session = new Session(project, {
    ...optionsOf(config, flags),
    agentInConfig: async (path) => (await import("./changed.ts")).oldAgentIn(path, invocation),
    secrets: hidden,
    signal: interrupt.signal,
    onEvent: (event) => progress.show(event),
  });
  try {
    return await session.settle(use(session));
  } finally {
    progress.close();
    for (const [signal, listener] of listeners) Deno.removeSignalListener(signal, listener);
  }
}
