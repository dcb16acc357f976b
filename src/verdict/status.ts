import {
  type ConvergenceConfig,
  type ConvergenceResult,
  detectConvergence,
  detectRegression,
} from "../evals/convergence.ts";
import { type EvalRunRecord, isComplete, type Verdict } from "../evals/record.ts";
import { bestOf, seriesOf } from "./series.ts";
import { iterationOf, type Timeline } from "./timeline.ts";
import { detectTrend, type Trend } from "./trend.ts";

/** Where one member stands on one suite. */
export interface Status {
  member: string;
  suiteName: string;
  runs: number;
  verdict: Verdict | "accepted";
  latest: EvalRunRecord;
  best: { iteration: number; passRate: number } | null;
  convergence: ConvergenceResult;
  trend: Trend;
}

export function statusOf(
  member: string,
  timeline: Timeline,
  config: ConvergenceConfig,
  threshold: number,
): Status {
  const { suiteName, runs } = timeline;
  const latest = runs.at(-1)!;
  const series = seriesOf(timeline, latest);
  const best = bestOf(series);

  const verdict = (): Status["verdict"] => {
    if (latest === series.accepted) return "accepted";
    // A first run that a merge has put after others was never compared with them.
    if (latest.verdict && latest.verdict !== "first-run") return latest.verdict;
    if (!isComplete(latest)) return latest.narrowed ? "narrowed" : "incomplete";
    if (runs.find(isComplete) === latest) return "first-run";
    return detectRegression([best!, latest], threshold).isRegression ? "regression" : "pass";
  };
  return {
    member,
    suiteName,
    runs: runs.length,
    verdict: verdict(),
    latest,
    best: best ? { iteration: iterationOf(timeline, best), passRate: best.passRate } : null,
    convergence: detectConvergence(runs, config),
    trend: detectTrend(runs),
  };
}
