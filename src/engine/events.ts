import type { Trial } from "../evals/trial.ts";
import type { Purpose } from "../runner/runner.ts";

/** Something that the user should know, though the run goes on. */
export interface Notice {
  type: "notice";
  level: "note" | "warning" | "error";
  message: string;
}

/** Comes before a run's first call. */
export interface RunStarted {
  type: "run-started";
  member: string;
  version: string;
  skillHash: string;
  versionHash: string;
  suiteName: string;
  taskCount: number;
  /** The trials that are kept from an unfinished run. */
  resumedCount: number;
  /** Each with its host. */
  agent: string;
  judge?: string;
}

export interface TrialQueued {
  type: "trial-queued";
  member: string;
  taskId: string;
  /** Nothing for a trial that is part of the pass rate. */
  purpose?: Purpose;
}

export interface TrialFinished extends Omit<TrialQueued, "type"> {
  type: "trial-finished";
  /** Set if several models are run. */
  model?: string;
  /** With its transcript. */
  trial: Trial;
}

/** The engine prints nothing. It reports these instead. */
export type EngineEvent = Notice | RunStarted | TrialQueued | TrialFinished;
