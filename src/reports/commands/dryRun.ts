import type { DryRunSummary, Estimate } from "../../engine/planning/dryRun.ts";
import { sum } from "../../support/numbers.ts";
import { counted, dollars, excerpt, listed } from "../../support/text.ts";
import {
  clipped,
  hanging,
  labelled,
  type Line,
  paragraphs,
  toned,
  widthOf,
} from "../text/layout.ts";

/** What some runs would do, and what they would cost. */
export function dryRunLines(summaries: DryRunSummary[], isMany: boolean, columns: number): Line[] {
  if (!isMany) return paragraphs(summaries.map((summary) => linesOf(summary, columns)));
  const rows = summaries.map((summary): [string, string] => [
    summary.member,
    [
      counted(summary.taskCount, "task"),
      counted(summary.calls.total, "call"),
      // If a skill is listed more than once, only the agent tells its rows apart.
      summaries.some((other) => other !== summary && other.member === summary.member) &&
      summary.agent,
      summary.estimate && estimateText([summary.estimate]),
    ].filter(Boolean).join(", "),
  ]);
  const distinct = (label: string, texts: (string | null)[]): [string, string][] =>
    [...new Set(texts)].flatMap((text) => text ? [[label, text]] : []);
  const shared = [
    ...distinct("Agent", summaries.map(({ agent }) => agent ?? "none chosen yet")),
    ...distinct("Judge", summaries.map(({ judge }) => judge)),
    ...distinct("Note", summaries.flatMap(({ notes }) => notes)),
    // List every command, because users read a dry run to decide whether to allow them.
    ...distinct("Runs", summaries.flatMap(commandsIn)),
  ];
  // A name is never cut. One that is too long for the column shifts only its own line.
  const width = Math.min(columns / 2, Math.max(...rows.map(([name]) => widthOf(name))));
  const padded = (name: string): string =>
    name + " ".repeat(Math.max(0, width - widthOf(name)) + 2);
  return paragraphs([
    rows.flatMap(([name, text]) => hanging(padded(name), text, columns)),
    labelled(shared, columns),
    hanging("", totalOf(summaries), columns),
  ]);
}

function commandsIn({ member, tasks }: DryRunSummary): string[] {
  return tasks.flatMap((
    { scaffold, checks },
  ) => [scaffold, ...checks.map(({ command }) => command)])
    .flatMap((command) => command ? `${member}: ${command}` : []);
}

function totalOf(summaries: DryRunSummary[]): string {
  const calls = `${counted(sum(summaries.map(({ calls }) => calls.total)), "model call")} in all.`;
  const known = summaries.flatMap(({ estimate }) => estimate ?? []);
  if (known.length === 0) return calls;
  const missing = summaries.length - known.length;
  return `${calls} Estimate: ${estimateText(known)}` +
    (missing > 0 ? `. That leaves out ${counted(missing, "skill")} with no run to go by.` : ".");
}

function estimateText(estimates: Estimate[]): string {
  const costs = estimates.flatMap(({ costUsd }) => costUsd ?? []);
  const tokens = counted(sum(estimates.map(({ tokens }) => tokens)), "token");
  return `about ${tokens}${costs.length === estimates.length ? ` and ${dollars(sum(costs))}` : ""}`;
}

function linesOf(summary: DryRunSummary, columns: number): Line[] {
  const { calls } = summary;
  const row = (label: string, text: string): Line[] =>
    text ? hanging(toned("faint", `  ${label.padEnd(9)}`), text, columns) : [];
  const tasks = summary.tasks.flatMap((
    { id, input, followUps = [], files, scaffold, metrics, checks },
  ) => [
    clipped(toned("strong", `${id}  ${excerpt(input, 100)}`), columns),
    ...followUps.flatMap((prompt) => row("then", excerpt(prompt, 100))),
    ...row("files", listed(files)),
    ...row("runs", scaffold ?? ""),
    ...checks.flatMap(({ label, kind, command }) =>
      command ? row("runs", command) : row(kind === "prose" ? "judge" : "machine", label)
    ),
    ...row("judge", metrics.join(", ")),
  ]);
  const rows: [string, string][] = [
    ["Skill", `${summary.member} ${summary.version}`],
    [
      "Suite",
      `${summary.suitePath}: ${counted(summary.taskCount, "task")}, ` +
      counted(summary.checkCount, "check"),
    ],
    ["Agent", summary.agent ?? "none chosen yet"],
    ["Judge", summary.judge ?? (calls.judge > 0 ? "none chosen yet" : "none needed")],
    ...summary.notes.map((note): [string, string] => ["Note", note]),
    [
      "Calls",
      `${counted(calls.total, "model call")}: ` +
      `${calls.agent} to the agent and ${calls.judge} to the judge. ` +
      "Checking a drop takes more.",
    ],
  ];
  if (summary.estimate) {
    rows.push(["Estimate", `${estimateText([summary.estimate])}, going by the last run`]);
  }
  return paragraphs([tasks, labelled(rows, columns)]);
}
