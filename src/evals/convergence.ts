import { exceeds, mean, round } from "../support/numbers.ts";
import { bestRun, type EvalRunRecord, isComplete, lastComplete } from "./record.ts";

export interface ConvergenceConfig {
  /** The runs to look back over. */
  windowSize: number;
  /** Pass rates with a variance below this have converged. */
  threshold: number;
  /** The fewest runs that can be called converged. */
  minRuns: number;
}

export interface ConvergenceResult {
  converged: boolean;
  /** The runs in the window. */
  runsObserved: number;
  variance: number;
  meanPassRate: number;
  config: ConvergenceConfig;
}

export interface RegressionResult {
  isRegression: boolean;
  currentPassRate: number;
  bestPassRate: number;
  /** The best rate minus the current one. */
  delta: number;
  threshold: number;
}

export const DEFAULT_CONVERGENCE: Readonly<ConvergenceConfig> = {
  windowSize: 5,
  threshold: 0.02,
  minRuns: 3,
};
export const DEFAULT_REGRESSION_THRESHOLD = 0.1;

/**
 * The population variance; 0 for no values.
 *
 * ```ts
 * import { computeVariance } from "./convergence.ts";
 *
 * console.assert(computeVariance([0, 1]) === 0.25);
 * ```
 */
export function computeVariance(values: number[]): number {
  // Measured from the first value, so that equal values give exactly 0.
  const offsets = values.map((value) => value - values[0]);
  const centre = mean(offsets);
  return mean(offsets.map((offset) => (offset - centre) ** 2));
}

/** Whether the pass rates of the last complete runs have stopped moving. */
export function detectConvergence(
  history: EvalRunRecord[],
  config: ConvergenceConfig = { ...DEFAULT_CONVERGENCE },
): ConvergenceResult {
  const rates = lastComplete(history, config.windowSize)
    .map((run) => run.passRate);
  const variance = computeVariance(rates);
  return {
    converged: rates.length >= Math.max(1, config.minRuns) && exceeds(config.threshold, variance),
    runsObserved: rates.length,
    variance,
    meanPassRate: mean(rates),
    config,
  };
}

/**
 * Whether the latest run is more than `threshold` below the best complete one.
 * A latest run that is not complete is no regression.
 */
export function detectRegression(
  history: EvalRunRecord[],
  threshold: number = DEFAULT_REGRESSION_THRESHOLD,
): RegressionResult {
  const latest = history.at(-1);
  const bestPassRate = bestRun(history)?.passRate ?? 0;
  const drop = latest && isComplete(latest) ? bestPassRate - latest.passRate : 0;
  return {
    isRegression: exceeds(drop, threshold),
    currentPassRate: latest?.passRate ?? 0,
    bestPassRate,
    // Rounding removes floating-point error, so that 0.8 - 0.7 is reported as 0.1.
    delta: round(drop, 14),
    threshold,
  };
}
