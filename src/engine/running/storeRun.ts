import { type EvalRunRecord, isComplete } from "../../evals/record.ts";
import { RunHistory } from "../../evals/runHistory.ts";
import type { Skill } from "../../skills/skill.ts";
import { type JoinedHistory, Lineage } from "../../store/lineage.ts";
import { Snapshots } from "../../store/snapshots.ts";
import { replaceFile, unwritable } from "../../support/files.ts";
import { baselineOf } from "../../verdict/baseline.ts";
import { nextTimestamp, timelineOf } from "../../verdict/timeline.ts";
import type { Plan } from "../planning/plan.ts";
import type { Result } from "../result.ts";

export interface Stored extends Pick<Result, "recording" | "problems"> {
  /** Whether the baseline was replaced. */
  updated: boolean;
  /** The runs of this suite that others have recorded since its history was read. */
  added: EvalRunRecord[];
}

/** Writes the snapshot, the history line and the baseline. A failure costs no result. */
export async function storeRun(
  { session, skill, baseline, history: known }:
    & Pick<Plan, "session" | "baseline" | "history">
    & { skill?: Skill },
  record: EvalRunRecord,
  isDuplicate: boolean,
): Promise<Stored> {
  const { project, settings, secrets } = session;
  const problems: string[] = [];
  async function wrote(path: string, write: () => void | Promise<void>): Promise<boolean> {
    try {
      await write();
      return true;
    } catch (error) {
      problems.push(unwritable(path, error).message);
      return false;
    }
  }

  let added: EvalRunRecord[] = [];
  let recording: Result["recording"] = isDuplicate ? "already-recorded" : "skipped";
  if (!isDuplicate && settings.record !== false) {
    // The snapshot comes first, so that no line names a version that a crash lost.
    if (skill) {
      await wrote(project.snapshotsDir, async () => {
        const reason = await new Snapshots(project).save(skill, secrets);
        if (!reason) return;
        session.say("note", `${reason}, so this version's snapshot stays on this machine.`);
      });
    }
    const path = RunHistory.historyPath(record.member, project.historyDir);
    const append = (): void => void (added = appendLast(record, known, project.historyDir));
    recording = await wrote(path, append) ? "recorded" : "failed";
  }
  const updated = settings.updateBaseline === true && isComplete(record) &&
    await wrote(baseline.path, () => {
      // With its run's old date, it could be taken for older than the last accept.
      const timestamp = isDuplicate ? new Date().toISOString() : record.timestamp;
      const stored = { ...baselineOf(record), timestamp };
      replaceFile(baseline.path, `${JSON.stringify(stored, null, 2)}\n`);
    });
  return { recording, problems, updated, added };
}

/** Dates a run after any that others have recorded meanwhile, so that its iteration is its own. */
function appendLast(record: EvalRunRecord, known: JoinedHistory, dir: string): EvalRunRecord[] {
  const { member, suiteName } = record;
  const count = timelineOf(known, suiteName).runs.length;
  for (let history = known;; history = new Lineage(dir).joined(member, record)) {
    const timeline = timelineOf(history, suiteName);
    record.timestamp = nextTimestamp(timeline);
    if (new RunHistory(member, dir).appendAt(record, history.size)) {
      return timeline.runs.slice(count);
    }
  }
}
