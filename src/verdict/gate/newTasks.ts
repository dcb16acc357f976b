import {
  bestRun,
  type EvalRunRecord,
  isSameVersion,
  sameSeries,
  type TaskOutcome,
} from "../../evals/record.ts";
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
  const { run, candidates, accepted, threshold, confirm } = inquiry.input;
  const passed = candidates.filter((earlier) =>
    earlier.tasks !== undefined && (earlier.verdict !== "regression" || earlier === accepted)
  );
  // An early run of a smaller suite may have the best rate, and yet be the weaker version.
  const reference = bestRun(
    passed.filter(({ taskCount }) => taskCount === passed.at(-1)!.taskCount),
  );
  if (!reference) return {};
  const known = byFingerprint(reference);
  const { failing, unseen } = unexplained(run, reference, passed);

  const dropsWith = (
    tried: TaskOutcome[],
    before: (task: TaskOutcome) => TaskOutcome,
  ): Partial<Record<Level, Drop>> => {
    const outcomes = run.tasks!.map((task) =>
      known.get(task.fingerprint) ?? (tried.includes(task) ? before(task) : task)
    );
    const { tasks, checks } = findDrops(run, [{ ...reference, tasks: outcomes }]);
    return {
      tasks: { ...tasks!, reference, outcomes },
      checks: { ...checks!, reference, outcomes },
    };
  };
  const asPassed = (task: TaskOutcome): TaskOutcome => ({
    ...task,
    passes: task.trials,
    checks: task.checks?.map(() => task.trials),
  });
  const mayMatter = (tasks: TaskOutcome[]): boolean =>
    tasks.length > 0 && (confirm === "always" ||
      Object.values(dropsWith(tasks, asPassed)).some(({ size }) => exceeds(size, threshold)));
  if (!mayMatter(failing)) return {};

  const old = await inquiry.oldVersion(reference);
  const isComparable = old === "same-version" || typeof old !== "string";
  const shared = run.tasks!.filter(({ fingerprint }) => known.has(fingerprint)).length;
  if (shared < run.taskCount / 2 && !(isComparable && sameSeries(reference, run))) {
    return mayMatter(unseen) ? { tasks: wholeDrop(run, reference) } : {};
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
  return dropsWith(failing, before);
}

/**
 * The failing tasks that may have passed on the reference's version, for all that
 * the `passed` runs say, and those of them that are in none of these runs. To have
 * failed ever since it came in does not make a task hard: it may have come in broken.
 */
function unexplained(
  run: EvalRunRecord,
  reference: EvalRunRecord,
  passed: EvalRunRecord[],
): Record<"failing" | "unseen", TaskOutcome[]> {
  const failing = byFingerprint({ tasks: run.tasks!.filter((task) => rateOf(task) < 1) });
  for (const { fingerprint } of reference.tasks!) failing.delete(fingerprint);
  const seen = new Set<string>();
  for (let i = passed.length - 1; i >= 0 && failing.size > 0; i--) {
    for (const { fingerprint, passes } of passed[i].tasks!) {
      seen.add(fingerprint);
      if (passes > 0 || isSameVersion(passed[i], reference)) failing.delete(fingerprint);
    }
  }
  const tasks = [...failing.values()];
  return { failing: tasks, unseen: tasks.filter(({ fingerprint }) => !seen.has(fingerprint)) };
}
