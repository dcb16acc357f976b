import type { Result } from "../../engine/result.ts";
import { isJudged } from "../../evals/trial.ts";
import { EXIT } from "../../support/errors.ts";
import { excerpt, listed } from "../../support/text.ts";
import type { Finding } from "../../verdict/gate/findings.ts";
import { points, taskList } from "../text/format.ts";
import type { Tone } from "../text/layout.ts";
import { causeOf, cutOffTasks, evidenceOf } from "./evidence.ts";
import { headline } from "./headline.ts";
import { nextStep } from "./nextStep.ts";

/** A verdict in plain words, for every format to set in its own way. */
export interface Explanation {
  title: string;
  summary: string;
  tone: Tone;
  details: [label: string, text: string][];
}

export function explain(result: Result): Explanation {
  const { gate, exitCode } = result;
  const overran = cutOffTasks(result);
  const details: [string, string | false | undefined][] = [
    ["Broken", named(result, gate.broken)],
    ["Worse", named(result, gate.worse)],
    ["Flaky", taskList(gate.flaky.map(({ id }) => id))],
    ["Fixed", named(result, gate.fixed)],
    ["Better", named(result, gate.better)],
    ["Not compared", exitCode === EXIT.regression && taskList(gate.uncompared.map(({ id }) => id))],
    ["Cut off", overran && `${overran}, at the time or token limit`],
    ["Untested", result.untested],
    ["Evidence", evidenceOf(result)],
    [
      "Margin",
      gate.margin !== undefined &&
      `This suite is noisy, so a drop of up to ${points(gate.margin)} could have been missed.`,
    ],
    ["Cause", gate.verdict === "regression" && causeOf(result)],
    ...problemsOf(result).map((problem): [string, string] => ["Problem", problem]),
    ["Next", nextStep(result)],
  ];
  const [title, summary] = headline(result);
  return {
    title,
    summary,
    tone: exitCode === EXIT.regression ? "bad" : exitCode === EXIT.pass ? "good" : "warn",
    details: details.filter((detail): detail is [string, string] => Boolean(detail[1])),
  };
}

/** A stopped run is the cause of its trials' errors, and is told in their place. */
function problemsOf({ problems, gate: { errors = {} } }: Result): string[] {
  if (problems.length > 0) return problems;
  return Object.entries(errors).filter(([, error]) => error).map(([version, error]) =>
    `An extra trial on the ${version} version ended in an error: ${excerpt(error, 400)}`
  );
}

/** Tasks by id, each with the checks of it that changed. */
function named({ run }: Result, tasks: Finding[]): string {
  const trials = new Map(run.tasks.map((task) => [task.fingerprint, task.trials.find(isJudged)]));
  return taskList(tasks.map(({ id, fingerprint, checks: changed }) => {
    const checks = trials.get(fingerprint)?.checks ?? [];
    const labels = changed.flatMap((check) => checks[check] ?? [])
      .map(({ label }) => excerpt(label, 50));
    return checks.length > 1 && labels.length > 0 ? `${id} (${listed(labels, 2)})` : id;
  }));
}
