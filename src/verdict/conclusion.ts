import type { EvalRunRecord } from "../evals/record.ts";
import { EXIT } from "../support/errors.ts";
import type { Decision } from "./decide.ts";

/** Each way that a run can end, and its exit code. */
const EXIT_CODES = {
  "baseline-stored": EXIT.pass,
  "regression": EXIT.regression,
  "below-baseline": EXIT.regression,
  "unjudged": EXIT.noVerdict,
  "cut-short": EXIT.noVerdict,
  "problem": EXIT.noVerdict,
  "first-run": EXIT.pass,
  "narrowed": EXIT.pass,
  "noise": EXIT.pass,
  "pass": EXIT.pass,
};

export type Outcome = keyof typeof EXIT_CODES;

export interface Conclusion {
  outcome: Outcome;
  exitCode: number;
}

interface Facts extends Pick<Decision, "gate" | "baseline"> {
  record: EvalRunRecord;
  /** What went wrong, other than errors in the run's own tasks. */
  problems: string[];
  isBaselineStored: boolean;
}

/** The one place that says how a run ended. Reports only put it into words. */
export function conclusionOf(facts: Facts): Conclusion {
  const outcome = outcomeFrom(facts);
  return { outcome, exitCode: EXIT_CODES[outcome] };
}

function outcomeFrom({ gate, baseline, record, problems, isBaselineStored }: Facts): Outcome {
  if (isBaselineStored) return problems.length > 0 ? "problem" : "baseline-stored";
  // A regression that is proven stands, whatever else went wrong.
  if (gate.verdict === "regression") return "regression";
  if (baseline.comparison?.overall === "flag") return "below-baseline";
  if (record.errorCount || gate.verdict === "incomplete") return "unjudged";
  if (gate.verdict === "inconclusive") return "cut-short";
  return problems.length > 0 ? "problem" : gate.verdict;
}
