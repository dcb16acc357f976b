// Runs that lack some tasks: when that could hide a drop, and when such a run can be accepted.

import { type EvalRunRecord, isComplete, isUnfinished, type TaskOutcome } from "../evals/record.ts";
import type { Run } from "../evals/run.ts";
import { exceeds } from "../support/numbers.ts";
import { referenceSeries, type Timeline } from "./series.ts";

/** Tasks that passed before, and that are missing from results imported from another harness. */
export interface MissingTasks {
  tasks: TaskOutcome[];
  /**
   * Whether so many are missing that they could hide a drop over the threshold. They then count as
   * not judged.
   */
  areTooMany: boolean;
}

/** Whether a run came from another harness. Only skilltrack's own runs have a hash of the skill. */
export const isImported = (run: EvalRunRecord): boolean => run.skillHash === undefined;

/**
 * Finds the tasks that imported results lack. A harness silently leaves out the tests of a file
 * that failed to load, and we have no suite that says what should have run. So the results are
 * compared with every run since the last `accept`. With only the last run, tasks could disappear a
 * few at a time.
 */
export function missingTasksIn(run: Run, timeline: Timeline, threshold: number): MissingTasks {
  const present = new Set(run.tasks.map(({ fingerprint }) => fingerprint));
  const isAbsent = ({ fingerprint }: TaskOutcome): boolean => !present.has(fingerprint);
  const recorded = timeline.runs.findLast(({ runId }) => runId === run.runId);
  if (recorded) {
    const tasks = recorded.tasks?.filter(isAbsent) ?? [];
    return { tasks, areTooMany: tasks.length > 0 };
  }

  const known = new Set<string>();
  const passed = new Map<string, TaskOutcome>();
  for (const { tasks = [] } of referenceSeries(timeline, run).activeRuns.filter(isImported)) {
    for (const task of tasks) {
      if (!isAbsent(task)) known.add(task.fingerprint);
      else if (task.passes > 0) passed.set(task.fingerprint, task);
    }
  }
  const share = passed.size / (passed.size + known.size || 1);
  return { tasks: [...passed.values()], areTooMany: exceeds(share, threshold) };
}

/**
 * Whether a run can be accepted: it is complete, or lacks only tasks that have since been removed.
 * `taskIds` returns the suite's current tasks, or nothing if the suite cannot be read.
 */
export function canBeAccepted(run: EvalRunRecord, taskIds: () => string[] | undefined): boolean {
  if (isComplete(run)) return true;
  if (run.passRate < 0 || !run.tasks || isUnfinished(run.verdict)) return false;
  if (run.goneCount) return run.goneCount === run.errorCount;
  const judged = new Set(run.tasks.filter(({ trials }) => trials > 0).map(({ id }) => id));
  // More errors than unjudged tasks means that some task had an error in only some of its trials.
  // Such a task also makes the run incomplete.
  if ((run.errorCount ?? 0) > run.tasks.length - judged.size) return false;
  return taskIds()?.every((id) => judged.has(id)) ?? false;
}

/**
 * A complete record for a run that can be accepted: the run itself, or a copy without its unjudged
 * tasks.
 */
export function withoutUnjudgedTasks(run: EvalRunRecord, now: string): EvalRunRecord {
  if (isComplete(run)) return run;
  const { incomplete: _i, narrowed: _n, errorCount: _e, verdict: _v, reruns: _r, ...rest } = run;
  const tasks = run.tasks!.filter(({ trials }) => trials > 0);
  // The copy needs a later time than the run. With the same id and time, it would be dropped as a
  // duplicate left by a git merge.
  const time = Math.max(Date.parse(now), Date.parse(run.timestamp) + 1);
  return {
    ...rest,
    goneCount: undefined,
    timestamp: new Date(time).toISOString(),
    tasks,
    taskCount: tasks.length,
  };
}
