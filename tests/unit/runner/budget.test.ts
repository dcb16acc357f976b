import { assertEquals, assertRejects } from "@std/assert";
import { CallError, LimitError } from "../../../src/agents/model.ts";
import { NO_USAGE } from "../../../src/evals/trial.ts";
import { Account, Budget, type BudgetOptions, stopwatch } from "../../../src/runner/budget.ts";
import { Secrets } from "../../../src/support/secrets.ts";

const budgetWith = (limits: Partial<BudgetOptions>) =>
  new Budget({
    timeout: 60,
    interrupt: new AbortController().signal,
    secrets: new Secrets(),
    ...limits,
  });
const nothing = () => Promise.resolve();

Deno.test("a budget makes exactly --max-calls calls, and free ones do not count", async () => {
  const budget = budgetWith({ maxCalls: 1 });
  await budget.call(nothing, true);
  await budget.unmetered.call(nothing);
  await budget.call(nothing);
  await assertRejects(() => budget.call(nothing), CallError, "--max-calls");
  assertEquals(budget.spent.calls, 1);
});

for (const [costUsd, error] of [[1, "was reached"], [undefined, "cannot be kept"]] as const) {
  Deno.test(`a budget of $1 starts no call after a cost of ${costUsd}`, async () => {
    const budget = budgetWith({ maxCost: 1 });
    await budget.call(nothing);
    budget.spend({ ...NO_USAGE, inputTokens: 1, costUsd });
    await assertRejects(() => budget.call(nothing), CallError, error);
  });
}

Deno.test("a task's own timeout replaces the run's, for paid and free calls alike", async () => {
  const waitForAbort = (signal: AbortSignal) =>
    new Promise((_, reject) => signal.addEventListener("abort", reject));
  const budget = budgetWith({ timeout: 0.02 });
  const table = [
    [budget.meterFor(undefined, 0.01), "0.01 s"],
    [budget.meterFor(undefined, 0.03), "0.03 s"],
    [stopwatch(budget.meterFor(undefined, 0.01)), "0.01 s"],
    [budget.meterFor(), "0.02 s"],
    [budget.unmetered, "0.02 s"],
  ] as const;
  for (const [meter, limit] of table) {
    for (const isFree of [false, true]) {
      await assertRejects(() => meter.call(waitForAbort, isFree), LimitError, limit);
    }
  }
});

Deno.test("calls that reported no usage have an unknown cost, not none", async () => {
  const account = new Account();
  await budgetWith({}).meterFor(account).call(nothing);
  assertEquals([account.spent.calls, account.spent.costUsd], [1, null]);
});
