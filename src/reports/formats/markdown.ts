import type { NotRun, Result } from "../../engine/result.ts";
import { totalSpent } from "../../evals/spent.ts";
import { EXIT } from "../../support/errors.ts";
import { excerpt } from "../../support/text.ts";
import { untestedText } from "../commands/change.ts";
import { headline } from "../result/headline.ts";
import { type Entry, isFailing, worstFirst } from "../result/ranking.ts";
import { rateCell, signed, taskList } from "../text/format.ts";
import { inertHtml, inertMarkdown as text } from "../text/inert.ts";
import { spentText } from "../text/spent.ts";
import { detailOf, tableRow } from "./markdownDetail.ts";

/** GitHub takes 65,536 characters in a comment. The rest is for the notes on what is left out. */
const MOST_CHARS = 60_000;
/** These two leave room for the worst result's detail. */
const MOST_GATE_CHARS = 8_000;
const MOST_TABLE_CHARS = 30_000;
/** Past this row only failures are listed, so that the detail stays within reach. */
const MOST_ROWS = 30;
/** The room left for detail is split among the failures to come, in no more shares than this. */
const SHARES = 4;

/** A report that fits in a pull request comment: one table, worst first, and then a fold a row. */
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
  const tally = [tallyOf(entries), untested.length > 0 && `untested (${untested.length})`];
  const lead = [
    `<!-- skilltrack -->\n## skilltrack: ${tally.filter(Boolean).join(", ") || "no skill to run"}`,
    gateNotice(change?.gateChanges ?? []),
    rows.length > 0 &&
    ["| Skill | Verdict | Pass rate | Change | Note |", "|---|---|--:|--:|---|", ...rows].join(
      "\n",
    ),
    rest.length > 0 && `And ${rest.length} more, which the log has: ${tallyOf(rest)}.`,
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

function verdictOf({ result }: Entry): string {
  return result ? headline(result)[0].toLowerCase() : "not run";
}

function tallyOf(entries: Entry[]): string {
  return [...Map.groupBy(entries, verdictOf)]
    .map(([verdict, { length }]) => `${verdict} (${length})`).join(", ");
}

/** On one line of source, so that the table still starts in the first few. */
function gateNotice(changes: string[]): string {
  if (changes.length === 0) return "";
  const lines = fitting(changes.map((one) => `<br>${text(excerpt(one, 500))}`), MOST_GATE_CHARS);
  const more = changes.length - lines.length;
  return `> **This change alters its own gate.**${lines.join("")}` +
    (more > 0 ? `<br>And ${more} more, which the log has.` : "");
}

function rowOf(entry: Entry): string {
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

function foldsOf(entries: Entry[], room: number, withConvergence: boolean): string[] {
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

/** The blocks that fit, folded; nothing if none does. */
function foldOf(entry: Entry, blocks: string[], room: number): string | undefined {
  const title = inertHtml(`${excerpt(entry.name, 100)}: ${verdictOf(entry)}`);
  const folded = (body: string[]): string =>
    [`<details><summary>${title}</summary>`, ...body, "</details>"].join("\n\n");
  const note = "Cut to fit; the log has the rest.";
  const kept = fitting(blocks, room - folded([note]).length);
  if (kept.length === 0) return undefined;
  return folded(kept.length < blocks.length ? [...kept, note] : kept);
}
