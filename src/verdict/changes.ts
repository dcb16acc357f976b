import { byFingerprint, isBetter, isWorse, type Unit, unitsOf } from "./gate/units.ts";
import type { EvalRunRecord } from "../evals/record.ts";

/** How the tasks of one run differ from another's, by their ids. */
export interface Changes {
  broken: string[];
  fixed: string[];
  /** Tasks whose outcome is the same, but that lost checks or gained them. */
  lostChecks: string[];
  gainedChecks: string[];
  added: string[];
  removed: string[];
}

export function changesBetween(from: EvalRunRecord, to: EvalRunRecord): Changes {
  const [before, after] = [byFingerprint(from), byFingerprint(to)];
  const wasJudged = (unit: Unit): boolean => before.get(unit.fingerprint)!.trials > 0;
  const ids = (
    units: Unit[],
  ): string[] => [...new Set(units.filter(wasJudged).map(({ id }) => id))];
  const tasks = unitsOf(from, to, "tasks");
  const flipped = new Set(ids(tasks.filter((task) => isWorse(task) || isBetter(task))));
  const checks = unitsOf(from, to, "checks").filter(({ id }) => !flipped.has(id));
  const only = (these: typeof before, those: typeof before): string[] =>
    from.tasks && to.tasks && !from.narrowed && !to.narrowed
      ? [...these.values()].filter((task) => !those.has(task.fingerprint)).map(({ id }) => id)
      : [];
  return {
    broken: ids(tasks.filter(isWorse)),
    fixed: ids(tasks.filter(isBetter)),
    lostChecks: ids(checks.filter(isWorse)),
    gainedChecks: ids(checks.filter(isBetter)),
    added: only(after, before),
    removed: only(before, after),
  };
}
