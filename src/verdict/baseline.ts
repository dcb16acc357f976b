// A baseline is a stored set of mean scores. A run fails if one of its scores is far below it.

import * as v from "valibot";
import { type EvalRunRecord, isComplete, isUnfinished, type Verdict } from "../evals/record.ts";
import { aggregateOf, type Run } from "../evals/run.ts";
import { exceeds, round } from "../support/numbers.ts";
import { counted, quoted } from "../support/text.ts";
import { CutShort, type ExtraTrials } from "./gate/extraTrials.ts";
import type { CheckRef } from "./rates.ts";

export const BaselineSchema = v.object({
  member: v.string(),
  suiteName: v.string(),
  timestamp: v.pipe(
    v.string(),
    v.check((text) => !Number.isNaN(Date.parse(text)), "expected an ISO date."),
  ),
  taskCount: v.number(),
  aggregate: v.record(v.string(), v.pipe(v.number(), v.minValue(0), v.maxValue(1))),
});

export type Baseline = v.InferOutput<typeof BaselineSchema>;

export interface MetricChange {
  metric: string;
  current: number;
  baseline: number;
  delta: number;
}

/**
 * How a run's scores differ from the baseline's. The fields are those of agenthood's JSON report.
 */
export interface BaselineComparison {
  overall: "pass" | "flag";
  regressions: MetricChange[];
  improvements: MetricChange[];
  unchanged: MetricChange[];
  /** Metrics that are in the run or in the baseline, but not in both. */
  missingMetrics: string[];
}

/**
 * A score may move this far from the baseline and count as unchanged. docs/verdicts.md promises
 * 0.1.
 */
const TOLERANCE = 0.1;

export function baselineOf(
  { member, suiteName, timestamp, taskCount, aggregate }: EvalRunRecord,
): Baseline {
  return { member, suiteName, timestamp, taskCount, aggregate };
}

/** Why the baseline cannot be compared with this run. Returns nothing if it can. */
function whyIncomparable(
  baseline: Baseline,
  run: EvalRunRecord,
  acceptedAt?: string,
): string | undefined {
  if (!isComplete(run)) return "this run is not complete";
  if (baseline.suiteName !== run.suiteName) {
    return `it is from the suite ${quoted(baseline.suiteName)}`;
  }
  if (baseline.taskCount !== run.taskCount) {
    return `it has ${counted(baseline.taskCount, "task")}, not ${run.taskCount}`;
  }
  if (acceptedAt && Date.parse(baseline.timestamp) < Date.parse(acceptedAt)) {
    return "it is older than the last accept";
  }
  if (!Object.keys(run.aggregate).some((metric) => Object.hasOwn(baseline.aggregate, metric))) {
    return "it has no metric in common with this run";
  }
}

function compareWithBaseline(
  { aggregate: before }: Baseline,
  now: Record<string, number>,
): BaselineComparison {
  const metrics = [...new Set([...Object.keys(now), ...Object.keys(before)])];
  const inBoth = (metric: string): boolean =>
    Object.hasOwn(now, metric) && Object.hasOwn(before, metric);
  const changes = metrics.filter(inBoth).map((metric) => ({
    metric,
    current: now[metric],
    baseline: before[metric],
    delta: round(now[metric] - before[metric], 4),
  }));
  const regressions = changes.filter(({ delta }) => exceeds(-delta, TOLERANCE));
  return {
    overall: regressions.length > 0 ? "flag" : "pass",
    regressions,
    improvements: changes.filter(({ delta }) => exceeds(delta, TOLERANCE)),
    unchanged: changes.filter(({ delta }) => !exceeds(Math.abs(delta), TOLERANCE)),
    missingMetrics: metrics.filter((metric) => !inBoth(metric)),
  };
}

export interface BaselineFinding {
  comparison?: BaselineComparison;
  /** Why a stored baseline was not compared, or a new one not stored. */
  note?: string;
}

interface BaselineInput {
  stored?: Baseline;
  run: Run;
  record: EvalRunRecord;
  verdict: Verdict;
  /** The tasks that did worse, and were not found to be broken. */
  doubtful: CheckRef[];
  trials: ExtraTrials;
  acceptedAt?: string;
}

/** With this many more trials, one unlucky failure is at most a seventh of a task's mean. */
const FLAKY_TRIALS = 6;

/**
 * Compares a run with its baseline. A task with extra trials counts at its mean over all trials.
 */
export async function checkBaseline(
  { stored, run, record, verdict, doubtful, trials, acceptedAt }: BaselineInput,
): Promise<BaselineFinding & { isCutShort?: boolean }> {
  if (!stored) return {};
  const cutShort = { note: "not compared: the check of a drop is not finished", isCutShort: true };
  if (isUnfinished(verdict)) return { note: cutShort.note };
  const isCleared = verdict === "noise";
  if (isCleared && !trials.source) {
    return { note: "not compared: this run was cleared when it was recorded" };
  }
  const why = whyIncomparable(stored, record, acceptedAt);
  if (why) return { note: `not compared: ${why}` };

  const compare = (): BaselineComparison =>
    compareWithBaseline(
      stored,
      aggregateOf(run.tasks.map((task) => ({
        ...task,
        trials: [...task.trials, ...trials.of(task)],
      }))),
    );
  if (!isCleared || compare().overall === "pass") return { comparison: compare() };

  // The gate found the drop to be noise, but it stops as early as it can. A flaky task may be left
  // with one pass and one failure, which in a small suite is enough to fail the baseline. So those
  // tasks get more trials first.
  try {
    await trials.runWave(
      doubtful.flatMap(({ fingerprint }) => Array(FLAKY_TRIALS).fill({ fingerprint })),
    );
    return { comparison: compare() };
  } catch (error) {
    if (error instanceof CutShort) return cutShort;
    throw error;
  }
}
