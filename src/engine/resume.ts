import { isJudged } from "../evals/run.ts";
import {
  differencesBetween,
  type Entry,
  type JournalContents,
  type JournalHeader,
  Journals,
} from "../store/journal.ts";
import { InputError } from "../support/errors.ts";
import type { Plan } from "./plan.ts";

/** An earlier run whose trials need not be paid for again. */
export interface Resumable {
  runId: string;
  isFinished: boolean;
  /** Its judged trials. */
  entries: Entry[];
}

/** The last run of this suite, if nothing has changed. Refuses a change to an unfinished one. */
export function resumable(plan: Plan, head: JournalHeader): Resumable | undefined {
  const last = lastJournal(plan, head);
  if (!last) return undefined;
  const { runId } = last.run;
  // A kill can come between recording a run and marking its journal.
  const recorded = plan.history.runs.findLast((run) => run.runId === runId);
  const isFinished = last.finished || (recorded !== undefined && !recorded.incomplete);

  const changed = differencesBetween(last, head).map((what) => `the ${what}`);
  if (last.repeat !== head.repeat) changed.push("--repeat");
  if (changed.length === 0) {
    return { runId, isFinished, entries: last.entries.filter(({ trial }) => isJudged(trial)) };
  }
  if (isFinished) return undefined;
  throw new InputError(
    `Cannot resume ${head.run.member}: ${changed.join(" and ")} changed since that run began. ` +
      "Undo that, or run without --resume.",
  );
}

function lastJournal(
  { project }: Plan,
  { run, shard }: JournalHeader,
): JournalContents | undefined {
  for (const last of new Journals(project.runsDir, run.member).latestFirst()) {
    const { suiteName, narrowed } = last.run;
    if (suiteName === run.suiteName && narrowed === run.narrowed && last.shard === shard) {
      return last;
    }
  }
}
