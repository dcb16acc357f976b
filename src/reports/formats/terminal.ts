// Results as lines for a terminal: of one run, of several skills, or of several models.

import { chunk } from "@std/collections/chunk";
import type { Change, Result, SkippedSkill } from "../../engine/result.ts";
import { versionIdOf } from "../../evals/record.ts";
import { errorOf, outcomeOf, spentOn, type TaskRun } from "../../evals/run.ts";
import { totalSpent } from "../../evals/spent.ts";
import { sum } from "../../support/numbers.ts";
import { counted, dollars, excerpt, listed, refName } from "../../support/text.ts";
import type { Against } from "../../verdict/compare.ts";
import { legendOf, seriesName } from "../commands/history.ts";
import { blameLines } from "../commands/search.ts";
import { convergenceLines } from "../commands/status.ts";
import { explain } from "../result/explain.ts";
import { factsOf, passesWithoutSkill, sideBySide, withoutSkillHeading } from "../result/facts.ts";
import { failuresIn } from "../result/failures.ts";
import { duration, percent, rateCell, spentLines } from "../text/format.ts";
import {
  clipped,
  hanging,
  labelled,
  type Line,
  paragraphs,
  type Span,
  table,
  toned,
  widthOf,
} from "../text/layout.ts";

const MOST_FAILURES = 20;
const MOST_REASONS = 6;

/** What failed and why, then the figures, and the verdict last. */
export function resultLines(result: Result, withConvergence: boolean, columns: number): Line[] {
  const { run, against } = result;
  const { title, summary, tone, details } = explain(result);
  return paragraphs([
    failureLines(run.tasks, columns),
    keptLines(run.tasks),
    against && !result.isPullRequest ? againstLines(result, against, columns) : [],
    labelled(factsOf(result), columns),
    withConvergence ? convergenceLines(result, columns) : [],
    labelled(details, columns),
    hanging(toned(tone, `${title}: `), summary, columns),
    result.blame ? blameLines(result.blame, result.blame.patch, columns) : [],
  ]);
}

function failureLines(tasks: TaskRun[], columns: number): Line[] {
  const failures = failuresIn(tasks);
  const indented = (text: string): Line[] => hanging("    ", excerpt(text, 400), columns);
  // One error often stops many tasks, so group them and print it once.
  const errors = Map.groupBy(
    failures.filter(({ isError }) => isError),
    ({ reasons }) => reasons[0],
  );
  const blocks = [
    ...[...errors].map(([error, group]) => [
      ...hanging(
        toned("warn", "! "),
        `${listed(group.map(({ title }) => title))}: not judged`,
        columns,
      ),
      ...indented(error),
    ]),
    ...failures.filter(({ isError }) => !isError).map(({ task, title, reasons, answer }) => [
      [toned("bad", "✗ "), clipped(`${title}  ${excerpt(task.input, 70)}`, columns - 2)],
      ...reasons.slice(0, MOST_REASONS).flatMap(indented),
      ...reasons.length > MOST_REASONS ? indented(`and ${reasons.length - MOST_REASONS} more`) : [],
      // A trigger trial is stopped before the agent answers, so an empty answer is not shown for
      // it.
      ...task.input && task.shouldLoad === undefined || answer
        ? [[
          "    ",
          clipped(toned("faint", `answer: ${excerpt(answer!, 160) || "(empty)"}`), columns - 4),
        ]]
        : [],
    ]),
  ];
  const more = blocks.length - MOST_FAILURES;
  return [
    ...blocks.slice(0, MOST_FAILURES).flat(),
    ...more > 0 ? [`and ${more} more; "skilltrack show" lists them all`] : [],
  ];
}

/** The workspaces that were kept. These lines are never wrapped, so that a path can be copied. */
function keptLines(tasks: TaskRun[]): Line[] {
  const kept = tasks.flatMap(({ id, trials }) =>
    trials.flatMap(({ workspace }) => workspace ? [`  ${excerpt(id, 40)}: ${workspace}`] : [])
  );
  return kept.length === 0 ? [] : ["Kept workspaces:", ...kept];
}

function againstLines({ run }: Result, against: Against, columns: number): Line[] {
  if (versionIdOf(against) === versionIdOf(run)) {
    return hanging("", `The skill is the same at ${against.name}, so it was run once.`, columns);
  }
  const tones: Record<string, "good" | "bad" | "warn"> = {
    pass: "good",
    fail: "bad",
    error: "warn",
  };
  const paint = (cell: string): Span => toned(tones[cell], cell);
  const rows = sideBySide(run.tasks, against).map(([id, ...cells]) => [id, ...cells.map(paint)]);
  const idle = passesWithoutSkill(against);
  return paragraphs([
    table(
      [{ title: "Task", shrinks: true }, { title: "this version" }, {
        title: excerpt(against.name, 40),
        shrinks: true,
      }],
      rows,
      columns,
    ),
    idle.length === 0 ? [] : [
      `${withoutSkillHeading(idle)}:`,
      ...idle.flatMap(({ task, check }) => hanging("  ", `${task}: ${check}`, columns)),
    ],
  ]);
}

