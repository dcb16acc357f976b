import { type EvalRunRecord, versionIdOf } from "../evals/record.ts";
import { aggregateOf, type Run } from "../evals/run.ts";
import {
  type Baseline,
  compareWithBaseline,
  type Comparison,
  whyIncomparable,
} from "./baseline.ts";
import { CutShort, type Evidence } from "./gate/evidence.ts";
import type { Ruling } from "./gate/gate.ts";
import type { RunTrial } from "./gate/inquiry.ts";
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
  ruling: Ruling;
  /** The tasks that did worse, and were not found to be broken. */
  doubtful: Unit[];
  evidence: Evidence;
  rerun?: RunTrial;
  acceptedAt?: string;
}

const FLAKY_TRIALS = 6;

/** Compares a run with its baseline. A task that was run again counts at its mean. */
export async function checkBaseline(
  { stored, run, record, ruling, doubtful, evidence, rerun, acceptedAt }: BaselineInput,
): Promise<BaselineFinding & { isCutShort?: boolean }> {
  if (!stored) return {};
  const cutShort = { note: "not compared: the check of a drop was cut short", isCutShort: true };
  if (ruling.verdict === "inconclusive") return cutShort;
  const isCleared = ruling.verdict === "noise";
  if (isCleared && !rerun) {
    return { note: "not compared: this run was cleared when it was recorded" };
  }
  const why = whyIncomparable(stored, record, acceptedAt);
  if (why) return { note: `not compared: ${why}` };

  const version = versionIdOf(run)!;
  const compare = (): Comparison =>
    compareWithBaseline(
      stored,
      aggregateOf(run.tasks.map((task) => ({
        ...task,
        trials: [...task.trials, ...evidence.trials(version, task.fingerprint)],
      }))),
    );
  if (!isCleared || compare().overall === "pass") return { comparison: compare() };

  // The gate stops as soon as it can, which may leave a flaky task's mean at a
  // half or less. In a small suite that alone would fail the baseline.
  const wave = doubtful.flatMap(({ fingerprint }) => Array<string>(FLAKY_TRIALS).fill(fingerprint));
  try {
    const current = { version, side: "current", run: rerun! } as const;
    const trials = await evidence.gather(wave.map((fingerprint) => [current, fingerprint]));
    const comparison = compare();
    return comparison.overall === "pass" || trials.every(Boolean) ? { comparison } : cutShort;
  } catch (error) {
    if (error instanceof CutShort) return cutShort;
    throw error;
  }
}
