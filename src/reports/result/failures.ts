// What went wrong: the tasks of a run that did not pass, and the results of a command, worst first.

import { errorOf, failureOf, outcomeOf, type TaskRun } from "../../evals/run.ts";
import type { JudgedTrial } from "../../evals/trial.ts";
import type { Result, SkippedSkill } from "../../engine/result.ts";
import type { Verdict } from "../../evals/record.ts";
import { EXIT } from "../../support/errors.ts";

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

/**
 * One row of a report on several skills: a result, or a skill that could not run. Its name is
 * unique.
 */
export type ReportEntry =
  | { name: string; result: Result }
  | { name: string; result?: undefined; error: string };

/**
 * An entry's place in a report, lowest first. Regressions come before skills that could not run, so
 * that many broken suites cannot push a regression out of sight.
 */
function rankOf({ result }: ReportEntry): number {
  if (!result) return 1;
  if (result.exitCode !== EXIT.pass) return result.exitCode === EXIT.regression ? 0 : 2;
  const compared: Verdict[] = ["pass", "noise"];
  return compared.includes(result.gate.verdict) && !result.baseline.updated ? 4 : 3;
}

/** Whether the entry makes the command exit with a code other than 0. */
export const isFailing = ({ result }: ReportEntry): boolean => result?.exitCode !== 0;

/** Every entry of a command's report, sorted by verdict and then by the size of the drop. */
export function worstFirst(results: Result[], skipped: SkippedSkill[]): ReportEntry[] {
  const hasModels = new Set(results.map(({ model }) => model)).size > 1;
  const entries: ReportEntry[] = [
    ...results.map((result) => ({
      name: result.record.member + (hasModels && result.model ? ` (${result.model})` : ""),
      result,
    })),
    ...skipped.map(({ member, error }) => ({ name: member, error })),
  ];
  const drop = ({ result }: ReportEntry): number => result?.gate.drop?.size ?? 0;
  return entries.sort((a, b) => rankOf(a) - rankOf(b) || drop(b) - drop(a));
}
