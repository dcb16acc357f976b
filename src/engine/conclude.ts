import { detectConvergence, detectRegression } from "../evals/convergence.ts";
import type { TrialSource } from "../verdict/gate/gate.ts";
import type { EvalRunRecord } from "../evals/record.ts";
import type { Against, Result } from "./result.ts";
import { errorOf, recordOf, type Run } from "../evals/run.ts";
import { bestOf, nextTimestamp, type Timeline, timelineOf } from "../verdict/timeline.ts";
import { detectTrend } from "../verdict/trend.ts";
import { asRecorded, verdictByBaseline, verdictOn } from "../verdict/decide.ts";
import { convergenceOf } from "../cli/options.ts";
import type { Budget } from "../runner/budget.ts";
import type { Skill } from "../skills/skill.ts";
import { EXIT, Interrupted } from "../support/errors.ts";
import { counted } from "../support/text.ts";
import type { Plan } from "./plan.ts";
import { store } from "./store.ts";

/** A run whose tasks are done, whoever ran them. */
export interface CompletedRun
  extends Pick<Plan, "project" | "settings" | "history" | "baseline" | "models"> {
  run: Run;
  /** The version that ran, to keep a snapshot of. */
  skill?: Skill;
  trials?: TrialSource;
  budget?: Budget;
  /** The other side of `--against`, once it has run. */
  other?: Against;
  /** Whether `--resume` can finish this run. */
  isResumable?: boolean;
}

/** Reaches the verdict on a run, and stores what is to be kept. */
export async function conclude(finished: CompletedRun): Promise<Result> {
  const { run, settings, other: against, budget, models, isResumable = false } = finished;
  const whole = timelineOf(finished.history, run.suiteName);
  const { earlier, duplicate } = placeOf(run, whole);
  const threshold = settings.regressionThreshold;
  // Storing a baseline exits 0 whatever the gate finds, so it buys no evidence.
  const confirm = settings.updateBaseline ? "never" : settings.confirm;
  const trials = duplicate ? undefined : finished.trials;

  const ruled = await verdictOn({ run, timeline: earlier, against, threshold, confirm, trials });
  const measured = recordOf(run, nextTimestamp(earlier));
  const { gate, ...baseline } = await verdictByBaseline({
    stored: finished.baseline.stored,
    run,
    record: measured,
    gate: duplicate ? asRecorded(ruled, duplicate) : ruled,
    trials,
    acceptedAt: earlier.acceptedAt,
  });
  // Until its check is finished a run does not count, or resuming would count it twice.
  if (gate.verdict === "inconclusive") measured.incomplete = true;
  if (budget?.signal.reason instanceof Interrupted) throw budget.signal.reason;

  const regressed = gate.verdict === "regression" || baseline.comparison?.overall === "flag";
  const { confirmed, noise } = gate;
  const record = duplicate ??
    { ...measured, verdict: regressed ? "regression" as const : gate.verdict, confirmed, noise };
  const { recording, updated, problems: unstored } = await store(
    finished,
    record,
    duplicate !== undefined,
  );

  const otherErrors = against && against.tasks !== run.tasks
    ? against.tasks.filter(errorOf).length
    : 0;
  const problems = [
    ...budget?.stopped && (record.incomplete || otherErrors > 0)
      ? [`The run was stopped: ${budget.stopped}`]
      : [],
    ...otherErrors > 0
      ? [`${counted(otherErrors, "task")} could not be judged with ${against!.name}. Run it again.`]
      : [],
    ...unstored,
  ];
  const isUnjudged = record.incomplete || problems.length > 0;
  const timeline = { ...earlier, runs: earlier.runs.concat(record) };
  const note = settings.updateBaseline && record.incomplete
    ? "not stored: this run is not complete"
    : baseline.note;
  return {
    run,
    record,
    timeline,
    gate,
    against,
    problems,
    recording,
    isResumable,
    isLatest: recording === "recorded" || record === whole.runs.at(-1),
    best: bestOf(earlier),
    regression: detectRegression(timeline.runs.slice(timeline.start), threshold),
    convergence: detectConvergence(timeline.runs, convergenceOf(settings)),
    trend: detectTrend(timeline.runs),
    baseline: { ...baseline, path: finished.baseline.path, note, updated },
    provider: models?.agent.provider,
    model: models?.agent.model,
    exitCode: regressed && !updated ? EXIT.regression : isUnjudged ? EXIT.noVerdict : EXIT.pass,
  };
}

/** Results that are recorded twice are judged again where they first stood. */
function placeOf(
  { runId }: Run,
  timeline: Timeline,
): { earlier: Timeline; duplicate?: EvalRunRecord } {
  const index = timeline.runs.findLastIndex((run) => run.runId === runId);
  if (index < 0 || timeline.runs[index].verdict === "inconclusive") return { earlier: timeline };
  const earlier = {
    ...timeline,
    runs: timeline.runs.slice(0, index),
    start: Math.min(timeline.start, index),
  };
  return { earlier, duplicate: timeline.runs[index] };
}
