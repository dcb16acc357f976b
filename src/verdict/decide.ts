import { type EvalRunRecord, isUnfinished, type Verdict } from "../evals/record.ts";
import { errorOf, recordOf, type Run } from "../evals/run.ts";
import { EXIT } from "../support/errors.ts";
import { exceeds } from "../support/numbers.ts";
import { type Baseline, type BaselineFinding, checkBaseline } from "./baseline.ts";
import { type CompareOptions, compareRun, type Gain, isPass } from "./compare.ts";
import type { Drop } from "./gate/alarm.ts";
import { ExtraTrials, type TrialSource } from "./gate/extraTrials.ts";
import {
  evidenceOf,
  type Findings,
  findingsOf,
  marginOf,
  type TaskEvidence,
} from "./gate/findings.ts";
import type { Basis, Ruling } from "./gate/gate.ts";
import { provenChecks } from "./rates.ts";
import { nextTimestamp, referenceSeries, type Series, seriesOf, type Timeline } from "./series.ts";

export interface DecisionInput extends CompareOptions {
  run: Run;
  timeline: Timeline;
  baseline?: Baseline;
  source?: TrialSource;
}

export interface GateResult extends Findings {
  verdict: Verdict;
  basis?: Basis;
  drop?: Drop;
  /** A run of the version that the broken tasks pass on. */
  old?: EvalRunRecord;
  gain?: Gain;
  /** For a noisy suite that passed, how large a real drop could have been missed. */
  margin?: number;
  /** How many extra trials were judged, on every version. */
  extraTrials: number;
  evidence: TaskEvidence[];
  /** With `inconclusive`, the last error of an extra trial on each version. */
  errors?: ExtraTrials["errors"];
}

export interface Decision {
  /** The run's history line, with its verdict. */
  record: EvalRunRecord;
  gate: GateResult;
  baseline: BaselineFinding;
  /** The runs before this one. */
  earlier: Timeline;
  /** The series that this run was compared with. */
  reference: Series;
  /** Whether these results are in the history already. */
  isDuplicate: boolean;
}

const EXIT_CODES: Record<Verdict, number> = {
  "regression": EXIT.regression,
  "undecided": EXIT.noVerdict,
  "inconclusive": EXIT.noVerdict,
  "incomplete": EXIT.noVerdict,
  "first-run": EXIT.pass,
  "narrowed": EXIT.pass,
  "noise": EXIT.pass,
  "pass": EXIT.pass,
};

/**
 * The exit code for a verdict. Problems turn a pass into "no verdict", but never hide a regression.
 * A run that was stored as the baseline passes whatever its verdict.
 */
export function exitCodeOf(verdict: Verdict, hasProblems = false, isBaseline = false): number {
  const code = isBaseline ? EXIT.pass : EXIT_CODES[verdict];
  return code === EXIT.pass && hasProblems ? EXIT.noVerdict : code;
}

/** Decides the verdict on a run. It does no I/O, apart from the extra trials that `source` runs. */
export async function decide(given: DecisionInput): Promise<Decision> {
  const { run, threshold } = given;
  const { earlier, duplicate } = findDuplicate(run, given.timeline);
  const reference = duplicate
    ? referenceAtTheTime(duplicate, given.timeline, earlier)
    : referenceSeries(earlier, run);
  const measured = recordOf(run, nextTimestamp(earlier));

  // A task with an error in any of its trials is treated as not judged at all.
  const tasks = run.tasks.map((task) => errorOf(task) ? { ...task, trials: [] } : task);
  const judged = measured.incomplete ? recordOf({ ...run, tasks }, "") : measured;
  const trials = new ExtraTrials(judged, tasks, duplicate ? undefined : given.source);
  const { drop, past, gain, ...ruled } = await compareRun(
    judged,
    earlier,
    reference,
    trials,
    given,
  );
  const ruling = duplicate ? asRecorded(ruled, duplicate, drop) : ruled;
  const findings = findingsOf(judged, ruling, drop, past, trials);
  const { isCutShort, ...baseline } = await checkBaseline({
    stored: given.baseline,
    run,
    record: measured,
    verdict: ruling.verdict,
    doubtful: [...findings.flaky, ...findings.worse],
    trials,
    acceptedAt: given.baseline && seriesOf(earlier, run).acceptedAt,
  });

  const { verdict, basis } = finalVerdict(ruling, measured, {
    isBelowBaseline: baseline.comparison?.overall === "flag",
    hasSlowed: hasSlowed(measured, drop?.reference, threshold),
    isCutShort,
  });
  const record = duplicate ?? {
    ...measured,
    // A run whose extra trials did not finish is marked incomplete. Otherwise it would count twice
    // after `--resume`.
    ...(isUnfinished(verdict) && { incomplete: true }),
    verdict,
    confirmed: ruling.confirmed,
    cleared: ruling.cleared,
    base: verdict === "regression" ? given.pullRequest?.base : undefined,
    noise: trials.noise,
    reruns: trials.count > 0 ? trials.reruns() : undefined,
  };
  const gate: GateResult = {
    ...findings,
    verdict,
    basis,
    drop,
    old: ruling.old?.run,
    gain,
    margin: isPass(verdict) ? marginOf(judged, past, trials, threshold) : undefined,
    extraTrials: trials.count,
    evidence: evidenceOf(judged, findings, trials, ruling.old),
    errors: verdict === "inconclusive" ? trials.errors : undefined,
  };
  return { record, gate, baseline, earlier, reference, isDuplicate: duplicate !== undefined };
}

