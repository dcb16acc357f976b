/**
 * Run history, and the detectors of regression and convergence.
 *
 * ```ts
 * import { detectConvergence, detectRegression, RunHistory } from "./mod.ts";
 *
 * const runs = new RunHistory("commit-message").loadForSuite("evals");
 * console.log(detectRegression(runs), detectConvergence(runs));
 * ```
 *
 * @module
 */
export { computeVariance, detectConvergence, detectRegression } from "./evals/convergence.ts";
export type {
  ConvergenceConfig,
  ConvergenceResult,
  RegressionResult,
} from "./evals/convergence.ts";
export type { EvalRunRecord } from "./evals/record.ts";
export { RunHistory } from "./evals/runHistory.ts";
