import {
  type ConvergenceConfig,
  type ConvergenceResult,
  detectConvergence,
  detectRegression,
} from "../evals/convergence.ts";
import { type EvalRunRecord, isComplete, type Models, type Verdict } from "../evals/record.ts";
import { allSeries, bestOf } from "./series.ts";
import { iterationOf, type Timeline } from "./timeline.ts";
import { detectTrend, type Trend } from "./trend.ts";

/** Where one member stands on one suite, with one agent and judge. */
export interface Status extends Models {
  member: string;
  suiteName: string;
  runs: number;
  verdict: Verdict | "accepted";
  /** The run that the verdict is on. */
  verdictOn: Place;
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

/** A status for each series of a timeline, the one that ran last first. */
export function statusesOf(
  member: string,
  timeline: Timeline,
  config: ConvergenceConfig,
  threshold: number,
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
    // Only a whole run, or an `accept`, ends a regression.
    const judged = standing.findLast((run) => isComplete(run) || run.verdict === "regression");
    const run = judged && verdictOf(judged) === "regression" ? judged : standing.at(-1)!;
    return {
      member,
      suiteName: timeline.suiteName,
      agent,
      judge,
      runs: runs.length,
      verdict: verdictOf(run),
      verdictOn: placeOf(run),
      latest: runs.at(-1)!,
      best: best ? placeOf(best) : null,
      convergence,
      trend: detectTrend(runs),
    };
  });
}
