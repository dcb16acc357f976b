import { type Spent, tokensIn } from "../evals/spent.ts";
import { counted, dollars } from "../support/text.ts";

/** Such as "12 calls, 3400 tokens, $0.02". It leaves out what is unknown. */
export function spentText(spent: Spent): string {
  return [
    counted(spent.calls, "call"),
    tokensIn(spent) > 0 && counted(tokensIn(spent), "token"),
    spent.costUsd !== null && dollars(spent.costUsd),
  ].filter(Boolean).join(", ");
}
