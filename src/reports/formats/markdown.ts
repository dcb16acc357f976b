// Results as Markdown, for a pull request comment or a CI summary.

import type { NotRun, Result } from "../../engine/result.ts";
import type { Blame } from "../../engine/searching/blame.ts";
import { totalSpent } from "../../evals/spent.ts";
import { EXIT } from "../../support/errors.ts";
import { cut, excerpt } from "../../support/text.ts";
import { historyRows, noteOn } from "../commands/history.ts";
import { blameSummary, bodyOf, harmOf, placeOf } from "../commands/search.ts";
import { adviceOn, convergenceLine } from "../commands/status.ts";
import { explain } from "../result/explain.ts";
import { factsOf, passesWithoutSkill, sideBySide, withoutSkillHeading } from "../result/facts.ts";
import { failuresIn, isFailing, type ReportEntry, worstFirst } from "../result/failures.ts";
import { headline } from "../result/headline.ts";
import {
  localTime,
  percent,
  rateCell,
  signed,
  spentText,
  taskList,
  versionOf,
} from "../text/format.ts";
import { inert, inertHtml, inertMarkdown as text } from "../text/inert.ts";
import { textIn } from "../text/layout.ts";
import { untestedText } from "./terminal.ts";

/**
 * GitHub allows 65,536 characters in a comment. The difference leaves room for notes about what was
 * cut.
 */
const MOST_CHARS = 60_000;
/** Limits on the notice and on the table, which leave room for the details of the worst result. */
const MOST_GATE_CHARS = 8_000;
const MOST_TABLE_CHARS = 30_000;
/**
 * After this many rows the table lists only failures, so that the details are not pushed far down.
 */
const MOST_ROWS = 30;
/**
 * The room for details is divided among the remaining failures, but into at most this many shares.
 * So the worst failures get a useful amount, however many there are.
 */
const SHARES = 4;

/**
 * A report that fits in a pull request comment: a table with the worst result first, and then a
 * collapsed section (a "fold") for each row.
 */
export function markdownOf(
  results: Result[],
  { skipped, withoutSuite, change }: NotRun,
  withConvergence: boolean,
): string {
  const entries = worstFirst(results, skipped);
  const rows = fitting(
    entries.filter((entry, i) => i < MOST_ROWS || isFailing(entry)).map(rowOf),
    MOST_TABLE_CHARS,
  );
  const rest = entries.slice(rows.length);
  const spent = totalSpent(results.map((result) => result.spent));
  const untested = withoutSuite.map((name) => excerpt(name, 100));
  const tally = [verdictCounts(entries), untested.length > 0 && `untested (${untested.length})`];
  const lead = [
    `<!-- skilltrack -->\n## skilltrack: ${tally.filter(Boolean).join(", ") || "no skill to run"}`,
    gateNotice(change?.gateChanges ?? []),
    rows.length > 0 &&
    ["| Skill | Verdict | Pass rate | Change | Note |", "|---|---|--:|--:|---|", ...rows].join(
      "\n",
    ),
    rest.length > 0 && `And ${rest.length} more, which the log has: ${verdictCounts(rest)}.`,
    untested.length > 0 && text(untestedText(untested, MOST_ROWS)),
    spent.calls > 0 && `**Spent:** ${text(spentText(spent))}`,
  ].filter(Boolean).join("\n\n");
  const folds = foldsOf(entries.slice(0, rows.length), MOST_CHARS - lead.length, withConvergence);
  return `${[lead, ...folds].join("\n\n")}\n`;
}

/** As many of the first blocks as fit, with a blank line after each. A block is never cut. */
function fitting(blocks: string[], room: number): string[] {
  return blocks.filter((block) => (room -= block.length + 2) >= 0);
}

function verdictOf({ result }: ReportEntry): string {
  return result ? headline(result)[0].toLowerCase() : "not run";
}

function verdictCounts(entries: ReportEntry[]): string {
  return [...Map.groupBy(entries, verdictOf)]
    .map(([verdict, { length }]) => `${verdict} (${length})`).join(", ");
}

