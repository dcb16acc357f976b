import { NOTHING_SPENT, type Spent, UNKNOWN_SPENT } from "../../evals/spent.ts";
import { abridged, isJudged, type TrialEntry } from "../../evals/trial.ts";
import {
  differencesBetween,
  type JournalContents,
  type JournalHeader,
  Journals,
  type Overrun,
} from "../../store/journal.ts";
import { InputError } from "../../support/errors.ts";
import { answerCharsOf, type Plan } from "../planning/plan.ts";

/** An earlier run whose trials need not be paid for again. */
export interface Resumable {
  runId: string;
  isFinished: boolean;
  note?: string;
  /** Its judged trials. */
  entries: TrialEntry[];
  /** Its tries that ran into a limit, and those of the runs that it resumed. */
  overruns: Overrun[];
  spent: Spent;
  gate: JournalHeader["gate"];
}

/** The last run of this suite, if nothing has changed. Refuses a change to an unfinished one. */
export function resumable(plan: Plan, header: JournalHeader): Resumable | undefined {
  requireNames(plan);
  const last = lastJournal(plan, header);
  if (!last) return undefined;
  const { runId, note } = last.run;
  // A kill can come between recording a run and marking its journal.
  const recorded = plan.history.runs.findLast((run) => run.runId === runId);
  const isFinished = last.finished || (recorded !== undefined && !recorded.incomplete);

  if (last.predatesIsolation) {
    if (isFinished) return undefined;
    throw new InputError(
      `Cannot resume ${header.run.member}: skilltrack 0.1.0 began that run, and did not isolate ` +
        "agent CLIs as this version does. Run without --resume.",
    );
  }
  const changed = differencesBetween(last, header).map((what) => `the ${what}`);
  if (last.repeat !== header.repeat) changed.push("--repeat");
  if (changed.length === 0) {
    const { entries, overruns = [], gate } = last;
    // A journal of 0.1.0 has no total.
    const spent = last.spent ??
      (entries.length > 0 ? { ...UNKNOWN_SPENT, calls: entries.length } : NOTHING_SPENT);
    return { runId, isFinished, note, entries, overruns, spent, gate };
  }
  if (isFinished) return undefined;
  throw new InputError(
    `Cannot resume ${header.run.member}: ${changed.join(" and ")} changed since that run began. ` +
      "Undo that, or run without --resume.",
  );
}

/** How many of a task's tries before `--resume` ran into a limit that has not been raised since. */
export function earlierTimeouts({ overruns = [], limits }: JournalHeader, task: string): number {
  return overruns.filter((overrun) =>
    overrun.task === task && (limits?.[overrun.limit] ?? 0) <= (overrun.value ?? 0)
  ).length;
}

/** Nothing else tells whether the stored trials are this function's. */
function requireNames(plan: Plan): void {
  const { settings } = plan.session;
  for (const role of ["agent", "judge"] as const) {
    if (plan[role] && typeof settings[role] === "function" && !settings[`${role}Name`]) {
      throw new InputError(
        `Cannot resume: the ${role} is a function with no name, so the last run may be ` +
          `another's. Give ${role}Name, or run without resume.`,
      );
    }
  }
}

function lastJournal(
  plan: Plan,
  { run, shard, search }: JournalHeader,
): JournalContents & { predatesIsolation: boolean } | undefined {
  const journals = new Journals(plan.session.project.runsDir, run.member);
  for (const { runId } of journals.latestFirst()) {
    // 0.1.0 labelled a CLI as an isolated one is labelled now, but it kept no transcripts.
    let lacksTranscript = false;
    const overran: Overrun[] = [];
    const last = journals.read(runId, (entry) => {
      if (!isJudged(entry.trial)) {
        const limit = entry.trial.overran;
        if (limit && !entry.extra) overran.push({ task: entry.task, limit });
        return undefined;
      }
      lacksTranscript ||= entry.trial.transcript === undefined;
      return { ...entry, trial: abridged(entry.trial, answerCharsOf(plan)) };
    });
    const isAlike = last?.run.suiteName === run.suiteName && last.run.narrowed === run.narrowed;
    if (!isAlike || last.shard !== shard || last.search !== search) continue;
    // Models that ran side by side each have a last run of their own.
    if ((run.compared || last.run.compared) && last.run.agent !== run.agent) continue;
    const usedCli = [last.run.agent, last.run.judge].some((label) => label?.startsWith("cli:"));
    const overruns = (last.overruns ?? []).concat(
      overran.map((overrun) => ({ ...overrun, value: last.limits?.[overrun.limit] })),
    );
    return { ...last, overruns, predatesIsolation: usedCli && lacksTranscript };
  }
}
