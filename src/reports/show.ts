import type { EvalRunRecord } from "../evals/record.ts";
import type { TaskRun, Trial } from "../evals/run.ts";
import { duration, localTime, percent, versionOf } from "./format.ts";
import { hanging, labelled, type Line, paragraphs, type Span, toned } from "./layout.ts";

const GUTTER = toned("faint", "  │ ");

const mark = (passed: boolean, indent = ""): Span =>
  passed ? toned("good", `${indent}✓ `) : toned("bad", `${indent}✗ `);

/** A run in full: each task's input, answers, checks and the judge's reasons. */
export function showLines(
  record: EvalRunRecord,
  iteration: number,
  tasks: TaskRun[],
  columns: number,
): Line[] {
  const facts: [string, string | undefined][] = [
    [
      "Iteration",
      `${iteration} of ${record.member} on ${record.suiteName}, version ${versionOf(record)}`,
    ],
    ["Run", [record.runId, localTime(record.timestamp)].filter(Boolean).join(", ")],
    ["Agent", record.agent],
    ["Judge", record.judge],
    ["Pass rate", [percent(record.passRate), record.verdict].filter(Boolean).join(", ")],
  ];
  const trials = tasks.flatMap((task) =>
    task.trials.map((trial, i) =>
      trialLines(task, trial, task.trials.length > 1 ? `, trial ${i + 1}` : "", columns)
    )
  );
  return paragraphs([
    labelled(facts.filter((fact): fact is [string, string] => Boolean(fact[1])), columns),
    ...trials,
  ]);
}

/** What the history alone knows of a run's tasks. */
export function outcomeLines({ tasks = [] }: EvalRunRecord, columns: number): Line[] {
  return tasks.flatMap(({ id, passes, trials }) =>
    hanging(
      trials === 0 ? toned("warn", "! ") : mark(passes === trials),
      `${id}: passed ${passes} of ${trials}`,
      columns,
    )
  );
}

function trialLines(task: TaskRun, trial: Trial, number: string, columns: number): Line[] {
  // The bar sets a model's text apart from ours, whatever that text says.
  const quote = (title: string, text?: string): Line[] =>
    !text ? [] : [
      toned("faint", `  ${title}`),
      ...text.trimEnd().split(/\r?\n/).flatMap((line) => hanging(GUTTER, line, columns, GUTTER)),
    ];
  const because = (reason?: string): Line[] =>
    reason ? hanging("    ", toned("faint", reason), columns) : [];
  const title = toned("strong", `${task.id}${number} (${duration(trial.durationMs)})`);
  const texts = [
    ...quote("Input", task.input),
    ...quote("Expected", task.reference),
    ...quote("Answer", trial.answer),
  ];

  if (trial.status === "error") {
    return [
      ...hanging(toned("warn", "! "), title, columns),
      ...texts,
      ...hanging(toned("warn", "  not judged: "), trial.error, columns),
    ];
  }
  return [
    ...hanging(mark(trial.passed), title, columns),
    ...texts,
    ...trial.checks.flatMap(({ label, passed, reason }) => [
      ...hanging(mark(passed, "  "), label, columns),
      ...because(reason),
    ]),
    ...Object.entries(trial.reasons).flatMap(([metric, reason]) => [
      `  ${metric} ${trial.scores[metric].toFixed(2)}`,
      ...because(reason),
    ]),
  ];
}
