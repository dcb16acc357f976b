// The last three phases of a run. `record` uses them too, for results that were made elsewhere.
import { detectConvergence, detectRegression } from "../../evals/convergence.ts";
import { type EvalRunRecord, isComplete } from "../../evals/record.ts";
import { errorOf, type Run } from "../../evals/run.ts";
import { RunHistory } from "../../evals/runHistory.ts";
import { type Spent, UNKNOWN_SPENT } from "../../evals/spent.ts";
import type { Skill } from "../../skills/skill.ts";
import { HistoryFiles, type JoinedHistory } from "../../store/histories.ts";
import { Snapshots } from "../../store/snapshots.ts";
import { noteStandIns } from "../../store/versions.ts";
import { replaceFile, unwritable } from "../../support/files.ts";
import { counted } from "../../support/text.ts";
import { baselineOf } from "../../verdict/baseline.ts";
import type { Against } from "../../verdict/compare.ts";
import { decide, type Decision, exitCodeOf } from "../../verdict/decide.ts";
import { bestActiveRun, nextTimestamp, seriesOf, timelineOf } from "../../verdict/series.ts";
import { detectTrend } from "../../verdict/status.ts";
import type { EarlierResults, OtherSide, Plan } from "../planning/plan.ts";
import type { Result } from "../result.ts";
import type { Session } from "../session.ts";
import type { PlannedTrials } from "./trials.ts";

/** A run whose tasks are done. */
export interface FinishedRun
  extends EarlierResults, Pick<Plan, "convergence" | "agent" | "against" | "isPullRequest"> {
  run: Run;
  /** The version that ran, to keep a snapshot of. */
  skill?: Skill;
  /** The results of the other side. */
  other?: Against;
  /** Whether `--resume` can finish this run. */
  isResumable?: boolean;
}

/** Decides the verdict. With no `source` of extra trials, the threshold decides alone. */
export async function decideOn(
  { settings, given }: Pick<Session, "settings" | "given">,
  { run, history, baseline, other, against: base, isPullRequest }: FinishedRun,
  source?: PlannedTrials,
): Promise<Decision> {
  const decision = await decide({
    run,
    timeline: timelineOf(history, run.suiteName),
    against: other,
    pullRequest: !isPullRequest ? undefined : {
      hasThreshold: given.regressionThreshold !== undefined,
      accepted: base?.accepted ?? [],
      base: base && recordedBase(base),
    },
    threshold: settings.regressionThreshold,
    // A run that is stored as the baseline always exits 0, so extra trials would be wasted.
    confirm: settings.updateBaseline ? "never" : settings.confirm,
    source,
    baseline: baseline.stored,
  });
  if (!decision.isDuplicate) noteStandIns(decision.record, source?.standIns, decision.earlier.runs);
  return decision;
}

/** How the history names a merge base. It cannot name one that differs in more than the skill. */
function recordedBase(base: OtherSide): EvalRunRecord["base"] {
  const { name, skill, skillPath, commit } = base;
  if (!skill || base.agent || base.siblings) return undefined;
  return { name, skillHash: skill.hash, versionHash: skill.versionHash, skillPath, commit };
}

export interface Stored extends Pick<Result, "recording" | "problems"> {
  isBaselineUpdated: boolean;
  /** The runs of this suite that other processes have recorded since its history was read. */
  added: EvalRunRecord[];
}

/**
 * Writes the snapshot, the history line and the baseline. A write that fails is reported as a
 * problem, so that the user still sees the result. `spent` includes the gate's extra trials.
 */
export async function storeRun(
  session: Pick<Session, "project" | "settings" | "secrets" | "budget">,
  { skill, baseline, history }: FinishedRun,
  { record, isDuplicate }: Decision,
  spent?: Spent,
): Promise<Stored> {
  const { project, settings, secrets, budget } = session;
  budget.interrupt.throwIfAborted();
  if (spent && !isDuplicate) record.spent = spent;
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
  if (!isDuplicate && settings.record) {
    // The snapshot comes first, so that a crash cannot leave a line whose version was not kept.
    if (skill) {
      const snapshots = new Snapshots(project);
      await wrote(snapshots.folder, () => snapshots.save(skill, secrets));
    }
    const path = RunHistory.historyPath(record.member, project.historyDir);
    const append = (): void => void (added = appendLast(record, history, project.historyDir));
    recording = await wrote(path, append) ? "recorded" : "failed";
  }
  const isBaselineUpdated = settings.updateBaseline === true && isComplete(record) &&
    await wrote(baseline.path, () => {
      // A baseline that is older than the last accept is ignored, so it gets today's date.
      const timestamp = isDuplicate ? new Date().toISOString() : record.timestamp;
      const stored = { ...baselineOf(record), timestamp };
      replaceFile(baseline.path, `${JSON.stringify(stored, null, 2)}\n`);
    });
  return { recording, problems, isBaselineUpdated, added };
}

/**
 * Appends a run, and gives those that other processes recorded in the meantime. The run is dated
 * after them, so that each has an iteration number of its own.
 */
function appendLast(record: EvalRunRecord, known: JoinedHistory, dir: string): EvalRunRecord[] {
  const { member, suiteName } = record;
  const count = timelineOf(known, suiteName).runs.length;
  for (let history = known;; history = new HistoryFiles(dir).joined(member, record)) {
    const timeline = timelineOf(history, suiteName);
    record.timestamp = nextTimestamp(timeline);
    if (new RunHistory(member, dir).appendAt(record, history.size)) {
      return timeline.runs.slice(count);
    }
  }
}

export function resultOf(
  { settings, budget }: Pick<Session, "settings" | "budget">,
  finished: FinishedRun,
  { record, gate, baseline, earlier, reference }: Decision,
  { recording, isBaselineUpdated, added, problems: writeProblems }: Stored,
): Result {
  const { run, other, agent } = finished;
  const otherErrors = other && other.tasks !== run.tasks ? other.tasks.filter(errorOf).length : 0;
  const problems = [
    ...budget.stopped && (record.incomplete || otherErrors > 0)
      ? [`The run was stopped: ${budget.stopped}`]
      : [],
    ...otherErrors > 0
      ? [`${counted(otherErrors, "task")} could not be judged with ${other!.name}. Run it again.`]
      : [],
    ...writeProblems,
  ];
  const timeline = { ...earlier, runs: earlier.runs.concat(added, record) };
  const series = seriesOf(timeline, record);
  const note = settings.updateBaseline && record.incomplete
    ? "not stored: this run is not complete"
    : baseline.note;
  return {
    exitCode: exitCodeOf(gate.verdict, problems.length > 0, isBaselineUpdated),
    run,
    record,
    spent: record.spent ?? UNKNOWN_SPENT,
    timeline,
    gate,
    against: other,
    isPullRequest: finished.isPullRequest,
    problems,
    recording,
    isResumable: finished.isResumable ?? false,
    isLatest: recording === "recorded" ||
      record === timelineOf(finished.history, run.suiteName).runs.at(-1),
    best: bestActiveRun(reference),
    series,
    regression: detectRegression(seriesOf(timeline, {}).activeRuns, settings.regressionThreshold),
    convergence: detectConvergence(timeline.runs, finished.convergence),
    trend: detectTrend(series.runs),
    baseline: { ...baseline, path: finished.baseline.path, note, updated: isBaselineUpdated },
    provider: agent?.provider,
    model: agent?.model,
  };
}
