import { type EvalRunRecord, sameModels } from "../record.ts";

/**
 * The tasks that a confirmed regression of this same skill, agent and judge
 * found broken. It stands until a run of them passes the gate and every one of
 * those tasks, as when a model recovers.
 */
export function standingRegression(
  run: EvalRunRecord,
  history: EvalRunRecord[],
): Set<string> | undefined {
  let broken: Set<string> | undefined;
  for (const earlier of history) {
    if (
      !run.skillHash || earlier.skillHash !== run.skillHash ||
      !sameModels(earlier, run)
    ) continue;
    if (earlier.confirmed) broken ??= new Set(earlier.confirmed);
    else if (
      broken && earlier.verdict === "pass" && passesAll(earlier, broken)
    ) broken = undefined;
  }
  return broken;
}

function passesAll(run: EvalRunRecord, fingerprints: Set<string>): boolean {
  return (run.tasks ?? []).every((task) =>
    !fingerprints.has(task.fingerprint) || task.passes === task.trials
  );
}
