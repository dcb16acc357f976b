import type { DryRunSummary } from "../engine/dryRun.ts";
import { sum } from "../support/numbers.ts";
import { counted, excerpt, listed } from "../support/text.ts";
import { clipped, hanging, labelled, type Line, paragraphs, toned } from "./layout.ts";

/** What some runs would do, and what they would cost. */
export function dryRunLines(summaries: DryRunSummary[], isMany: boolean, columns: number): Line[] {
  const total = `${counted(sum(summaries.map(({ calls }) => calls.total)), "model call")} in all.`;
  const sections = summaries.map((summary) => [
    ...isMany ? [toned("strong", `== ${summary.member}`)] : [],
    ...linesOf(summary, columns),
  ]);
  return paragraphs([...sections, isMany ? [total] : []]);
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
  return paragraphs([tasks, labelled(rows, columns)]);
}