/** One row for each skill of an `--all` run. */
export function summaryLines(results: Result[], skipped: SkippedSkill[], columns: number): Line[] {
  const rows = [
    ...results.map((result) => {
      const { title, tone } = explain(result);
      const { run, record, best } = result;
      return [
        record.member,
        record.suiteName,
        rateCell(run.tasks),
        best ? percent(best.passRate) : "",
        toned(tone, title),
      ];
    }),
    ...skipped.map(({ member }) => [member, "", "", "", toned("bad", "NOT RUN")]),
  ];
  const reasons = skipped.flatMap(({ member, error }) =>
    hanging("", `${member}: ${error}`, columns)
  );
  return paragraphs([
    reasons,
    table(
      [
        { title: counted(rows.length, "skill"), shrinks: true, keepsEnd: true },
        { title: "Suite", shrinks: true },
        { title: "Pass rate", right: true },
        { title: "Best", right: true },
        { title: "Verdict" },
      ],
      rows,
      columns,
    ),
    spentLines(totalSpent(results.map(({ spent }) => spent)), columns),
  ]);
}

/** The narrowest readable widths of the column of tasks, and of each model's column. */
const [TASK_WIDTH, MODEL_WIDTH] = [20, 13];

/** Each model's own report, and then a table of tasks by model. */
export function comparisonLines(
  results: Result[],
  withConvergence: boolean,
  columns: number,
): Line[] {
  const legend = legendOf(results.map(({ record }) => seriesName(record)), columns);
  const judgesDiffer = new Set(results.map(({ record }) => record.judge)).size > 1;
  const namesFit = sum(results.map(({ model }) => Math.max(MODEL_WIDTH, widthOf(model!) + 2))) <=
    columns - TASK_WIDTH;
  const titleOf = ({ model, record }: Result): string =>
    namesFit ? model! : legend.letterOf(seriesName(record));

  const perTable = Math.max(1, Math.floor((columns - TASK_WIDTH) / MODEL_WIDTH));
  const tables = chunk(results, Math.min(perTable, results.length))
    .map((some) => tableOf(some, titleOf, columns));
  return paragraphs([
    ...results.map((result) => [
      ...hanging("", toned("strong", `== ${result.model}`), columns),
      ...resultLines(result, withConvergence, columns),
    ]),
    ...tables,
    namesFit ? [] : legend.lines,
    judgesDiffer
      ? hanging("", toned("warn", "The judges differ, so the scores may not compare."), columns)
      : [],
  ]);
}

function tableOf(results: Result[], titleOf: (result: Result) => string, columns: number): Line[] {
  const row = (
    label: string,
    cell: (result: Result) => Span,
  ): Span[] => [toned("faint", label), ...results.map(cell)];
  return table(
    [
      { title: "Task", shrinks: true },
      ...results.map((result) => ({ title: titleOf(result), right: true })),
    ],
    [
      ...results[0].run.tasks.map((
        { id },
        i,
      ) => [id, ...results.map(({ run }) => cellOf(run.tasks[i]))]),
      row("", () => ""),
      row("Pass rate", ({ run }) => rateCell(run.tasks)),
      row("Time", ({ run }) => duration(spentOn(run.tasks, "durationMs"))),
      row("Calls", ({ spent }) => `${spent.calls}`),
      row("Cost", ({ spent }) => spent.costUsd === null ? "unknown" : dollars(spent.costUsd)),
      row("Verdict", (result) => {
        const { title, tone } = explain(result);
        return toned(tone, title);
      }),
    ],
    columns,
  );
}

function cellOf(task: TaskRun): Span {
  if (errorOf(task)) return toned("warn", "error");
  const { passes, trials } = outcomeOf(task);
  const text = trials > 1 ? `${passes}/${trials}` : passes > 0 ? "pass" : "fail";
  return toned(passes === trials ? "good" : "bad", text);
}

/** Names the skills that would have run if they had a suite, up to `most` of them. */
export function untestedText(names: string[], most: number): string {
  return `Untested: ${counted(names.length, "skill")} with no suite to run (${
    listed(names, most)
  }).`;
}

/** The opening lines of the report of `--changed`, which chose `count` skills. */
export function changeLines(
  change: Change,
  withoutSuite: string[],
  count: number,
  columns: number,
): Line[] {
  const sentences = change.gateChanges.flatMap((sentence) => hanging("  - ", sentence, columns));
  const nothing = `Nothing to run: no skill with a suite has changed since ${refName(change.ref)}.`;
  return paragraphs([
    sentences.length > 0 ? [toned("warn", "This change alters its own gate:"), ...sentences] : [],
    withoutSuite.length > 0 ? hanging("", untestedText(withoutSuite, Infinity), columns) : [],
    count === 0 ? hanging("", nothing, columns) : [],
  ]);
}
