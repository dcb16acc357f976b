import type { SkippedSkill } from "../engine/result.ts";
import type { Flags } from "../cli/flags.ts";
import { EXIT } from "../support/errors.ts";
import { sum } from "../support/numbers.ts";
import { counted, excerpt, listed } from "../support/text.ts";
import type { DryRunSummary } from "../engine/dryRun.ts";
import { clipped, hanging, labelled, type Line, paragraphs, toned } from "./layout.ts";
import { printJson, stdout } from "./screen.ts";

/** Lists what a run would do, and what it would cost. */
export function printDryRun(
  outlines: DryRunSummary[],
  refusals: SkippedSkill[],
  flags: Flags,
): number {
  if (!flags.json) {
    const total = `${counted(sum(outlines.map(({ calls }) => calls.total)), "model call")} in all.`;
    const sections = outlines.map((outline) => [
      ...flags.all ? [toned("strong", `== ${outline.member}`)] : [],
      ...linesOf(outline, stdout.columns),
    ]);
    stdout.print(paragraphs([...sections, flags.all ? [total] : []]));
  } else if (!flags.all) printJson(outlines[0]);
  else {
    printJson({
      taskCount: outlines.flatMap(({ tasks }) => tasks).length,
      results: outlines,
      refused: refusals,
    });
  }
  return refusals.length > 0 ? EXIT.badInput : EXIT.pass;
}

function linesOf(outline: DryRunSummary, columns: number): Line[] {
  const { calls } = outline;
  const row = (label: string, text: string): Line[] =>
    text ? hanging(toned("faint", `  ${label.padEnd(9)}`), text, columns) : [];
  const tasks = outline.tasks.flatMap(({ id, input, files, metrics, checks }) => [
    clipped(toned("strong", `${id}  ${excerpt(input, 100)}`), columns),
    ...row("files", listed(files)),
    ...checks.flatMap(({ label, kind, command }) =>
      command ? row("runs", command) : row(kind === "prose" ? "judge" : "machine", label)
    ),
    ...row("judge", metrics.join(", ")),
  ]);
  const rows: [string, string][] = [
    ["Skill", `${outline.member} ${outline.version}`],
    [
      "Suite",
      `${outline.suitePath}: ${counted(outline.taskCount, "task")}, ` +
      counted(outline.checkCount, "check"),
    ],
    ["Agent", outline.agent ?? "none chosen yet"],
    ["Judge", outline.judge ?? (calls.judge > 0 ? "none chosen yet" : "none needed")],
    ...outline.notes.map((note): [string, string] => ["Note", note]),
    [
      "Calls",
      `${counted(calls.total, "model call")}: ` +
      `${calls.agent} to the agent and ${calls.judge} to the judge. ` +
      "Checking a drop takes more.",
    ],
  ];
  return paragraphs([tasks, labelled(rows, columns)]);
}
