import type { Agent } from "../agents/agent.ts";
import { isChosen } from "../agents/choice.ts";
import { AgentFactory } from "../agents/factory.ts";
import type { Model } from "../agents/model.ts";
import { storedNote } from "../evals/run.ts";
import type { Trial } from "../evals/trial.ts";
import { Budget } from "../runner/budget.ts";
import { Pool } from "../runner/pool.ts";
import type { Purpose } from "../runner/runner.ts";
import { HistoryFiles } from "../store/histories.ts";
import type { Project } from "../store/project.ts";
import type { Secrets } from "../support/secrets.ts";
import { ErrorBudget } from "../verdict/gate/stake.ts";
import { type Options, type Settings, withDefaults } from "./options.ts";

/** Something that the user should know, though the run goes on. */
export interface Notice {
  type: "notice";
  level: "note" | "warning" | "error";
  message: string;
}

/** Comes before a run's first call to the agent. */
export interface RunStarted {
  type: "run-started";
  member: string;
  version: string;
  skillHash: string;
  versionHash: string;
  suiteName: string;
  taskCount: number;
  /** How many trials are kept from an unfinished run. */
  resumedCount: number;
  /** The agent and the judge are described with the host that they call. */
  agent: string;
  judge?: string;
}

export interface TrialQueued {
  type: "trial-queued";
  member: string;
  taskId: string;
  /**
   * Why this extra trial is run. It is not set for an ordinary trial, which counts in the pass
   * rate.
   */
  purpose?: Purpose;
}

export interface TrialFinished extends Omit<TrialQueued, "type"> {
  type: "trial-finished";
  /** Set if several models are run. */
  model?: string;
  /** The whole trial, with its transcript. */
  trial: Trial;
}

/** The engine prints nothing. It reports these instead. */
export type EngineEvent = Notice | RunStarted | TrialQueued | TrialFinished;

/** Passes the engine's events on to the caller, and keeps secrets out of notices. */
export class Log {
  readonly #secrets: Secrets;
  readonly #said = new Set<string>();

  constructor(secrets: Secrets, readonly emit: (event: EngineEvent) => void = () => {}) {
    this.#secrets = secrets;
  }

  say(level: Notice["level"], message: string): void {
    this.emit({ type: "notice", level, message: this.#secrets.redact(message) });
  }

  noteOnce(message: string): void {
    if (!this.#said.has(message)) this.say("note", message);
    this.#said.add(message);
  }
}

/** How a caller follows and steers a session. */
export interface SessionHooks {
  /** Aborting it ends every trial. The finished ones are kept for `resume`. */
  signal?: AbortSignal;
  onEvent?(event: EngineEvent): void;
  /**
   * For `--changed`: the agent that the config file at `path` chooses, unless that is today's
   * agent. It throws an `InputError` if the file cannot be read or lacks the user's consent.
   */
  agentInConfig?(path: string): Promise<Pick<Options, "agent" | "providers"> | undefined>;
}

/**
 * What the runs of one command, or of one call to the library, share. Two sessions share nothing.
 */
export interface Session extends Pick<SessionHooks, "agentInConfig"> {
  project: Project;
  settings: Settings;
  /** The options without the defaults, to tell whether the user set one. */
  given: Options;
  secrets: Secrets;
  log: Log;
  factory: AgentFactory;
  /** The chosen agent and judge. Each is built when it is first needed. */
  agent(): Promise<Agent>;
  judge(): Promise<Model>;
  pool: Pool;
  budget: Budget;
  errorBudget: ErrorBudget;
  /**
   * For each renamed skill, its earlier name. This reads every history, so it is done only once.
   */
  origins(): Map<string, string>;
}

/** Calls `use` with a new session. If `use` throws, no trial is left running. */
export async function withSession<T>(
  project: Project,
  given: Options,
  secrets: Secrets,
  { signal, onEvent, agentInConfig }: SessionHooks,
  use: (session: Session) => Promise<T>,
): Promise<T> {
  const settings = withDefaults(given);
  const failure = new AbortController();
  const interrupt = AbortSignal.any([failure.signal, ...signal ? [signal] : []]);
  const factory = new AgentFactory(settings, secrets);
  const pool = new Pool(settings.concurrency);
  try {
    return await use({
      project,
      settings,
      given,
      secrets,
      log: new Log(secrets, onEvent),
      factory,
      agent: once(() => factory.agent()),
      judge: once(() => factory.judge()),
      agentInConfig,
      pool,
      budget: new Budget({ ...settings, secrets, interrupt }),
      errorBudget: new ErrorBudget(),
      origins: once(() => new HistoryFiles(project.historyDir).origins()),
    });
  } catch (error) {
    failure.abort(error);
    await pool.settled();
    throw error;
  }
}

/** Makes a function that calls `make` the first time, and then gives the same value. */
export function once<T>(make: () => T): () => T {
  let made: { value: T } | undefined;
  return () => (made ??= { value: make() }).value;
}

export function hasAgent({ agent = {} }: Options): boolean {
  return typeof agent === "function" || isChosen(agent);
}

/**
 * Returns the user's note for a run, with secrets removed. Call it after the agent is built,
 * because only then are all API keys known.
 */
export function noteOf(
  { settings, secrets }: Pick<Session, "settings" | "secrets">,
): string | undefined {
  return settings.note && storedNote(settings.note, secrets);
}
