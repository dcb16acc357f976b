import { bestRun, type EvalRunRecord, sameSeries, type TaskOutcome } from "../../evals/record.ts";
import { exceeds } from "../../support/numbers.ts";
import { type Drop, findDrops, wholeDrop } from "./drop.ts";
import type { Inquiry } from "./inquiry.ts";
import { byFingerprint, type Level, rateOf } from "./units.ts";

/**
 * The drops that show only on new or reworded tasks. The history says nothing of
 * those, so the best run's version is tried on each one that fails. A task that it
 * fails too is only hard.
 */
export async function dropsOnNewTasks(inquiry: Inquiry): Promise<Partial<Record<Level, Drop>>> {
  const { run, candidates, threshold, confirm } = inquiry.input;
  const passed = (earlier: EvalRunRecord): boolean =>
    earlier.tasks !== undefined &&
    (earlier.verdict !== "regression" || earlier === inquiry.input.accepted);
  const unknown = byFingerprint(run);
  for (let i = candidates.length - 1; i >= 0 && unknown.size > 0; i--) {
    if (passed(candidates[i])) {
      for (const task of candidates[i].tasks!) unknown.delete(task.fingerprint);
    }
  }
  const failing = [...unknown.values()].filter((task) => rateOf(task) < 1);
  const last = failing.length > 0 ? candidates.findLast(passed) : undefined;
  if (!last) return {};
  // An early run of a smaller suite may have the best rate, and yet be the weaker version.
  const reference = bestRun(candidates.filter((c) => passed(c) && c.taskCount === last.taskCount))!;
  const known = byFingerprint(reference);

  const dropsWith = (before: (task: TaskOutcome) => TaskOutcome): Partial<Record<Level, Drop>> => {
    const outcomes = run.tasks!.map((task) =>
      known.get(task.fingerprint) ?? (failing.includes(task) ? before(task) : task)
    );
    const { tasks, checks } = findDrops(run, [{ ...reference, tasks: outcomes }]);
    return {
      tasks: { ...tasks!, reference, outcomes },
      checks: { ...checks!, reference, outcomes },
    };
  };
  const worst = dropsWith((task) => ({
    ...task,
    passes: task.trials,
    checks: task.checks?.map(() => task.trials),
  }));
  const mayAlarm = Object.values(worst).some(({ size }) => exceeds(size, threshold));
  if (!mayAlarm && confirm !== "always") return {};

  const old = await inquiry.oldVersion(reference);
  const isComparable = old === "same-version" || typeof old !== "string";
  const shared = run.tasks!.filter(({ fingerprint }) => known.has(fingerprint)).length;
  if (shared < run.taskCount / 2 && !(isComparable && sameSeries(reference, run))) {
    return { tasks: wholeDrop(run, reference) };
  }
  if (typeof old === "string") return {};

  const stored = byFingerprint({
    tasks: candidates.flatMap(({ reruns = [] }) =>
      reruns.filter(({ version }) => version === old.version)
    )
      .flatMap(({ tasks }) => tasks),
  });
  const before = ({ fingerprint }: TaskOutcome): TaskOutcome =>
    stored.get(fingerprint) ?? inquiry.evidence.outcome(old.version, fingerprint);
  for (let untried; (untried = failing.filter((task) => before(task).trials === 0)).length > 0;) {
    await inquiry.evidence.gather(untried.map(({ fingerprint }) => [old, fingerprint]));
  }
  return dropsWith(before);
}
