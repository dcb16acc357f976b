import { abridged, isJudged, type TrialEntry } from "../evals/trial.ts";
import {
  differencesBetween,
  type JournalContents,
  type JournalHeader,
  Journals,
} from "../store/journal.ts";
import { InputError } from "../support/errors.ts";
import { answerCharsOf, type Plan } from "./plan.ts";

/** An earlier run whose trials need not be paid for again. */
export interface Resumable {
  runId: string;
  isFinished: boolean;
  /** Its judged trials. */
  entries: TrialEntry[];
}

/** The last run of this suite, if nothing has changed. Refuses a change to an unfinished one. */
export function resumable(plan: Plan, header: JournalHeader): Resumable | undefined {
  const last = lastJournal(plan, header);
  if (!last) return undefined;
  const { runId } = last.run;
  // A kill can come between recording a run and marking its journal.
  const recorded = plan.history.runs.findLast((run) => run.runId === runId);
  const isFinished = last.finished || (recorded !== undefined && !recorded.incomplete);

  const changed = differencesBetween(last, header).map((what) => `the ${what}`);
  if (last.repeat !== header.repeat) changed.push("--repeat");
  if (changed.length === 0) {
    return { runId, isFinished, entries: last.entries };
  }
  if (isFinished) return undefined;
  throw new InputError(
    `Cannot resume ${header.run.member}: ${changed.join(" and ")} changed since that run began. ` +
      "Undo that, or run without --resume.",
  );
}

function lastJournal(
  plan: Plan,
  { run, shard }: JournalHeader,
): JournalContents | undefined {
  const journals = new Journals(plan.session.project.runsDir, run.member);
  const judged = (entry: TrialEntry): TrialEntry | undefined =>
    isJudged(entry.trial)
      ? { ...entry, trial: abridged(entry.trial, answerCharsOf(plan)) }
      : undefined;
  for (const { runId } of journals.latestFirst()) {
    const last = journals.read(runId, judged);
    const isAlike = last?.run.suiteName === run.suiteName && last.run.narrowed === run.narrowed;
    if (isAlike && last.shard === shard) return last;
  }
}
