import { errorOf, outcomeOf, spentOn, type TaskRun } from "../../evals/run.ts";
import { isJudged } from "../../evals/trial.ts";
import type { Against } from "../../verdict/compare.ts";
import { duration, rateCell } from "../text/format.ts";

/** The rows that set a run beside its `--against` side: tasks, then totals. */
export function sideBySide(tasks: TaskRun[], against: Against): string[][] {
  const cell = (task: TaskRun): string => {
    const { passes, trials } = outcomeOf(task);
    return errorOf(task)
      ? "error"
      : trials > 1
      ? `${passes} of ${trials}`
      : passes > 0
      ? "pass"
      : "fail";
  };
  const total = (
    name: string,
    measure: (tasks: TaskRun[]) => string,
  ): string[] => [name, measure(tasks), measure(against.tasks)];
  return [
    ...tasks.map((task, i) => [task.id, cell(task), cell(against.tasks[i])]),
    total("Pass rate", rateCell),
    total("Tokens", (tasks) => `${spentOn(tasks, "tokens") || "n/a"}`),
    total("Time", (tasks) => duration(spentOn(tasks, "durationMs"))),
  ];
}

export interface IdleCheck {
  task: string;
  check: string;
  trials: number;
}

/** What can be said of such checks. One pass may be luck. */
export function idleHeading(idle: IdleCheck[]): string {
  return idle.every(({ trials }) => trials > 1)
    ? "These checks pass without the skill, so they test nothing about it"
    : "These checks passed once without the skill; --repeat 3 shows if they always do";
}

/** The checks that pass every time with no skill. */
export function idleChecks({ skillHash, tasks }: Against): IdleCheck[] {
  if (skillHash !== undefined) return [];
  return tasks.flatMap((task) => {
    const { checks = [], trials } = outcomeOf(task);
    const labels = task.trials.find(isJudged)?.checks ?? [];
    return checks.flatMap((passes, i) =>
      passes === trials ? [{ task: task.id, check: labels[i].label, trials }] : []
    );
  });
}
