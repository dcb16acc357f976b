import * as v from "valibot";
import { round } from "../support/numbers.ts";

const Amount = v.pipe(v.number(), v.finite(), v.minValue(0));

export const SpentSchema = v.object({
  calls: Amount,
  inputTokens: Amount,
  outputTokens: Amount,
  /** Null if the cost of any part is unknown. */
  costUsd: v.nullable(Amount),
});

/** The cost of some work. It counts every call to the agent and the judge, even a failed one. */
export type Spent = v.InferOutput<typeof SpentSchema>;

export const NOTHING_SPENT: Readonly<Spent> = {
  calls: 0,
  inputTokens: 0,
  outputTokens: 0,
  costUsd: 0,
};

/** For results that do not state their cost, such as imported ones. */
export const UNKNOWN_SPENT: Readonly<Spent> = { ...NOTHING_SPENT, costUsd: null };

export function totalSpent(parts: readonly Spent[]): Spent {
  return parts.reduce((a, b) => ({
    calls: a.calls + b.calls,
    inputTokens: a.inputTokens + b.inputTokens,
    outputTokens: a.outputTokens + b.outputTokens,
    // Without rounding, ten times $0.10 would add up to just under a limit of $1.
    costUsd: a.costUsd === null || b.costUsd === null ? null : round(a.costUsd + b.costUsd, 12),
  }), NOTHING_SPENT);
}

export function tokensIn({ inputTokens, outputTokens }: Omit<Spent, "calls" | "costUsd">): number {
  return inputTokens + outputTokens;
}
