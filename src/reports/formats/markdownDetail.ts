import type { Result } from "../../engine/result.ts";
import type { Blame } from "../../engine/searching/findings.ts";
import { cut, excerpt } from "../../support/text.ts";
import { bodyOf, findingOf, harmOf, placeOf } from "../commands/blame.ts";
import { historyRows, noteOn } from "../history/historyTable.ts";
import { adviceOn, convergenceLine } from "../result/advice.ts";
import { explain } from "../result/explain.ts";
import { factsOf } from "../result/facts.ts";
import { failuresIn } from "../result/failures.ts";
import { idleChecks, idleHeading, sideBySide } from "../result/sides.ts";
import { localTime, percent, signed, versionOf } from "../text/format.ts";
import { inert, inertMarkdown as text } from "../text/inert.ts";
import { textIn } from "../text/layout.ts";

const RECENT_RUNS = 5;
const MOST_HUNKS = 5;
const MOST_ITEMS = 15;

/** All about one result, the most telling first, in blocks of Markdown that each stand alone. */
export function detailOf(result: Result, withConvergence: boolean): string[] {
  const { run, timeline } = result;
  const against = result.isPullRequest ? undefined : result.against;
  const { title, summary, details } = explain(result);
  const items = (rows: [string, string][]): string =>
    rows.map(([label, value]) => `- **${label}:** ${text(excerpt(value, 1000))}`).join("\n");
  const failures = failuresIn(run.tasks).map(({ title, isError, reasons }) =>
    `**${text(excerpt(title, 100))}**${isError ? " (not judged)" : ""}: ` +
    text(excerpt(reasons.join("; "), 400))
  );
  const sides = against ? sideBySide(run.tasks, against) : [];
  return [
    `**${title}:** ${text(excerpt(summary, 1000))}`,
    items(details),
    ...result.blame ? blameBlocks(result.blame) : [],
    list("Tasks that did not pass", failures),
    items(factsOf(result)),
    withConvergence &&
    `${convergenceLine(result.convergence)}\\\nTrend: ${adviceOn(result)}`,
    against &&
    table(["Task", "this version", against.name], [
      ...sides.slice(0, -3).slice(0, 50),
      ...sides.slice(-3),
    ]),
    against &&
    list(
      idleHeading(idleChecks(against)),
      idleChecks(against).map(({ task, check }) =>
        `**${text(task)}**: ${text(excerpt(check, 200))}`
      ),
    ),
    "### Recent runs\n\n" + table(
      ["Iteration", "Time", "Version", "Pass rate", "Change", ""],
      historyRows([timeline], RECENT_RUNS).map((row) => [
        `${row.iteration}`,
        localTime(row.record.timestamp),
        versionOf(row.record),
        percent(row.record.passRate),
        row.change === null ? "" : signed(row.change),
        textIn(noteOn(row)),
      ]),
    ),
  ].filter((block): block is string => Boolean(block));
}

function blameBlocks(blame: Blame): string[] {
  const hunks = blame.culprits.slice(0, MOST_HUNKS).map((culprit) => {
    const body = inert(cut(bodyOf(culprit), 2000));
    // A fence is closed only by one as long as itself.
    const fence = "`".repeat(
      Math.max(2, ...body.match(/`+/g)?.map(({ length }) => length) ?? []) + 1,
    );
    return `${text(placeOf(culprit))} ${text(harmOf(culprit))}:\n\n${fence}diff\n${body}\n${fence}`;
  });
  return [`**Blame:** ${text(findingOf(blame))}`, ...hunks];
}

function list(heading: string, items: string[]): string {
  const more = items.length > MOST_ITEMS ? [`and ${items.length - MOST_ITEMS} more`] : [];
  return items.length === 0 ? "" : [
    `### ${heading}\n`,
    ...[...items.slice(0, MOST_ITEMS), ...more].map((item) => `- ${item}`),
  ].join("\n");
}

function table(head: string[], rows: string[][]): string {
  return [head, head.map(() => "---"), ...rows]
    .map((row) => tableRow(row.map((cell) => excerpt(cell, 100)))).join("\n");
}

export function tableRow(cells: string[]): string {
  return `| ${cells.map(text).join(" | ")} |`;
}
