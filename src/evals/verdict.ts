import {
  type Baseline,
  compareWithBaseline,
  type Comparison,
  whyIncomparable,
} from "./baseline.ts";
import { strongest } from "./gate/evidence.ts";
import { type GateInput, type GateResult, runGate, type Trials } from "./gate/gate.ts";
import type { EvalRunRecord } from "./record.ts";
import type { Against, BaselineResult } from "./result.ts";
import { aggregateOf, errorOf, isJudged, recordOf, type Run } from "./run.ts";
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

export interface BaselineInput {
  stored?: Baseline;
  run: Run;
  record: EvalRunRecord;
  /** Any trials that are run here are added to its own. */
  gate: GateResult;
  trials?: Trials;
  acceptedAt?: string;
}

const FLAKY_TRIALS = 6;

/** Compares a run with its baseline. A task that was run again counts at its mean. */
export async function verdictByBaseline(
  { stored, run, record, gate, trials, acceptedAt }: BaselineInput,
): Promise<Pick<BaselineResult, "comparison" | "note">> {
  if (!stored) return {};
  const why = whyIncomparable(stored, record, acceptedAt);
  if (why) return { note: `not compared: ${why}` };

  const compare = (): Comparison => {
    const extra = Map.groupBy(gate.extra, ({ fingerprint }) => fingerprint);
    const tasks = run.tasks.map((task) => ({
      ...task,
      trials: [...task.trials, ...extra.get(task.fingerprint)?.map(({ trial }) => trial) ?? []],
    }));
    return compareWithBaseline(stored, aggregateOf(tasks));
  };
  // The gate stops at a task's first pass, which leaves its mean at a half or
  // less. In a small suite that alone would fail the baseline.
  if (trials && gate.verdict === "noise" && compare().overall === "flag") {
    await Promise.all(
      gate.flaky.flatMap(({ fingerprint }) =>
        Array.from({ length: FLAKY_TRIALS }, async () => {
          const trial = await trials.current(fingerprint);
          if (!isJudged(trial)) return;
          gate.extra.push({ fingerprint, trial });
          gate.extraTrials++;
        })
      ),
    );
  }
  return { comparison: compare() };
}
