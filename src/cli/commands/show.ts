import { outcomeLines, printRun, printRunJson } from "../../reports/commands/show.ts";
import { stderr, stdout } from "../../reports/screen.ts";
import { Journals, runIn } from "../../store/journal.ts";
import { EXIT, InputError } from "../../support/errors.ts";
import { listed, quoted } from "../../support/text.ts";
import { storedRun } from "../storedRun.ts";
import type { Invocation } from "./invocation.ts";

/** `skilltrack show`. */
export default async function show(
  invocation: Invocation,
): Promise<number> {
  const { project, flags } = invocation;
  const { record, iteration } = await storedRun(invocation);
  const journals = new Journals(project.runsDir, record.member);

  const wanted = record.tasks?.filter(({ id }) => flags.task === undefined || id === flags.task);
  if (flags.task !== undefined && !wanted?.length) {
    const ids = listed(record.tasks?.map(({ id }) => id) ?? []);
    throw new InputError(
      `That run has no task ${quoted(flags.task)}. ` +
        `${ids ? `Use one of: ${ids}.` : "Drop --task."}`,
    );
  }
  const fingerprints = new Set(wanted?.map(({ fingerprint }) => fingerprint));
  let hasTranscripts = false;
  const { journal, whole } = journals.readAbridged(record.runId ?? "", ({ task, trial }) => {
    const isWanted = fingerprints.has(task);
    hasTranscripts ||= isWanted && trial.transcript !== undefined;
    return isWanted;
  });
  const tasks = journal
    ? runIn(journal).tasks.filter(({ fingerprint }) => fingerprints.has(fingerprint))
    : [];
  if (!journal) {
    stderr.say(
      "note",
      "This run's answers are not here, nor its transcripts. They stay on the machine that ran it.",
    );
  } else if (!hasTranscripts && tasks.some(({ trials }) => trials.length > 0)) {
    stderr.say(
      "note",
      "This run has no transcripts. If it was joined from shards, they stay where each shard ran: " +
        "give show the runId from the shard's file there.",
    );
  }

  const print = flags.json ? printRunJson : printRun;
  print({ iteration, record, tasks }, whole);
  if (!flags.json && !journal && wanted?.length) {
    stdout.print(["", ...outcomeLines({ ...record, tasks: wanted }, stdout.columns)]);
  }
  return EXIT.pass;
}
