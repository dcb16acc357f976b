import type { Blame } from "../engine/findings.ts";
import type { Result, SkippedSkill } from "../engine/result.ts";
import { cut, excerpt } from "../support/text.ts";
import { adviceOn, convergenceLine } from "./advice.ts";
import { bodyOf, findingOf, harmOf, placeOf } from "./blame.ts";
import { explain } from "./explain.ts";
import { factsOf } from "./facts.ts";
import { failuresIn } from "./failures.ts";
import { localTime, percent, signed, versionOf } from "./format.ts";
import { historyRows, noteOn } from "./historyTable.ts";
import { inert, inertMarkdown as text } from "./inert.ts";
import { textIn } from "./layout.ts";
import { idleChecks, idleHeading, sideBySide } from "./sides.ts";

const RECENT_RUNS = 5;
const MOST_HUNKS = 5;
const MOST_ITEMS = 15;
/** GitHub takes 65,536 characters in a comment. */
const MOST_CHARS = 60_000;

/** A report that fits in a pull request comment. */
export function markdownOf(
  results: Result[],
  skipped: SkippedSkill[],
  withConvergence: boolean,
): string {
  const refused = skipped.map(({ member, error }) =>
    `## ${text(member)}: not run\n\n> Error: ${text(error)}`
  );
  const report = (brief: boolean): string =>
    [
      "<!-- skilltrack -->",
      ...results.map((result) => section(result, withConvergence, brief)),
      ...refused,
    ].join("\n\n");
  const full = report(false);
  if (full.length <= MOST_CHARS) return `${full}\n`;
  const brief = `${report(true)}\n`;
  const kept = brief.slice(0, brief.lastIndexOf("\n", MOST_CHARS));
  return `${kept}\n\nCut to fit; the log has the rest.\n`;
}

function section(result: Result, withConvergence: boolean, brief: boolean): string {
  const { record, run, against, timeline } = result;
  const { title, summary, details } = explain(result);
  const items = (rows: [string, string][]): string =>
    rows.map(([label, value]) => `- **${label}:** ${text(excerpt(value, 1000))}`).join("\n");
  const verdict = [
    `## ${text(record.member)}: ${title.toLowerCase()}`,
    `**${title}:** ${text(summary)}`,
    items(details),
    result.blame ? blameSection(result.blame) : "",
  ];
  if (brief) return verdict.filter(Boolean).join("\n\n");

  const failures = failuresIn(run.tasks).map(({ title, isError, reasons }) =>
    `**${text(excerpt(title, 100))}**${isError ? " (not judged)" : ""}: ` +
    text(excerpt(reasons.join("; "), 400))
  );
  const sides = against ? sideBySide(run.tasks, against) : [];
  return [
    ...verdict,
    items(factsOf(result)),
    withConvergence &&
    `${convergenceLine(result.convergence)}\\\nTrend: ${adviceOn(result)}`,
    list("Tasks that did not pass", failures),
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
    "### Recent runs",
    table(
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
  ].filter(Boolean).join("\n\n");
}

function blameSection(blame: Blame): string {
  const hunks = blame.culprits.slice(0, MOST_HUNKS).map((culprit) => {
    const body = inert(cut(bodyOf(culprit), 2000));
    // A fence is closed only by one as long as itself.
    const fence = "`".repeat(
      Math.max(2, ...body.match(/`+/g)?.map(({ length }) => length) ?? []) + 1,
    );
    return `${text(placeOf(culprit))} ${text(harmOf(culprit))}:\n\n${fence}diff\n${body}\n${fence}`;
  });
  return [`**Blame:** ${text(findingOf(blame))}`, ...hunks].join("\n\n");
}

function list(heading: string, items: string[]): string {
  const more = items.length > MOST_ITEMS ? [`and ${items.length - MOST_ITEMS} more`] : [];
  return items.length === 0 ? "" : [
    `### ${heading}\n`,
    ...[...items.slice(0, MOST_ITEMS), ...more].map((item) => `- ${item}`),
  ].join("\n");
}

function table(head: string[], rows: string[][]): string {
  return [head, head.map(() => "---"), ...rows].map((row) =>
    `| ${row.map((cell) => text(excerpt(cell, 100))).join(" | ")} |`
  ).join("\n");
}
