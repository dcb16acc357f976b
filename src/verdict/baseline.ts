import * as v from "valibot";
import { exceeds, round } from "../support/numbers.ts";
import { counted, quoted } from "../support/text.ts";
import { type EvalRunRecord, isComplete } from "../evals/record.ts";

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

/** In the shape that agenthood gives it. */
export interface Comparison {
  overall: "pass" | "flag";
  regressions: MetricChange[];
  improvements: MetricChange[];
  unchanged: MetricChange[];
  /** Metrics that only one side has. */
  missingMetrics: string[];
}

const TOLERANCE = 0.1;

export function baselineOf(
  { member, suiteName, timestamp, taskCount, aggregate }: EvalRunRecord,
): Baseline {
  return { member, suiteName, timestamp, taskCount, aggregate };
}

/** Why a baseline says nothing about this run; nothing if it can be compared. */
export function whyIncomparable(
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

export function compareWithBaseline(
  { aggregate: before }: Baseline,
  now: Record<string, number>,
): Comparison {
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
