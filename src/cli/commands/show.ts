import type { EvalRunRecord } from "../../evals/record.ts";
import { recordOf } from "../../evals/run.ts";
import { RunHistory } from "../../evals/runHistory.ts";
import { abridged, type Trial } from "../../evals/trial.ts";
import { stderr, stdout } from "../../reports/screen.ts";
import { outcomeLines, printRun, printRunJson } from "../../reports/show.ts";
import { memberName } from "../../store/histories.ts";
import { Journals, runIn } from "../../store/journal.ts";
import type { Project } from "../../store/project.ts";
import { EXIT, InputError } from "../../support/errors.ts";
import { isFile } from "../../support/files.ts";
import { listed, quoted } from "../../support/text.ts";
import { iterationOf } from "../../verdict/timeline.ts";
import { findRun, requireTimeline, suiteNamed } from "../timelines.ts";
import type { Invocation } from "./invocation.ts";

/** `skilltrack show`. */
export default async function show(
  invocation: Invocation,
): Promise<number> {
  const { project, operands: [target, name = "latest"], flags } = invocation;
  const member = memberName(project, target);
  const { record, iteration } = unrecordedRun(project, member, name) ??
    await recordedRun(project, member, name, await suiteNamed(invocation));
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
  const rereads = new Map<Trial, () => Trial>();
  let hasTranscripts = false;
  const journal = journals.read(record.runId ?? "", (entry, reread) => {
    if (entry.extra || !fingerprints.has(entry.task)) return undefined;
    hasTranscripts ||= entry.trial.transcript !== undefined;
    const trial = abridged(entry.trial, 0);
    rereads.set(trial, reread);
    return { ...entry, trial };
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
  print({ iteration, record, tasks }, (trial) => rereads.get(trial)?.() ?? trial);
  if (!flags.json && !journal && wanted?.length) {
    stdout.print(["", ...outcomeLines({ ...record, tasks: wanted }, stdout.columns)]);
  }
  return EXIT.pass;
}

interface Found {
  record: EvalRunRecord;
  /** Null for a run that is not in the history. */
  iteration: number | null;
}

async function recordedRun(
  project: Project,
  member: string,
  name: string,
  suite?: string,
): Promise<Found> {
  const timeline = await requireTimeline(project, member, suite);
  const record = findRun(timeline, name);
  return { record, iteration: iterationOf(timeline, record) };
}

/** A run that only its journal knows: one with `--no-record`, a shard, or one that was interrupted. */
function unrecordedRun(project: Project, member: string, name: string): Found | undefined {
  const journals = new Journals(project.runsDir, member);
  // Shorter names, and all numbers below that, are iterations.
  const isId = /^[\da-f]{4,}$/.test(name) && !/^\d{1,7}$/.test(name);
  if (!isId && name !== "latest") return undefined;
  const history = new RunHistory(member, project.historyDir);
  if (!isId && isFile(history.path)) return undefined;
  const matches = ({ runId }: { runId?: string }): boolean =>
    !isId || Boolean(runId?.startsWith(name));
  if (history.load().some(matches)) return undefined;
  for (const { runId, time } of journals.latestFirst().filter(matches)) {
    const journal = journals.read(
      runId,
      (entry) => ({ ...entry, trial: abridged(entry.trial, 0) }),
    );
    if (!journal || journal.search) continue;
    return { record: recordOf(runIn(journal), new Date(time).toISOString()), iteration: null };
  }
}
