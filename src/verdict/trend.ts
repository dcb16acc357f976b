import { exceeds, mean, sum } from "../support/numbers.ts";
import {
  completeFromLast,
  type EvalRunRecord,
  isSameVersion,
  lastComplete,
} from "../evals/record.ts";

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
  /** The slope's 90% interval is `slope ± margin`; null under five versions. */
  margin: number | null;
  /** A gain from one version to the next that is below this can pass for a plateau. */
  resolution: number;
}

export const FEWEST_VERSIONS = 5;
const MOST_VERSIONS = 8;
/** Student's t at 0.95, by degrees of freedom. */
const T_95: Record<number, number> = { 3: 2.3534, 4: 2.1318, 5: 2.015, 6: 1.9432 };

/** Says whether editing still pays. Unlike variance, it minds the order. */
export function detectTrend(history: EvalRunRecord[]): Trend {
  const runs = lastComplete(history, 3);
  const rates = ratesByVersion(history);
  const tasks = Math.max(1, runs.at(-1)?.taskCount ?? 1);
  const { slope, margin } = fit(rates, tasks);
  // In a small suite one task is a large step, so its limit is wider.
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

/** Consecutive runs with one hash are a version; a run with none is its own. */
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

/** The least-squares slope, and its margin where there are versions enough. */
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
  // Rates move in steps of 1/tasks, so a perfect fit is never real precision.
  const variance = Math.max(residual, 0.25 / tasks ** 2);
  return { slope, margin: T_95[freedom] * Math.sqrt(variance / spread) };
}
