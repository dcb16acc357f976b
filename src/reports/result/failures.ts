import { errorOf, failureOf, outcomeOf, type TaskRun } from "../../evals/run.ts";
import type { JudgedTrial } from "../../evals/trial.ts";

/** A task that did not pass, and why. */
export interface Failure {
  task: TaskRun;
  isError: boolean;
  /** The id, with the trials passed if there were several. */
  title: string;
  reasons: string[];
  answer?: string;
}

export function failureIn(task: TaskRun): Failure | undefined {
  const error = errorOf(task);
  if (error !== undefined) return { task, isError: true, title: task.id, reasons: [error] };
  const trial = failureOf(task);
  if (!trial) return undefined;
  const { passes, trials } = outcomeOf(task);
  const title = trials > 1 ? `${task.id} (passed ${passes} of ${trials})` : task.id;
  const reasons = [...reasonsFor(trial), ...trial.denied?.map((call) => `denied: ${call}`) ?? []];
  return { task, isError: false, title, reasons, answer: trial.answer };
}

export function failuresIn(tasks: TaskRun[]): Failure[] {
  return tasks.flatMap((task) => failureIn(task) ?? []);
}

function reasonsFor({ checks, scores, reasons }: JudgedTrial): string[] {
  const because = (reason?: string): string => reason ? ` (${reason})` : "";
  const failed = checks.length > 0
    ? checks.filter(({ passed }) => !passed).map(({ label, reason }) =>
      `failed: ${label}${because(reason)}`
    )
    : Object.entries(scores).map(([metric, score]) =>
      `${metric} ${score.toFixed(2)}${because(reasons[metric])}`
    );
  return failed.length > 0 ? failed : ["failed"];
}
