import { type EvalRunRecord, isUnfinished, type Verdict } from "../evals/record.ts";
import { aggregateOf, type Run } from "../evals/run.ts";
import {
  type Baseline,
  compareWithBaseline,
  type Comparison,
  whyIncomparable,
} from "./baseline.ts";
import { CutShort, type ExtraTrials } from "./gate/extraTrials.ts";
import type { Unit } from "./gate/units.ts";

export interface BaselineFinding {
  comparison?: Comparison;
  /** Why a stored baseline was not compared, or a new one not stored. */
  note?: string;
}

interface BaselineInput {
  stored?: Baseline;
  run: Run;
  record: EvalRunRecord;
  verdict: Verdict;
  /** The tasks that did worse, and were not found to be broken. */
  doubtful: Unit[];
  trials: ExtraTrials;
  acceptedAt?: string;
}

const FLAKY_TRIALS = 6;

/** Compares a run with its baseline. A task that was run again counts at its mean. */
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

  const compare = (): Comparison =>
    compareWithBaseline(
      stored,
      aggregateOf(run.tasks.map((task) => ({
        ...task,
        trials: [...task.trials, ...trials.of(task)],
      }))),
    );
  if (!isCleared || compare().overall === "pass") return { comparison: compare() };

  // The gate stops as soon as it can, which may leave a flaky task's mean at a
  // half or less. In a small suite that alone would fail the baseline.
  try {
    await trials.gather(
      doubtful.flatMap(({ fingerprint }) => Array(FLAKY_TRIALS).fill({ fingerprint })),
    );
    return { comparison: compare() };
  } catch (error) {
    if (error instanceof CutShort) return cutShort;
    throw error;
  }
}
