import {
  baselineOf,
  compareWithBaseline,
  whyIncomparable,
} from "../evals/baseline.ts";
import { detectConvergence, detectRegression } from "../evals/convergence.ts";
import type { GateResult, Trials } from "../evals/gate/gate.ts";
import { type EvalRunRecord, isComplete } from "../evals/record.ts";
import type { Against, BaselineResult, Result } from "../evals/result.ts";
import { aggregateOf, errorOf, recordOf, type Run } from "../evals/run.ts";
import { RunHistory } from "../evals/runHistory.ts";
import { bestOf, type Timeline, timelineOf } from "../evals/timeline.ts";
import { detectTrend } from "../evals/trend.ts";
import { verdictOn } from "../evals/verdict.ts";
import { convergenceOf } from "../project/settings.ts";
import type { Budget } from "../runner/budget.ts";
import type { Skill } from "../skills/skill.ts";
import { Snapshots } from "../skills/snapshots.ts";
import { EXIT, Interrupted } from "../support/errors.ts";
import { replaceFile, unwritable } from "../support/files.ts";
import { redact } from "../support/secrets.ts";
import { counted } from "../support/text.ts";
import type { Plan } from "./plan.ts";

/** A run whose tasks are done, whoever ran them. */
export interface Finished
  extends
    Pick<Plan, "project" | "settings" | "history" | "baseline" | "models"> {
  run: Run;
  /** The version that ran, to keep a snapshot of. */
  skill?: Skill;
  trials?: Trials;
  budget?: Budget;
  /** The other side of `--against`, once it has run. */
  other?: Against;
}

/** Reaches the verdict on a run, and stores what is to be kept. */
export async function conclude(finished: Finished): Promise<Result> {
  const { run, settings, other: against, budget, models } = finished;
  const { earlier, duplicate } = placeOf(
    run,
    timelineOf(finished.history, run.suiteName),
  );
  const threshold = settings.regressionThreshold;
  // Storing a baseline exits 0 whatever the gate finds, so it buys no evidence.
  const confirm = settings.updateBaseline ? "never" : settings.confirm;
  const trials = duplicate ? undefined : finished.trials;
  const gate = await verdictOn({
    run,
    timeline: earlier,
    against,
    threshold,
    confirm,
    trials,
  });
  if (duplicate?.verdict === "noise" && gate.verdict === "regression") {
    Object.assign(gate, { verdict: "noise", basis: "flaky" });
  }
  if (budget?.signal.reason instanceof Interrupted) throw budget.signal.reason;

  const measured = recordOf(run, new Date().toISOString());
  const baseline = judgeByBaseline(
    finished,
    measured,
    gate,
    earlier.acceptedAt,
  );
  const regressed = gate.verdict === "regression" ||
    baseline.comparison?.overall === "flag";
  const record = duplicate ?? {
    ...measured,
    verdict: regressed ? "regression" as const : gate.verdict,
    confirmed: gate.confirmed,
    noisy: gate.noisy || undefined,
  };

  const stored = await store(finished, record, duplicate !== undefined);
  const isUnjudged = measured.incomplete || gate.verdict === "inconclusive";
  const otherErrors = against && against.tasks !== run.tasks
    ? against.tasks.filter(errorOf).length
    : 0;
  const problems = [
    ...budget?.stopped && (isUnjudged || otherErrors > 0)
      ? [`The run was stopped: ${budget.stopped}`]
      : [],
    ...otherErrors > 0
      ? [
        `${counted(otherErrors, "task")} could not be judged with ${
          against!.name
        }. Run it again.`,
      ]
      : [],
    ...stored.problems,
  ];
  const timeline = { ...earlier, runs: [...earlier.runs, record] };
  return {
    run,
    record,
    timeline,
    gate,
    against,
    problems,
    best: bestOf(earlier),
    recording: stored.recording,
    regression: detectRegression(
      timeline.runs.slice(timeline.start),
      threshold,
    ),
    convergence: detectConvergence(timeline.runs, convergenceOf(settings)),
    trend: detectTrend(timeline.runs),
    baseline: { ...baseline, updated: stored.updated },
    provider: models?.agent.provider,
    model: models?.agent.model,
    exitCode: regressed && !stored.updated
      ? EXIT.regression
      : isUnjudged || problems.length > 0
      ? EXIT.noVerdict
      : EXIT.pass,
  };
}

/** A file that is recorded twice is judged again where it first stood. */
function placeOf(
  { runId }: Run,
  timeline: Timeline,
): { earlier: Timeline; duplicate?: EvalRunRecord } {
  const index = timeline.runs.findLastIndex((run) => run.runId === runId);
  if (index < 0) return { earlier: timeline };
  const earlier = {
    ...timeline,
    runs: timeline.runs.slice(0, index),
    start: Math.min(timeline.start, index),
  };
  return { earlier, duplicate: timeline.runs[index] };
}

function judgeByBaseline(
  { baseline, run, settings }: Finished,
  record: EvalRunRecord,
  gate: GateResult,
  acceptedAt?: string,
): BaselineResult {
  const { path, stored } = baseline;
  if (settings.updateBaseline && !isComplete(record)) {
    return { path, note: "not stored: this run is not complete" };
  }
  if (!stored) return { path };
  const why = whyIncomparable(stored, record, acceptedAt);
  if (why) return { path, note: `not compared: ${why}` };
  // A task that the gate ran again counts at its mean over all its trials.
  const extra = Map.groupBy(gate.extra, ({ fingerprint }) => fingerprint);
  const tasks = run.tasks.map((task) => ({
    ...task,
    trials: [
      ...task.trials,
      ...extra.get(task.fingerprint)?.map(({ trial }) => trial) ?? [],
    ],
  }));
  return { path, comparison: compareWithBaseline(stored, aggregateOf(tasks)) };
}

/** Writes the snapshot, the history line and the baseline. A failure costs no result. */
async function store(
  { project, settings, skill, baseline }: Finished,
  record: EvalRunRecord,
  isDuplicate: boolean,
): Promise<Pick<Result, "recording" | "problems"> & { updated: boolean }> {
  const problems: string[] = [];
  async function wrote(
    path: string,
    write: () => void | Promise<void>,
  ): Promise<boolean> {
    try {
      await write();
      return true;
    } catch (error) {
      problems.push(unwritable(path, error).message);
      return false;
    }
  }

  let recording: Result["recording"] = isDuplicate
    ? "already-recorded"
    : "skipped";
  if (!isDuplicate && !settings.noRecord) {
    // The snapshot comes first, so that no line names a version that a crash lost.
    if (skill) {
      await wrote(
        project.snapshotsDir,
        () => new Snapshots(project.snapshotsDir).save(skill),
      );
    }
    const history = new RunHistory(record.member, project.historyDir);
    const line = JSON.parse(redact(JSON.stringify(record)));
    recording = await wrote(history.path, () => history.append(line))
      ? "recorded"
      : "failed";
  }
  const updated = settings.updateBaseline === true && isComplete(record) &&
    await wrote(
      baseline.path,
      () =>
        replaceFile(
          baseline.path,
          `${JSON.stringify(baselineOf(record), null, 2)}\n`,
        ),
    );
  return { recording, problems, updated };
}
