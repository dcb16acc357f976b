import type { Comparison } from "../verdict/baseline.ts";
import type { ConvergenceResult, RegressionResult } from "../evals/convergence.ts";
import type { GateResult } from "../verdict/gate/gate.ts";
import type { EvalRunRecord } from "../evals/record.ts";
import type { Run, TaskRun } from "../evals/run.ts";
import type { Timeline } from "../verdict/timeline.ts";
import type { Trend } from "../verdict/trend.ts";

/** The same tasks, run on the skill at a git ref or with no skill. */
export interface Against {
  name: string;
  /** Nothing for no skill. */
  skillHash?: string;
  tasks: TaskRun[];
}

export interface BaselineResult {
  path: string;
  comparison?: Comparison;
  /** Why a stored baseline was not compared, or a new one not stored. */
  note?: string;
  updated?: boolean;
}

/** All that is known of a finished run. Every report is made from this alone. */
export interface Result {
  run: Run;
  record: EvalRunRecord;
  /** The member's runs on this suite, ending in this one. */
  timeline: Timeline;
  /** The best of the earlier runs. */
  best?: EvalRunRecord;
  recording: "recorded" | "already-recorded" | "skipped" | "failed";
  gate: GateResult;
  /** The bare rule, on whole pass rates. */
  regression: RegressionResult;
  convergence: ConvergenceResult;
  trend: Trend;
  baseline: BaselineResult;
  against?: Against;
  /** Whether `--resume` can finish the run, if it is not complete. */
  isResumable: boolean;
  /** Whether it is the history's last run, which is what `accept` and `show` take. */
  isLatest: boolean;
  provider?: string;
  model?: string;
  /** What kept the run from a verdict, other than errors in its own tasks. */
  problems: string[];
  exitCode: number;
}

/** A skill that `--all` could not run. */
export interface SkippedSkill {
  member: string;
  error: string;
}
