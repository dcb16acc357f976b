import { assertEquals } from "@std/assert";
import { trialCostOf } from "../../../src/evals/run.ts";
import type { Trial } from "../../../src/evals/trial.ts";
import { runWith } from "../verdict/records.ts";

/** A trial, as in `runWith`, whose agent used 10 tokens. With the judge's, it used `tokens`. */
const trialOf = (result: string, tokens: number, costUsd: number | null): Trial => ({
  ...runWith("r", result).tasks[0].trials[0],
  spent: { calls: 1, inputTokens: tokens / 2, outputTokens: tokens / 2, costUsd },
});

Deno.test("the cost of a trial is the mean over those that were judged", () => {
  const judged = [trialOf("1", 20, 0.1), trialOf("0", 40, 0.3)];
  const cost = (tokens: number, costUsd: number | null) => ({ agentTokens: 10, tokens, costUsd });
  const table: [string, Trial[], ReturnType<typeof trialCostOf>][] = [
    ["passed and failed", judged, cost(30, 0.2)],
    ["a costly error", [...judged, { ...trialOf("?", 900, 9), tokens: 900 }], cost(30, 0.2)],
    ["an error with no price", [...judged, trialOf("?", 0, null)], cost(30, 0.2)],
    ["a trial with no price", [...judged, trialOf("1", 30, null)], cost(30, null)],
    ["a free model", [trialOf("1", 20, 0)], cost(20, 0)],
    ["a cost with no tokens", [trialOf("1", 0, 0.5)], cost(0, 0.5)],
    ["nothing reported", [trialOf("1", 0, null)], undefined],
    ["only errors", [trialOf("?", 20, 1)], undefined],
    ["no trials", [], undefined],
  ];
  for (const [name, trials, expected] of table) assertEquals(trialCostOf(trials), expected, name);
});
