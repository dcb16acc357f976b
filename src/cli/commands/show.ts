import { iterationOf } from "../../verdict/timeline.ts";
import { findRun, memberName, requireTimeline } from "../../store/histories.ts";
import { paragraphs } from "../../reports/layout.ts";
import { printJson, stderr, stdout } from "../../reports/screen.ts";
import { outcomeLines, showLines } from "../../reports/show.ts";
import { Journals, runIn } from "../../store/journal.ts";
import { EXIT, InputError } from "../../support/errors.ts";
import { listed, quoted } from "../../support/text.ts";
import type { Invocation } from "./invocation.ts";

/** `skilltrack show`. */
export default async function show(
  { project, operands: [target, name = "latest"], flags }: Invocation,
): Promise<number> {
  const member = memberName(project, target);
  const timeline = await requireTimeline(project, member, flags.suite);
  const record = findRun(timeline, name);
  const iteration = iterationOf(timeline, record);

  const isWanted = ({ id }: { id: string }): boolean =>
    flags.task === undefined || id === flags.task;
  if (flags.task !== undefined && !record.tasks?.some(isWanted)) {
    const ids = listed(record.tasks?.map(({ id }) => id) ?? []);
    throw new InputError(
      `Iteration ${iteration} has no task ${quoted(flags.task)}. ` +
        `${ids ? `Use one of: ${ids}.` : "Drop --task."}`,
    );
  }
  const journal = record.runId === undefined
    ? undefined
    : new Journals(project.runsDir, member).read(record.runId);
  const tasks = journal ? runIn(journal).tasks.filter(isWanted) : [];
  if (!journal) {
    stderr.say("note", "This run's answers are not here. They stay on the machine that ran it.");
  }

  if (flags.json) printJson({ iteration, record, tasks });
  else {
    const outcomes = journal ? [] : outcomeLines(
      { ...record, tasks: record.tasks?.filter(isWanted) },
      stdout.columns,
    );
    stdout.print(paragraphs([showLines(record, iteration, tasks, stdout.columns), outcomes]));
  }
  return EXIT.pass;
}
