import { type Spent, tokensIn } from "../../evals/spent.ts";
import { counted, dollars } from "../../support/text.ts";
import { labelled, type Line } from "./layout.ts";

/** Such as "12 calls, 3400 tokens, $0.02". It leaves out what is unknown. */
export function spentText(spent: Spent): string {
  return [
    counted(spent.calls, "call"),
    tokensIn(spent) > 0 && counted(tokensIn(spent), "token"),
    spent.costUsd !== null && dollars(spent.costUsd),
  ].filter(Boolean).join(", ");
}

/** A "Spent" row, if any call was made. */
export function spentLines(spent: Spent, columns: number): Line[] {
  return spent.calls > 0 ? labelled([["Spent", spentText(spent)]], columns) : [];
}