/**
 * Combines the gate's ruling with what was found outside the gate. The first rule that fits wins.
 */
function finalVerdict(
  ruling: Ruling,
  run: EvalRunRecord,
  found: { isBelowBaseline: boolean; hasSlowed: boolean; isCutShort?: boolean },
): Pick<Ruling, "verdict" | "basis"> {
  if (ruling.verdict === "regression") return ruling;
  if (found.isBelowBaseline) return { verdict: "regression", basis: "baseline" };
  if (run.incomplete) return { verdict: "incomplete" };
  if (found.hasSlowed) return { verdict: "inconclusive", basis: "timeouts" };
  return found.isCutShort ? { verdict: "inconclusive" } : ruling;
}

/**
 * Whether more than the threshold of the tasks timed out, when none did in the reference run.
 * Without this rule, resuming until every task finishes would hide an edit that makes the agent
 * hang.
 */
function hasSlowed(
  run: EvalRunRecord,
  reference: EvalRunRecord | undefined,
  threshold: number,
): boolean {
  const slow = ({ tasks = [] }: EvalRunRecord): number =>
    tasks.filter(({ timeouts }) => timeouts).length;
  return reference !== undefined && slow(reference) === 0 &&
    exceeds(slow(run) / run.taskCount, threshold);
}

/**
 * If the history already has this run, returns that record and only the runs before it. So
 * recording the same results twice compares them with the same runs.
 */
function findDuplicate(
  { runId }: Run,
  timeline: Timeline,
): { earlier: Timeline; duplicate?: EvalRunRecord } {
  const index = timeline.runs.findLastIndex((run) => run.runId === runId);
  if (index < 0 || isUnfinished(timeline.runs[index].verdict)) return { earlier: timeline };
  return {
    earlier: { ...timeline, runs: timeline.runs.slice(0, index) },
    duplicate: timeline.runs[index],
  };
}

/** The runs that a recorded run was compared with, without those that a later accept replaced. */
function referenceAtTheTime(run: EvalRunRecord, whole: Timeline, earlier: Timeline): Series {
  const { activeRuns, acceptedAt } = referenceSeries(whole, run);
  const [reference, kept] = [referenceSeries(earlier, run), new Set(activeRuns)];
  return acceptedAt === undefined
    ? reference
    : { ...reference, acceptedAt, activeRuns: reference.activeRuns.filter((run) => kept.has(run)) };
}

/**
 * Restores the stored verdict of a run that is already in the history, because the extra trials
 * behind it are not run again.
 */
function asRecorded(ruling: Ruling, { verdict, confirmed }: EvalRunRecord, drop?: Drop): Ruling {
  if (verdict === "noise" && ruling.verdict === "regression") {
    return { verdict, basis: "flaky", broken: [], fixed: [] };
  }
  // No drop means that no earlier run is left to compare with, because this run was accepted.
  if (verdict !== "regression" || !confirmed || !drop) return ruling;
  return { ...ruling, verdict, basis: "already-confirmed", broken: provenChecks(confirmed) };
}
