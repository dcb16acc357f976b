import type { Result, SkippedSkill } from "../../engine/result.ts";
import { versionIdOf } from "../../evals/record.ts";
import type { TaskRun } from "../../evals/run.ts";
import { totalSpent } from "../../evals/spent.ts";
import { counted, excerpt, listed } from "../../support/text.ts";
import type { Against } from "../../verdict/compare.ts";
import { blameLines } from "../commands/blame.ts";
import { convergenceLines } from "../result/advice.ts";
import { explain } from "../result/explain.ts";
import { factsOf } from "../result/facts.ts";
import { failuresIn } from "../result/failures.ts";
import { idleChecks, idleHeading, sideBySide } from "../result/sides.ts";
import { percent, rateCell } from "../text/format.ts";
import {
  clipped,
  hanging,
  labelled,
  type Line,
  paragraphs,
  type Span,
  table,
  toned,
} from "../text/layout.ts";
import { spentLines } from "../text/spent.ts";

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
  // One cause often stops many tasks, and is told once.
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
      // A trigger trial is ended before it answers.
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

/** Never wrapped, so that a path can be copied. */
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
  const idle = idleChecks(against);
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
      `${idleHeading(idle)}:`,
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