/**
 * Warns that the change alters its own tests. It is one line of Markdown, so that the table still
 * starts within the first few lines.
 */
function gateNotice(changes: string[]): string {
  if (changes.length === 0) return "";
  const lines = fitting(changes.map((one) => `<br>${text(excerpt(one, 500))}`), MOST_GATE_CHARS);
  const more = changes.length - lines.length;
  return `> **This change alters its own gate.**${lines.join("")}` +
    (more > 0 ? `<br>And ${more} more, which the log has.` : "");
}

function rowOf(entry: ReportEntry): string {
  const { run, gate } = entry.result ?? {};
  return tableRow([
    excerpt(entry.name, 100),
    isFailing(entry) ? verdictOf(entry).toUpperCase() : verdictOf(entry),
    run ? rateCell(run.tasks) : "",
    gate?.drop ? signed(-gate.drop.size) : "",
    excerpt(entry.result ? noteOf(entry.result) : entry.error, 160),
  ]);
}

function noteOf(result: Result): string {
  const { gate, exitCode, untested } = result;
  const named = (label: string, tasks: { id: string }[]): string[] =>
    tasks.length > 0 ? [`${label}: ${taskList(tasks.map(({ id }) => id), 3)}`] : [];
  const moved = [
    ...named("broken", gate.broken),
    ...named("worse", gate.worse),
    ...named("fixed", gate.fixed),
    ...result.isPullRequest
      ? named(`already fails on ${result.against?.name}`, gate.alreadyFailing)
      : [],
    ...untested ? ["the edit is untested"] : [],
  ].join("; ");
  if (gate.verdict === "pass" && exitCode === EXIT.pass) return moved;
  return gate.verdict === "regression" && gate.broken.length > 0 ? moved : headline(result)[1];
}

function foldsOf(entries: ReportEntry[], room: number, withConvergence: boolean): string[] {
  const folds: string[] = [];
  let failing = entries.filter(isFailing).length;
  for (const entry of entries) {
    const blocks = entry.result
      ? detailOf(entry.result, withConvergence)
      : [`Error: ${text(excerpt(entry.error, 1000))}`];
    const share = room / Math.max(1, Math.min(failing--, SHARES));
    const fold = foldOf(entry, blocks, share);
    if (!fold) continue;
    folds.push(fold);
    room -= fold.length + 2;
  }
  const missing = entries.length - folds.length;
  return missing > 0 ? [...folds, `The log has the detail of ${missing} more.`] : folds;
}

/** A collapsed section with as many of the blocks as fit. Returns nothing if none does. */
function foldOf(entry: ReportEntry, blocks: string[], room: number): string | undefined {
  const title = inertHtml(`${excerpt(entry.name, 100)}: ${verdictOf(entry)}`);
  const folded = (body: string[]): string =>
    [`<details><summary>${title}</summary>`, ...body, "</details>"].join("\n\n");
  const note = "Cut to fit; the log has the rest.";
  const kept = fitting(blocks, room - folded([note]).length);
  if (kept.length === 0) return undefined;
  return folded(kept.length < blocks.length ? [...kept, note] : kept);
}

const RECENT_RUNS = 5;
const MOST_HUNKS = 5;
const MOST_ITEMS = 15;

/**
 * The details of one result, the most important first. Each block is valid Markdown by itself, so
 * the list can be cut anywhere.
 */
function detailOf(result: Result, withConvergence: boolean): string[] {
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
      withoutSkillHeading(passesWithoutSkill(against)),
      passesWithoutSkill(against).map(({ task, check }) =>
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
    // Make the fence longer than any run of backticks in the hunk, so that the hunk cannot close
    // it.
    const fence = "`".repeat(
      Math.max(2, ...body.match(/`+/g)?.map(({ length }) => length) ?? []) + 1,
    );
    return `${text(placeOf(culprit))} ${text(harmOf(culprit))}:\n\n${fence}diff\n${body}\n${fence}`;
  });
  return [`**Blame:** ${text(blameSummary(blame))}`, ...hunks];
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

function tableRow(cells: string[]): string {
  return `| ${cells.map(text).join(" | ")} |`;
}
