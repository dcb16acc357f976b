import { isJudged } from "../evals/run.ts";
import { type Entry, type Head, Journals } from "../runner/journal.ts";
import { InputError } from "../support/errors.ts";
import type { Plan } from "./plan.ts";

/** The judged trials of the last run, if it is unfinished and nothing has changed. */
export function trialsToResume({ project, history }: Plan, head: Head): Entry[] {
  const { run } = head;
  for (const last of new Journals(project.runsDir, run.member).latestFirst()) {
    if (
      last.run.suiteName !== run.suiteName || last.shard !== head.shard ||
      last.run.narrowed !== run.narrowed
    ) continue;
    // A kill can come between recording a run and marking its journal.
    const recorded = history.runs.findLast(({ runId }) => runId === last.run.runId);
    if (last.finished || (recorded && !recorded.incomplete)) break;

    const changed = Object.entries({
      "the skill": last.run.skillHash !== run.skillHash,
      "the suite": last.suiteHash !== head.suiteHash,
      "the agent": last.run.agent !== run.agent,
      "the judge": last.run.judge !== run.judge,
      "--repeat": last.repeat !== head.repeat,
    }).filter(([, differs]) => differs).map(([what]) => what);
    if (changed.length === 0) return last.entries.filter(({ trial }) => isJudged(trial));
    throw new InputError(
      `Cannot resume ${run.member}: ${changed.join(" and ")} changed since that run began. ` +
        "Undo that, or run without --resume.",
    );
  }
  throw new NothingToResume(
    `${run.member} has no unfinished run of this suite. Run without --resume.`,
  );
}

export class NothingToResume extends InputError {
  override name = "NothingToResume";
}
