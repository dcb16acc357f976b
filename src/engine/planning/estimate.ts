import { completeFromLast } from "../../evals/record.ts";
import { round } from "../../support/numbers.ts";
import { timelineOf } from "../../verdict/timeline.ts";
import type { Plan } from "./plan.ts";

export interface Estimate {
  tokens: number;
  costUsd: number | null;
}

/** What so many trials will take, going by the last complete run of this agent and judge. */
export function estimateFor(
  { history, suite, agent, judge }: Plan,
  trials: number,
): Estimate | undefined {
  for (const run of completeFromLast(timelineOf(history, suite.name).runs)) {
    if (!run.perTrial || run.agent !== agent?.label || run.judge !== judge?.label) continue;
    const { tokens, costUsd } = run.perTrial;
    return {
      tokens: Math.round(tokens * trials),
      costUsd: costUsd === null ? null : round(costUsd * trials, 9),
    };
  }
}
