import { type EvalRunRecord, sameModels } from "../record.ts";

/**
 * The tasks that a confirmed regression of this same skill, agent and judge
 * found broken. It stands until every one of them has passed again and a whole
 * run has too, as when a model recovers.
 */
export function standingRegression(
  run: EvalRunRecord,
  history: EvalRunRecord[],
): Set<string> | undefined {
  let broken: Set<string> | undefined;
  let recovered = false;
  for (const earlier of history) {
    if (
      !run.skillHash || earlier.skillHash !== run.skillHash ||
      !sameModels(earlier, run)
    ) continue;
    if (!broken) {
      broken = earlier.confirmed && new Set(earlier.confirmed);
      recovered = false;
      continue;
    }
    for (const task of earlier.tasks ?? []) {
      if (task.passes === task.trials) broken.delete(task.fingerprint);
    }
    recovered ||= earlier.verdict === "pass";
    if (recovered && broken.size === 0) broken = undefined;
  }
  return broken;
}
