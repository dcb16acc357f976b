import { type EvalRunRecord, isComplete, isUnfinished } from "../evals/record.ts";

/**
 * Whether a run is complete, or lacks only tasks that have gone since.
 * `taskIds` gives the suite's tasks as they are now, if it can be read.
 */
export function isWhole(run: EvalRunRecord, taskIds: () => string[] | undefined): boolean {
  if (isComplete(run)) return true;
  if (run.passRate < 0 || !run.tasks || isUnfinished(run.verdict)) return false;
  if (run.goneCount) return run.goneCount === run.errorCount;
  const judged = new Set(run.tasks.filter(({ trials }) => trials > 0).map(({ id }) => id));
  // A task that was judged in only some of its trials is a gap too.
  if ((run.errorCount ?? 0) > run.tasks.length - judged.size) return false;
  return taskIds()?.every((id) => judged.has(id)) ?? false;
}

/** A whole run as one that can be a bar: itself, or a new line without its gaps. */
export function madeWhole(run: EvalRunRecord, now: string): EvalRunRecord {
  if (isComplete(run)) return run;
  const { incomplete: _i, narrowed: _n, errorCount: _e, verdict: _v, reruns: _r, ...rest } = run;
  const tasks = run.tasks!.filter(({ trials }) => trials > 0);
  // With its run's id and time, the line would be read as a copy that a merge left.
  const time = Math.max(Date.parse(now), Date.parse(run.timestamp) + 1);
  return {
    ...rest,
    goneCount: undefined,
    timestamp: new Date(time).toISOString(),
    tasks,
    taskCount: tasks.length,
  };
}
