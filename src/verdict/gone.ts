import type { EvalRunRecord, TaskOutcome } from "../evals/record.ts";
import type { Run } from "../evals/run.ts";
import { exceeds } from "../support/numbers.ts";
import { barFor } from "./series.ts";
import type { Timeline } from "./timeline.ts";

/** Tasks that passed before, and that another harness's results now lack. */
export interface Gone {
  tasks: TaskOutcome[];
  /** Whether they could hide a drop over the threshold, and so count as unjudged. */
  areTooMany: boolean;
}

/** Whether a run came from another harness. skilltrack's own name the version that they ran. */
export const isImported = (run: EvalRunRecord): boolean => run.skillHash === undefined;

/**
 * A harness leaves out the tests of a file that did not load, and no suite is at hand to say what
 * should have run. Every run since the last `accept` counts, or tasks could go a few at a time.
 */
export function goneFrom(run: Run, timeline: Timeline, threshold: number): Gone {
  const present = new Set(run.tasks.map(({ fingerprint }) => fingerprint));
  const isAbsent = ({ fingerprint }: TaskOutcome): boolean => !present.has(fingerprint);
  const recorded = timeline.runs.findLast(({ runId }) => runId === run.runId);
  if (recorded) {
    const tasks = recorded.tasks?.filter(isAbsent) ?? [];
    return { tasks, areTooMany: tasks.length > 0 };
  }

  const known = new Set<string>();
  const passed = new Map<string, TaskOutcome>();
  for (const { tasks = [] } of barFor(timeline, run).standing.filter(isImported)) {
    for (const task of tasks) {
      if (!isAbsent(task)) known.add(task.fingerprint);
      else if (task.passes > 0) passed.set(task.fingerprint, task);
    }
  }
  const share = passed.size / (passed.size + known.size || 1);
  return { tasks: [...passed.values()], areTooMany: exceeds(share, threshold) };
}
