import {
  type Baseline,
  compareWithBaseline,
  type Comparison,
  whyIncomparable,
} from "./baseline.ts";
import { Evidence, strongest } from "./gate/evidence.ts";
import { type GateInput, type GateResult, runGate, type TrialSource } from "./gate/gate.ts";
import type { Unit } from "./gate/units.ts";
import type { EvalRunRecord } from "../evals/record.ts";
import type { Against, BaselineResult } from "../engine/result.ts";
import { aggregateOf, errorOf, recordOf, type Run } from "../evals/run.ts";
import { candidatesOf, type Timeline } from "./timeline.ts";

export type VerdictInput =
  & Pick<GateInput, "threshold" | "confirm" | "trials">
  & {
    run: Run;
    /** The earlier runs. */
    timeline: Timeline;
    against?: Against;
  };

/** Puts a run through the gate: against a git ref if one ran, then against its history. */
export async function verdictOn(
  { run, timeline, against, ...options }: VerdictInput,
): Promise<GateResult> {
  // The gate counts a task with no trials as passed, so a regression that it
  // finds in an incomplete run would hold whatever those tasks had done.
  const tasks = run.tasks.map((task) => errorOf(task) ? { ...task, trials: [] } : task);
  const history = timeline.runs.slice(timeline.start);
  const accepted = timeline.acceptedAt ? timeline.runs[timeline.start] : undefined;
  const input = { ...options, run: recordOf({ ...run, tasks }, ""), tasks, history, accepted };

  const judged = against?.skillHash ? against.tasks.filter((task) => !errorOf(task)) : [];
  const byRef = judged.length === 0 ? undefined : await runGate({
    ...input,
    candidates: [recordOf({ ...run, skillHash: against!.skillHash, tasks: judged }, "")],
  });
  if (byRef?.verdict === "regression") return byRef;

  // A narrowed run is set beside the history only to name the tasks that flipped.
  const byHistory = await runGate({
    ...input,
    candidates: candidatesOf(timeline),
    ...(run.narrowed && { confirm: "never" }),
  });
  if (run.narrowed) byHistory.verdict = "narrowed";
  const isAlarmed = ["regression", "inconclusive", "noise"].includes(byHistory.verdict);
  const isRefCutShort = byRef?.verdict === "inconclusive" && byHistory.verdict !== "regression";
  const gate = byRef && (isRefCutShort || !isAlarmed) ? byRef : byHistory;
  return {
    ...gate,
    verdict: input.run.incomplete && gate.verdict !== "regression" ? "incomplete" : gate.verdict,
    extra: [...byRef?.extra ?? [], ...byHistory.extra],
    extraTrials: (byRef?.extraTrials ?? 0) + byHistory.extraTrials,
    noise: strongest([byHistory.noise, byRef?.noise]),
  };
}

/** The verdict on results that are in the history already. Their extra trials are not run again. */
export function asRecorded(gate: GateResult, { verdict, confirmed }: EvalRunRecord): GateResult {
  if (verdict === "noise" && gate.verdict === "regression") {
    return { ...gate, verdict, basis: "flaky" };
  }
  // With no drop, there is no earlier run left to be below: this one was accepted.
  return confirmed && gate.drop
    ? { ...gate, verdict: "regression", basis: "already-confirmed", confirmed }
    : gate;
}

export interface BaselineInput {
  stored?: Baseline;
  run: Run;
  record: EvalRunRecord;
  gate: GateResult;
  trials?: TrialSource;
  acceptedAt?: string;
}

export interface BaselineVerdict extends Pick<BaselineResult, "comparison" | "note"> {
  /** The gate's result, with any trials that were run for the baseline. */
  gate: GateResult;
}

const FLAKY_TRIALS = 6;

/** Compares a run with its baseline. A task that was run again counts at its mean. */
export async function verdictByBaseline(
  { stored, run, record, gate, trials, acceptedAt }: BaselineInput,
): Promise<BaselineVerdict> {
  if (!stored) return { gate };
  const unsettled = "not compared: the check of a drop was cut short";
  if (gate.verdict === "inconclusive") return { gate, note: unsettled };
  if (gate.verdict === "noise" && !trials) {
    return { gate, note: "not compared: this run was cleared when it was recorded" };
  }
  const why = whyIncomparable(stored, record, acceptedAt);
  if (why) return { gate, note: `not compared: ${why}` };

  const compare = ({ extra }: GateResult): Comparison => {
    const byTask = Map.groupBy(extra, ({ fingerprint }) => fingerprint);
    const tasks = run.tasks.map((task) => ({
      ...task,
      trials: [...task.trials, ...byTask.get(task.fingerprint)?.map(({ trial }) => trial) ?? []],
    }));
    return compareWithBaseline(stored, aggregateOf(tasks));
  };
  const first = compare(gate);
  if (!trials || gate.verdict !== "noise" || first.overall === "pass") {
    return { gate, comparison: first };
  }

  // The gate stops at a task's first pass, which leaves its mean at a half or
  // less. In a small suite that alone would fail the baseline.
  const more = new Evidence(trials.current);
  const reruns = gate.flaky.flatMap((unit) => Array<Unit>(FLAKY_TRIALS).fill(unit));
  await Promise.all(reruns.map((unit) => more.gather(unit)));
  const longer = {
    ...gate,
    extra: [...gate.extra, ...more.all],
    extraTrials: gate.extraTrials + more.all.length,
  };
  const comparison = compare(longer);
  if (comparison.overall === "pass" || more.lastError === undefined) {
    return { gate: longer, comparison };
  }
  const errors = { current: more.lastError };
  return { gate: { ...longer, verdict: "inconclusive", errors }, note: unsettled };
}
