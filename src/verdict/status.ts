import {
  type ConvergenceConfig,
  type ConvergenceResult,
  detectConvergence,
  detectRegression,
} from "../evals/convergence.ts";
import {
  type EvalRunRecord,
  type Hashes,
  isComplete,
  isSameVersion,
  type Models,
  type Verdict,
} from "../evals/record.ts";
import { allSeries, bestOf } from "./series.ts";
import { iterationOf, type Timeline } from "./timeline.ts";
import { detectTrend, type Trend } from "./trend.ts";

/** Where one member stands on one suite, with one agent and judge. */
export interface Status extends Models {
  member: string;
  suiteName: string;
  runs: number;
  /** `not-run`: the version on disk has no run. */
  verdict: Verdict | "accepted" | "not-run";
  /** The run that the verdict is on. */
  verdictOn: Place | null;
  /** The last run of the version on disk, or of any version if that one has none. */
  latest: EvalRunRecord;
  best: Place | null;
  /** Over the runs of every agent. */
  convergence: ConvergenceResult;
  trend: Trend;
}

interface Place {
  iteration: number;
  passRate: number;
}

/** Whether a run may have tested a version. Another harness's run does not say which it tested. */
export function mayBeOf(run: EvalRunRecord, version: Hashes): boolean {
  return run.skillHash === undefined || isSameVersion(run, version);
}

/**
 * A status for each series of a timeline, the one that ran last first. It describes the version
 * `onDisk`, since merges and parallel jobs can leave another version's run last in the history.
 */
export function statusesOf(
  member: string,
  timeline: Timeline,
  config: ConvergenceConfig,
  threshold: number,
  onDisk?: Hashes,
): Status[] {
  const convergence = detectConvergence(timeline.runs, config);
  const placeOf = (run: EvalRunRecord): Place => ({
    iteration: iterationOf(timeline, run),
    passRate: run.passRate,
  });
  return allSeries(timeline).reverse().map((series) => {
    const { agent, judge, runs, standing } = series;
    const best = bestOf(series);
    const verdictOf = (run: EvalRunRecord): Status["verdict"] => {
      if (run === series.accepted) return "accepted";
      // A first run that a merge has put after others was never compared with them.
      if (run.verdict && run.verdict !== "first-run") return run.verdict;
      if (!isComplete(run)) return run.narrowed ? "narrowed" : "incomplete";
      if (runs.find(isComplete) === run) return "first-run";
      return detectRegression([best!, run], threshold).isRegression ? "regression" : "pass";
    };
    const isCurrent = (run: EvalRunRecord): boolean => !onDisk || mayBeOf(run, onDisk);
    // If an `accept` of another version set aside all runs of this one, they still describe it.
    const own = (standing.some(isCurrent) ? standing : runs).filter(isCurrent);
    // Only a whole run, or an `accept`, ends a regression.
    const judged = own.findLast((run) => isComplete(run) || run.verdict === "regression");
    const run = judged && verdictOf(judged) === "regression" ? judged : own.at(-1);
    const latest = runs.findLast(isCurrent) ?? runs.at(-1)!;
    return {
      member,
      suiteName: timeline.suiteName,
      agent,
      judge,
      runs: runs.length,
      verdict: run ? verdictOf(run) : "not-run",
      verdictOn: run ? placeOf(run) : null,
      latest,
      best: best ? placeOf(best) : null,
      convergence,
      trend: detectTrend(runs.slice(0, runs.lastIndexOf(latest) + 1)),
    };
  });
}
