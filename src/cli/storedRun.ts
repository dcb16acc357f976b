import type { EvalRunRecord } from "../evals/record.ts";
import { recordOf } from "../evals/run.ts";
import { RunHistory } from "../evals/runHistory.ts";
import { memberName } from "../store/histories.ts";
import { Journals, runIn } from "../store/journal.ts";
import type { Project } from "../store/project.ts";
import { isFile } from "../support/files.ts";
import { iterationOf } from "../verdict/timeline.ts";
import type { Invocation } from "./commands/invocation.ts";
import { findRun, requireTimeline, suiteNamed } from "./timelines.ts";

/** The run that `<member> [RUN]` names, in the history or only in a journal. */
export async function storedRun(invocation: Invocation): Promise<StoredRun> {
  const { project, operands: [target, name = "latest"] } = invocation;
  const member = memberName(project, target);
  return unrecordedRun(project, member, name) ??
    await recordedRun(project, member, name, await suiteNamed(invocation));
}

interface StoredRun {
  record: EvalRunRecord;
  /** Null for a run that is not in the history. */
  iteration: number | null;
}

async function recordedRun(
  project: Project,
  member: string,
  name: string,
  suite?: string,
): Promise<StoredRun> {
  const timeline = await requireTimeline(project, member, suite);
  const record = findRun(timeline, name);
  return { record, iteration: iterationOf(timeline, record) };
}

/** A run that only its journal knows: one with `--no-record`, a shard, or one that was interrupted. */
function unrecordedRun(project: Project, member: string, name: string): StoredRun | undefined {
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
    const { journal } = journals.readAbridged(runId);
    if (!journal || journal.search) continue;
    return { record: recordOf(runIn(journal), new Date(time).toISOString()), iteration: null };
  }
}
