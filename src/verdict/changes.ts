import { byFingerprint, isBetter, isWorse, type SharedUnit, unitsOf } from "./gate/units.ts";
import {
  type EvalRunRecord,
  isSameVersion,
  keyOf,
  sameSeries,
  versionIdOf,
} from "../evals/record.ts";
import { type Tally, UNTRIED } from "./rates.ts";

/** In standard errors. 3 of 3 against 0 of 3 is just over it. */
const BEYOND_LUCK = 2.33;

/** How the tasks of one run differ from another's, by their ids. */
export interface Changes {
  /** Every task that did worse, and below, better. It may have been luck. */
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
  const wasJudged = (unit: SharedUnit): boolean => before.get(unit.fingerprint)!.trials > 0;
  const ids = (
    units: SharedUnit[],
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

/** The tasks whose flip the edit explains, on all the trials of the two versions in `runs`. */
export function provenFlips(
  from: EvalRunRecord,
  to: EvalRunRecord,
  runs: EvalRunRecord[],
): string[] {
  if (!from.skillHash || !to.skillHash || isSameVersion(from, to) || !sameSeries(from, to)) {
    return [];
  }
  const [old, current] = [talliesOn(from, runs), talliesOn(to, runs)];
  return unitsOf(from, to, "tasks").filter((task) => {
    const [before, now] = [old, current].map((tallies) => tallies.get(task.fingerprint)!);
    if (before.trials < 2 || now.trials < 2) return false;
    const gain = now.passes / now.trials - before.passes / before.trials;
    const isConfirmed = to.confirmed?.by === "edit" &&
      to.confirmed.tasks.includes(task.fingerprint);
    if (isConfirmed && gain === -1) return true;
    const rate = (before.passes + now.passes) / (before.trials + now.trials);
    const error = Math.sqrt(rate * (1 - rate) * (1 / before.trials + 1 / now.trials));
    return Math.sign(task.now - task.before) * gain > BEYOND_LUCK * error;
  }).map(({ id }) => id);
}

/** Each task's results on the version that a run had, extra trials included. */
function talliesOn(version: EvalRunRecord, runs: EvalRunRecord[]): Map<string, Tally> {
  const tallies = new Map<string, Tally>();
  const add = (tasks: EvalRunRecord["tasks"] = []): void => {
    for (const task of tasks) {
      const { passes, trials } = tallies.get(task.fingerprint) ?? UNTRIED;
      tallies.set(task.fingerprint, { passes: passes + task.passes, trials: trials + task.trials });
    }
  };
  const counted = new Set([keyOf(version)]);
  add(version.tasks);
  for (const run of runs) {
    if (!sameSeries(run, version)) continue;
    // A run that was finished later has two lines, with the same trials.
    if (isSameVersion(run, version) && !counted.has(keyOf(run))) {
      counted.add(keyOf(run));
      add(run.tasks);
    }
    add(run.reruns?.find((extra) => extra.version === versionIdOf(version))?.tasks);
  }
  return tallies;
}
