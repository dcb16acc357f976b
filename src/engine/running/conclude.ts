import { detectConvergence, detectRegression } from "../../evals/convergence.ts";
import { errorOf, type Run } from "../../evals/run.ts";
import { UNKNOWN_SPENT } from "../../evals/spent.ts";
import type { Runner } from "../../runner/runner.ts";
import type { Skill } from "../../skills/skill.ts";
import { counted } from "../../support/text.ts";
import type { Against } from "../../verdict/compare.ts";
import { decide, exitCodeOf } from "../../verdict/decide.ts";
import type { TrialSource } from "../../verdict/gate/extraTrials.ts";
import type { Membership } from "../../verdict/gate/stake.ts";
import { bestOf, seriesOf } from "../../verdict/series.ts";
import { timelineOf } from "../../verdict/timeline.ts";
import { detectTrend } from "../../verdict/trend.ts";
import type { Plan } from "../planning/plan.ts";
import type { Result } from "../result.ts";
import { pullRequestOf } from "./otherSide.ts";
import { storeRun } from "./storeRun.ts";

/** A run whose tasks are done, whoever ran them. */
export interface CompletedRun extends
  Pick<
    Plan,
    "session" | "convergence" | "history" | "baseline" | "agent" | "against" | "isPullRequest"
  > {
  run: Run;
  /** The version that ran, to keep a snapshot of. */
  skill?: Skill;
  source?: TrialSource;
  /** Its part in the command's error budget, which it leaves once it has a verdict. */
  membership?: Membership;
  /** Resolves when the runs that are to be recorded before it have been. */
  turn?: Promise<unknown>;
  /** Knows what was spent, once the extra trials are done. */
  runner?: Runner;
  /** The other side of `--against`, once it has run. */
  other?: Against;
  /** Whether `--resume` can finish this run. */
  isResumable?: boolean;
}

/** Has the verdict on a run decided, and stores what is to be kept. */
export async function conclude(completed: CompletedRun): Promise<Result> {
  const { run, session, other: against, agent, isPullRequest } = completed;
  const { settings, budget } = session;
  const whole = timelineOf(completed.history, run.suiteName);
  const threshold = settings.regressionThreshold;
  const { record, gate, baseline, earlier, bar, isDuplicate } = await decide({
    run,
    timeline: whole,
    against,
    pullRequest: isPullRequest ? pullRequestOf(session, completed.against) : undefined,
    threshold,
    // Storing a baseline exits 0 whatever the gate finds, so it buys no evidence.
    confirm: settings.updateBaseline ? "never" : settings.confirm,
    source: completed.source,
    baseline: completed.baseline.stored,
  }).finally(completed.membership?.leave);
  await completed.turn;
  budget.interrupt.throwIfAborted();
  if (completed.runner && !isDuplicate) record.spent = completed.runner.spent;
  const { recording, updated, added, problems: unstored } = await storeRun(
    completed,
    record,
    isDuplicate,
  );

  const otherErrors = against && against.tasks !== run.tasks
    ? against.tasks.filter(errorOf).length
    : 0;
  const problems = [
    ...budget.stopped && (record.incomplete || otherErrors > 0)
      ? [`The run was stopped: ${budget.stopped}`]
      : [],
    ...otherErrors > 0
      ? [`${counted(otherErrors, "task")} could not be judged with ${against!.name}. Run it again.`]
      : [],
    ...unstored,
  ];
  const timeline = { ...earlier, runs: earlier.runs.concat(added, record) };
  const series = seriesOf(timeline, record);
  const note = settings.updateBaseline && record.incomplete
    ? "not stored: this run is not complete"
    : baseline.note;
  return {
    exitCode: exitCodeOf(gate.verdict, problems.length > 0, updated),
    run,
    record,
    spent: record.spent ?? UNKNOWN_SPENT,
    timeline,
    gate,
    against,
    isPullRequest,
    problems,
    recording,
    isResumable: completed.isResumable ?? false,
    isLatest: recording === "recorded" || record === whole.runs.at(-1),
    best: bestOf(bar),
    series,
    regression: detectRegression(seriesOf(timeline, {}).standing, threshold),
    convergence: detectConvergence(timeline.runs, completed.convergence),
    trend: detectTrend(series.runs),
    baseline: { ...baseline, path: completed.baseline.path, note, updated },
    provider: agent?.provider,
    model: agent?.model,
  };
}
