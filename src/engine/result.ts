import type { ConvergenceResult, RegressionResult } from "../evals/convergence.ts";
import type { EvalRunRecord } from "../evals/record.ts";
import type { Run } from "../evals/run.ts";
import type { Spent } from "../evals/spent.ts";
import type { BaselineFinding } from "../verdict/baselineCheck.ts";
import type { Against } from "../verdict/compare.ts";
import type { GateResult } from "../verdict/decide.ts";
import type { Series } from "../verdict/series.ts";
import type { Timeline } from "../verdict/timeline.ts";
import type { Trend } from "../verdict/trend.ts";
import type { Blame } from "./searching/findings.ts";

export interface BaselineResult extends BaselineFinding {
  path: string;
  updated?: boolean;
}

/** All that is known of a finished run. Every report is made from this alone. */
export interface Result {
  exitCode: number;
  run: Run;
  record: EvalRunRecord;
  /** The member's runs on this suite, ending in this one. */
  timeline: Timeline;
  /** Those of them that had its agent and judge. */
  series: Series;
  /** The best of the earlier runs that it was held to. */
  best?: EvalRunRecord;
  recording: "recorded" | "already-recorded" | "skipped" | "failed";
  /** As in the record, and with what `--blame` took. */
  spent: Spent;
  gate: GateResult;
  /** The bare rule, on whole pass rates. */
  regression: RegressionResult;
  convergence: ConvergenceResult;
  trend: Trend;
  baseline: BaselineResult;
  against?: Against;
  /** Set if that is the merge base of `--changed`, which runs only the tasks that it has to. */
  isPullRequest: boolean;
  /** Set if the last edit changed only what this run could not test. */
  untested?: string;
  /** With `--blame`, the lines that did it, and where what undoes them was written. */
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
  /** What the change does to its own gate, in plain sentences. They lead every report. */
  gateChanges: string[];
}

/** The skills that `--all` found and did not run. */
export interface NotRun {
  skipped: SkippedSkill[];
  withoutSuite: string[];
  /** With `--changed`, what was found besides the skills to run. */
  change?: Change;
}
