import type { ConvergenceResult, RegressionResult } from "../evals/convergence.ts";
import type { EvalRunRecord } from "../evals/record.ts";
import type { Run } from "../evals/run.ts";
import type { Spent } from "../evals/spent.ts";
import type { BaselineFinding } from "../verdict/baseline.ts";
import type { Against } from "../verdict/compare.ts";
import type { GateResult } from "../verdict/decide.ts";
import type { Series, Timeline } from "../verdict/series.ts";
import type { Trend } from "../verdict/status.ts";
import type { Blame } from "./searching/blame.ts";

export interface BaselineResult extends BaselineFinding {
  path: string;
  updated?: boolean;
}

/** All that is known of a finished run. Every report is made from this alone. */
export interface Result {
  exitCode: number;
  run: Run;
  record: EvalRunRecord;
  /** The skill's runs on this suite. The last is this one. */
  timeline: Timeline;
  /** The runs in `timeline` that had the same agent and judge. */
  series: Series;
  /** The best of the earlier runs that it was compared with. */
  best?: EvalRunRecord;
  recording: "recorded" | "already-recorded" | "skipped" | "failed";
  /** What the run spent, and `--blame` after it. */
  spent: Spent;
  gate: GateResult;
  /** What the threshold alone would say of the pass rates, with no extra trials. */
  regression: RegressionResult;
  convergence: ConvergenceResult;
  trend: Trend;
  baseline: BaselineResult;
  against?: Against;
  /** Set under `--changed`. `against` is then the merge base, which runs only some of the tasks. */
  isPullRequest: boolean;
  /** Set if the last edit changed only what this run could not test. */
  untested?: string;
  /** With `--blame`, the lines that caused the regression, and the path of a patch to undo them. */
  blame?: Blame & { patch?: string };
  /** Whether `--resume` can finish the run, if it is not complete. */
  isResumable: boolean;
  /** Whether it is the history's last run, which is what `accept` and `show` take. */
  isLatest: boolean;
  provider?: string;
  model?: string;
  /** What kept the run from a verdict, other than errors in its own tasks. */
  problems: string[];
}

/** A skill that `--all` could not run. */
export interface SkippedSkill {
  member: string;
  error: string;
}

/** How the project differs from its merge base with a git ref. */
export interface Change {
  ref: string;
  /** The merge base's commit. */
  base: string;
  /** Sentences on how the branch changes its own tests, such as by removing a task. */
  gateChanges: string[];
}

/** The skills that `--all` found and did not run. */
export interface NotRun {
  skipped: SkippedSkill[];
  withoutSuite: string[];
  /** Set under `--changed`. */
  change?: Change;
}
