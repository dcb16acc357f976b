import type { EvalRunRecord } from "../evals/record.ts";
import { aggregateOf, errorOf, recordOf, type Run, type TaskRun } from "../evals/run.ts";
import {
  type Baseline,
  compareWithBaseline,
  type Comparison,
  whyIncomparable,
} from "./baseline.ts";
import { Evidence, strongest } from "./gate/evidence.ts";
import { type GateInput, type GateResult, runGate, type TrialSource } from "./gate/gate.ts";
import type { Unit } from "./gate/units.ts";
import { candidatesOf, nextTimestamp, type Timeline } from "./timeline.ts";

/** The same tasks, run on the skill at a git ref or with no skill. */
export interface Against {
  name: string;
  /** Nothing for no skill. */
  skillHash?: string;
  tasks: TaskRun[];
}

export interface BaselineFinding {
  comparison?: Comparison;
  /** Why a stored baseline was not compared, or a new one not stored. */
  note?: string;
}

export interface Decision {
  /** The run's history line, with its verdict. */
  record: EvalRunRecord;
  gate: GateResult;
  baseline: BaselineFinding;
  /** The runs before it. */
  earlier: Timeline;
  /** Whether these results are in the history already. */
  isDuplicate: boolean;
}

/** Decides the verdict on a run. All its I/O is the extra trials that it is given a way to run. */
export async function decide(input: VerdictInput & { baseline?: Baseline }): Promise<Decision> {
  const { run } = input;
  const { earlier, duplicate } = placeOf(run, input.timeline);
  const trials = duplicate ? undefined : input.trials;
  const ruled = await verdictOn({ ...input, timeline: earlier, trials });
  const measured = recordOf(run, nextTimestamp(earlier));
  const { gate, ...baseline } = await verdictByBaseline({
    stored: input.baseline,
    run,
    record: measured,
    gate: duplicate ? asRecorded(ruled, duplicate) : ruled,
    trials,
    acceptedAt: earlier.acceptedAt,
  });
  // Until its check is finished a run does not count, or resuming would count it twice.
  if (gate.verdict === "inconclusive") measured.incomplete = true;
  const verdict = baseline.comparison?.overall === "flag" ? "regression" : gate.verdict;
  const record = duplicate ??
    { ...measured, verdict, confirmed: gate.confirmed, noise: gate.noise };
  return { record, gate, baseline, earlier, isDuplicate: duplicate !== undefined };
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

type VerdictInput =
  & Pick<GateInput, "threshold" | "confirm" | "trials">
  & {
    run: Run;
    /** The earlier runs. */
    timeline: Timeline;
    against?: Against;
  };

/** Puts a run through the gate: against a git ref if one ran, then against its history. */
async function verdictOn(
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
function asRecorded(gate: GateResult, { verdict, confirmed }: EvalRunRecord): GateResult {
  if (verdict === "noise" && gate.verdict === "regression") {
    return { ...gate, verdict, basis: "flaky" };
  }
  // With no drop, there is no earlier run left to be below: this one was accepted.
  return confirmed && gate.drop
    ? { ...gate, verdict: "regression", basis: "already-confirmed", confirmed }
    : gate;
}

interface BaselineInput {
  stored?: Baseline;
  run: Run;
  record: EvalRunRecord;
  gate: GateResult;
  trials?: TrialSource;
  acceptedAt?: string;
}

interface BaselineVerdict extends BaselineFinding {
  /** The gate's result, with any trials that were run for the baseline. */
  gate: GateResult;
}

const FLAKY_TRIALS = 6;

/** Compares a run with its baseline. A task that was run again counts at its mean. */
async function verdictByBaseline(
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
