import type { JudgedTrial, Trial } from "../evals/trial.ts";
import { mean } from "../support/numbers.ts";

/** One trial in another harness's results. */
export interface Row {
  /** The model, prompt or configuration that it ran on, if a file can hold several. */
  variant?: string;
  /** Identifies its task across runs. Rows with one key are repeats. */
  key: string;
  /** The key that 0.1.0 gave it, which a history may know it by. */
  formerKey?: string;
  /** Set if the key is only the name of the place where the file lies. */
  isGuess?: boolean;
  id: string;
  input?: string;
  trial: Trial;
}

/** One file of results. */
export interface Imported {
  format: string;
  /** Set for one of the files that another file of its format sums up. */
  isPart?: boolean;
  suiteName?: string;
  agent?: string;
  rows: Row[];
  /** Variants that ran without the current skill, and are recorded only on request. */
  controls?: RegExp;
  /** Tests that the harness was told to skip, and that are no part of the run. */
  skipped?: number;
}

type Spent = Partial<Pick<Trial, "durationMs" | "tokens">>;

export function judged(
  passed: boolean,
  { checks = [], scores = {}, answer = "", durationMs = 0, tokens = 0 }: Partial<JudgedTrial>,
): Trial {
  const share = checks.length > 0 &&
    { assertions: mean(checks.map((check) => Number(check.passed))) };
  return {
    status: "judged",
    passed,
    answer,
    checks,
    scores: { ...scores, ...share },
    reasons: {},
    durationMs: Math.round(durationMs),
    tokens,
  };
}

export function errored(error: string, { durationMs = 0, tokens = 0 }: Spent = {}): Trial {
  return { status: "error", error, durationMs: Math.round(durationMs), tokens };
}
