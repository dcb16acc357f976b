// Sums up a skill's history: its latest verdict, its best run and the trend of its pass rate.

import {
  type ConvergenceConfig,
  type ConvergenceResult,
  detectConvergence,
  detectRegression,
} from "../evals/convergence.ts";
import {
  completeFromLast,
  type EvalRunRecord,
  type Hashes,
  isComplete,
  isSameVersion,
  lastComplete,
  type Models,
  type Verdict,
} from "../evals/record.ts";
import { exceeds, mean, sum } from "../support/numbers.ts";
import { allSeries, bestActiveRun, iterationOf, type Timeline } from "./series.ts";

/** The status of one skill on one suite, with one agent and judge. */
export interface Status extends Models {
  member: string;
  suiteName: string;
  runs: number;
  /** `not-run`: the version on disk has no run. */
  verdict: Verdict | "accepted" | "not-run";
  /** The run that the verdict is about. */
  verdictOn: RunSummary | null;
  /** The last run of the version on disk, or of any version if that one has none. */
  latest: EvalRunRecord;
  best: RunSummary | null;
  /** Convergence is computed over the runs of every agent, and not only this one. */
  convergence: ConvergenceResult;
  trend: Trend;
}

interface RunSummary {
  iteration: number;
  passRate: number;
}

/**
 * Whether a run may have tested a version. An imported run names no version, so it may have tested
 * any.
 */
export function mayBeOf(run: EvalRunRecord, version: Hashes): boolean {
  return run.skillHash === undefined || isSameVersion(run, version);
}

/**
 * A status for each series of a timeline, the most recent first. It describes the version `onDisk`,
 * because merges and parallel jobs can leave a run of another version last in the history.
 */
export function statusesOf(
  member: string,
  timeline: Timeline,
  config: ConvergenceConfig,
  threshold: number,
  onDisk?: Hashes,
): Status[] {
  const convergence = detectConvergence(timeline.runs, config);
  const summaryOf = (run: EvalRunRecord): RunSummary => ({
    iteration: iterationOf(timeline, run),
    passRate: run.passRate,
  });
  return allSeries(timeline).reverse().map((series) => {
    const { agent, judge, runs, activeRuns } = series;
    const best = bestActiveRun(series);
    const verdictOf = (run: EvalRunRecord): Status["verdict"] => {
      if (run === series.accepted) return "accepted";
      // A stored "first-run" is worked out again, since a git merge may have put other runs before
      // it.
      if (run.verdict && run.verdict !== "first-run") return run.verdict;
      if (!isComplete(run)) return run.narrowed ? "narrowed" : "incomplete";
      if (runs.find(isComplete) === run) return "first-run";
      return detectRegression([best!, run], threshold).isRegression ? "regression" : "pass";
    };
    const isCurrent = (run: EvalRunRecord): boolean => !onDisk || mayBeOf(run, onDisk);
    // If accepting another version replaced all runs of this one, use those runs anyway.
    const own = (activeRuns.some(isCurrent) ? activeRuns : runs).filter(isCurrent);
    // A regression is shown until a complete run or an `accept` ends it. A partial run does not.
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
      verdictOn: run ? summaryOf(run) : null,
      latest,
      best: best ? summaryOf(best) : null,
      convergence,
      trend: detectTrend(runs.slice(0, runs.lastIndexOf(latest) + 1)),
    };
  });
}

export type TrendVerdict =
  | "ceiling"
  | "too-few"
  | "improving"
  | "declining"
  | "plateau"
  | "too-noisy";

export interface Trend {
  verdict: TrendVerdict;
  /** The mean pass rate of each of the last versions, oldest first. */
  rates: number[];
  /** The fitted gain from one version to the next. */
  slope: number;
  /** The slope's 90% interval is `slope ± margin`. It is null with fewer than five versions. */
  margin: number | null;
  /** The smallest gain per version that this suite can tell from a plateau. */
  resolution: number;
}

export const FEWEST_VERSIONS = 5;
const MOST_VERSIONS = 8;
/** The 95th percentile of Student's t, by degrees of freedom. It gives a two-sided 90% interval. */
const T_95: Record<number, number> = { 3: 2.3534, 4: 2.1318, 5: 2.015, 6: 1.9432 };

/**
 * Says whether the edits are still improving the skill. Unlike the variance that convergence uses,
 * the trend depends on the order of the runs.
 */
export function detectTrend(history: EvalRunRecord[]): Trend {
  const runs = lastComplete(history, 3);
  const rates = ratesByVersion(history);
  const tasks = Math.max(1, runs.at(-1)?.taskCount ?? 1);
  const { slope, margin } = fit(rates, tasks);
  // In a small suite one task moves the pass rate a lot, so a plateau is allowed a steeper slope.
  const resolution = Math.max(0.03, 0.3 / tasks);

  const verdict = (): TrendVerdict => {
    if (runs.length === 3 && runs.every((run) => run.passRate === 1)) return "ceiling";
    if (margin === null) return "too-few";
    if (exceeds(slope, margin)) return "improving";
    if (exceeds(-slope, margin)) return "declining";
    const isFlat = exceeds(resolution, Math.abs(slope) + margin);
    const jumped = exceeds(Math.abs(rates.at(-1)! - mean(rates.slice(0, -1))), 0.1);
    return isFlat && !jumped ? "plateau" : "too-noisy";
  };
  return { verdict: verdict(), rates, slope, margin, resolution };
}

/**
 * The mean pass rate of each recent version. Consecutive runs with the same hash are one version. A
 * run with no hash is a version of its own.
 */
function ratesByVersion(history: EvalRunRecord[]): number[] {
  const versions: number[][] = [];
  let later: EvalRunRecord | undefined;
  for (const run of completeFromLast(history)) {
    if (!later || !isSameVersion(run, later)) {
      if (versions.length === MOST_VERSIONS) break;
      versions.unshift([]);
    }
    versions[0].push(run.passRate);
    later = run;
  }
  return versions.map(mean);
}

/** The least-squares slope of the rates, and its margin if there are enough versions. */
function fit(rates: number[], tasks: number): Pick<Trend, "slope" | "margin"> {
  if (rates.length < 2) return { slope: 0, margin: null };
  const centre = mean(rates);
  const xs = rates.map((_, i) => i - (rates.length - 1) / 2);
  const spread = sum(xs.map((x) => x * x));
  const slope = sum(xs.map((x, i) => x * (rates[i] - centre))) / spread;
  if (rates.length < FEWEST_VERSIONS) return { slope, margin: null };
  const freedom = rates.length - 2;
  const residual = sum(xs.map((x, i) => (rates[i] - centre - slope * x) ** 2)) /
    freedom;
  // Pass rates move in steps of 1/tasks, so even a perfect fit is uncertain by half a step.
  const variance = Math.max(residual, 0.25 / tasks ** 2);
  return { slope, margin: T_95[freedom] * Math.sqrt(variance / spread) };
}
