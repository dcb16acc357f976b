import { chunk } from "@std/collections/chunk";
import type { Result } from "../../engine/result.ts";
import { errorOf, outcomeOf, spentOn, type TaskRun } from "../../evals/run.ts";
import { sum } from "../../support/numbers.ts";
import { dollars } from "../../support/text.ts";
import { resultLines } from "../formats/terminal.ts";
import { legendOf, seriesName } from "../history/legend.ts";
import { explain } from "../result/explain.ts";
import { duration, rateCell } from "../text/format.ts";
import {
  hanging,
  type Line,
  paragraphs,
  type Span,
  table,
  toned,
  widthOf,
} from "../text/layout.ts";

/** The widths of the names of tasks, and of a model's column, below which they stop being legible. */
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
