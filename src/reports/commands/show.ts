import type { EvalRunRecord } from "../../evals/record.ts";
import type { TaskRun } from "../../evals/run.ts";
import type { Transcript, Trial } from "../../evals/trial.ts";
import { cut } from "../../support/text.ts";
import { stdout } from "../screen.ts";
import { duration, localTime, percent, versionOf } from "../text/format.ts";
import { inertJson } from "../text/inert.ts";
import {
  clipped,
  hanging,
  labelled,
  type Line,
  type Span,
  type Tone,
  toned,
} from "../text/layout.ts";

export interface ShownRun {
  iteration: number | null;
  record: EvalRunRecord;
  tasks: TaskRun[];
}

type Fetch = (trial: Trial) => Trial;

const GUTTER = toned("faint", "  │ ");

const mark = (passed: boolean, indent = ""): Span =>
  passed ? toned("good", `${indent}✓ `) : toned("bad", `${indent}✗ `);

/**
 * Prints a run in full: each task's input, transcript, answer, checks and the judge's reasons.
 * `whole` fetches a trial's texts, so that only one transcript is in memory at a time.
 */
export function printRun({ record, iteration, tasks }: ShownRun, whole: Fetch): void {
  const { columns } = stdout;
  const facts: [string, string | undefined][] = [
    [
      "Iteration",
      `${iteration ?? "an unrecorded run"} of ${record.member} on ${record.suiteName}, ` +
      `version ${versionOf(record)}`,
    ],
    ["Run", [record.runId, localTime(record.timestamp)].filter(Boolean).join(", ")],
    ["Agent", record.agent],
    ["Judge", record.judge],
    ["Pass rate", [percent(record.passRate), record.verdict].filter(Boolean).join(", ")],
  ];
  stdout.print(labelled(facts, columns));
  for (const task of tasks) {
    task.trials.forEach((trial, i) => {
      const number = task.trials.length > 1 ? `, trial ${i + 1}` : "";
      stdout.print(["", ...trialLines(task, whole(trial), number, columns)]);
    });
  }
}

/**
 * Prints a run as one JSON document. The trials are first replaced by a placeholder, and then
 * fetched and printed one at a time, so that only one transcript is in memory.
 */
export function printRunJson(run: ShownRun, whole: Fetch): void {
  const gap = crypto.randomUUID();
  const tasks = run.tasks.map((task) => ({ ...task, trials: task.trials.map(() => gap) }));
  const around = inertJson({ ...run, tasks }).split(`"${gap}"`);
  run.tasks.flatMap(({ trials }) => trials).forEach((trial, i) => {
    const indent = around[i].slice(around[i].lastIndexOf("\n"));
    stdout.write(around[i] + inertJson(whole(trial)).replaceAll("\n", indent));
  });
  stdout.write(`${around.at(-1)}\n`);
}

/** The pass counts of a run's tasks, for when only its history line is left. */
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
  const quote = (title: string, text?: string): Line[] => quoteLines(title, text, columns);
  const { transcript, answer, workspace } = trial;
  const because = (reason?: string): Line[] =>
    reason ? hanging("    ", toned("faint", reason), columns) : [];
  const title = toned("strong", `${task.id}${number} (${duration(trial.durationMs)})`);
  const texts = [
    ...quote("Input", task.input),
    ...quote("Expected", task.reference),
    ...transcript ? stepLines(transcript, answer, columns) : [],
    ...quote("Answer", answer),
    ...quote("Stderr", transcript?.stderr),
    ...quote(
      "Files",
      transcript?.files.map(({ change, path, text, note }) =>
        `${change.padEnd(8)}${path}${note && text === undefined ? ` (${note})` : ""}`
      ).join("\n"),
    ),
    ...quote("Workspace", workspace),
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

/**
 * Quotes a text with a vertical line in the margin, so that a model's words cannot be mistaken for
 * ours.
 */
function quoteLines(
  title: string,
  text: string | undefined,
  columns: number,
  tone: Tone = "faint",
): Line[] {
  return !text ? [] : [
    clipped(toned(tone, `  ${title}`), columns),
    ...text.trimEnd().split(/\r?\n/).flatMap((line) => hanging(GUTTER, line, columns, GUTTER)),
  ];
}

const RESULT_CHARS = 600;

function stepLines({ steps }: Transcript, answer: string | undefined, columns: number): Line[] {
  return steps.flatMap((step, i) => {
    if (step.type === "message") {
      const isAnswer = i === steps.length - 1 && !step.isPrompt && answer !== undefined;
      return isAnswer ? [] : quoteLines(step.isPrompt ? "Follow-up" : "Said", step.text, columns);
    }
    const { tool, target, input, output, status } = step;
    const title = { ok: "Called", error: "Failed", denied: "Denied" }[status];
    return [
      ...quoteLines(
        `${title} ${tool}`,
        target ?? input,
        columns,
        status === "ok" ? "faint" : "warn",
      ),
      ...quoteLines("Result", output && cut(output, RESULT_CHARS), columns),
    ];
  });
}
