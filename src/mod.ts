/**
 * Runs a skill's suite, keeps its history, and detects regression and convergence.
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
import type { EvaluateOptions, Evaluation } from "./engine/evaluate.ts";

export type { AgentFunction, AgentInput, AgentOutput, JudgeFunction } from "./agents/functions.ts";
export type { EvaluateOptions, Evaluation };
export type { EngineEvent } from "./engine/session.ts";
export { computeVariance, detectConvergence, detectRegression } from "./evals/convergence.ts";
export type {
  ConvergenceConfig,
  ConvergenceResult,
  RegressionResult,
} from "./evals/convergence.ts";
export type { EvalRunRecord } from "./evals/record.ts";
export { RunHistory } from "./evals/runHistory.ts";
export type { Spent } from "./evals/spent.ts";
export type { Transcript, Trial } from "./evals/trial.ts";
export { InputError } from "./support/errors.ts";

/**
 * Runs a skill's suite, records the run, and compares it with the best, as
 * `skilltrack eval` does. It prints nothing and reads no config. It throws an
 * {@linkcode InputError} for a bad skill, suite or option, before any call.
 *
 * ```ts
 * import { evaluate } from "./mod.ts";
 *
 * const { passRate } = await evaluate({
 *   skill: "examples/commit-message",
 *   agent: ({ input }) => `fix: ${input.toLowerCase()}`,
 *   record: false,
 * });
 * console.log(passRate);
 * ```
 */
export async function evaluate(options: EvaluateOptions): Promise<Evaluation> {
  // A program that only reads the history does not load the engine.
  return (await import("./engine/evaluate.ts")).evaluateSkill(options);
}
