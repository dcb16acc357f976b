import { type EvalRunRecord, isUnfinished, type Verdict } from "../evals/record.ts";
import { errorOf, recordOf, type Run } from "../evals/run.ts";
import { EXIT } from "../support/errors.ts";
import { exceeds } from "../support/numbers.ts";
import type { Baseline } from "./baseline.ts";
import { type BaselineFinding, checkBaseline } from "./baselineCheck.ts";
import { type CompareOptions, compareRun, type Gain } from "./compare.ts";
import type { Drop } from "./gate/drop.ts";
import { ExtraTrials, type TrialSource } from "./gate/extraTrials.ts";
import {
  evidenceOf,
  type Findings,
  findingsOf,
  marginOf,
  type TaskEvidence,
} from "./gate/findings.ts";
import type { Basis, Ruling } from "./gate/gate.ts";
import { unitsIn } from "./gate/units.ts";
import { barFor, type Series, seriesOf } from "./series.ts";
import { nextTimestamp, type Timeline } from "./timeline.ts";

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
  /** For a noisy suite that passed, how large a drop could have passed too. */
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
  /** The runs before it, and the series among them that it was held to. */
  earlier: Timeline;
  bar: Series;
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

/** A proven regression stands whatever else went wrong, unless the run was stored as the baseline. */
export function exitCodeOf(verdict: Verdict, hasProblems = false, isBaseline = false): number {
  const code = isBaseline ? EXIT.pass : EXIT_CODES[verdict];
  return code === EXIT.pass && hasProblems ? EXIT.noVerdict : code;
}

/** Decides the verdict on a run. All its I/O is the extra trials that it is given a way to run. */
export async function decide(given: DecisionInput): Promise<Decision> {
  const { run, threshold } = given;
  const { earlier, duplicate } = placeOf(run, given.timeline);
  const bar = duplicate ? barBefore(duplicate, given.timeline, earlier) : barFor(earlier, run);
  const own = seriesOf(earlier, run);
  const measured = recordOf(run, nextTimestamp(earlier));

  // A task that was judged in only some of its trials is left out, like one that was not at all.
  const tasks = run.tasks.map((task) => errorOf(task) ? { ...task, trials: [] } : task);
  const judged = measured.incomplete ? recordOf({ ...run, tasks }, "") : measured;
  const trials = new ExtraTrials(judged, tasks, duplicate ? undefined : given.source);
  const { drop, past, gain, ...ruled } = await compareRun(judged, earlier, bar, trials, given);
  const ruling = duplicate ? asRecorded(ruled, duplicate, drop) : ruled;
  const findings = findingsOf(judged, ruling, drop, past, trials);
  const { isCutShort, ...baseline } = await checkBaseline({
    stored: given.baseline,
    run,
    record: measured,
    verdict: ruling.verdict,
    doubtful: [...findings.flaky, ...findings.worse],
    trials,
    acceptedAt: own.acceptedAt,
  });

  const [verdict, basis]: [Verdict, Basis?] = ruling.verdict === "regression"
    ? [ruling.verdict, ruling.basis]
    : baseline.comparison?.overall === "flag"
    ? ["regression", "baseline"]
    : measured.incomplete
    ? ["incomplete"]
    : hasSlowed(measured, drop?.reference, threshold)
    ? ["inconclusive", "timeouts"]
    : isCutShort
    ? ["inconclusive"]
    : [ruling.verdict, ruling.basis];
  const record = duplicate ?? {
    ...measured,
    // Until its check is finished a run does not count, or resuming would count it twice.
    ...(isUnfinished(verdict) && { incomplete: true }),
    verdict,
    confirmed: ruling.confirmed,
    cleared: ruling.cleared,
    base: verdict === "regression" ? given.pullRequest?.base : undefined,
    noise: trials.noise,
    reruns: trials.count > 0 ? trials.reruns() : undefined,
  };
  const isPass = verdict === "pass" || verdict === "noise";
  const gate: GateResult = {
    ...findings,
    verdict,
    basis,
    drop,
    old: ruling.old?.run,
    gain,
    margin: isPass ? marginOf(judged, past, trials, threshold) : undefined,
    extraTrials: trials.count,
    evidence: evidenceOf(judged, findings, trials, ruling.old),
    errors: verdict === "inconclusive" ? trials.errors : undefined,
  };
  return { record, gate, baseline, earlier, bar, isDuplicate: duplicate !== undefined };
}

/** Retrying until no task times out would hide an edit that made the agent hang. */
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

/** Results that are recorded twice are judged again where they first stood. */
function placeOf(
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
function barBefore(run: EvalRunRecord, whole: Timeline, earlier: Timeline): Series {
  const { standing, acceptedAt } = barFor(whole, run);
  const [bar, kept] = [barFor(earlier, run), new Set(standing)];
  return acceptedAt === undefined
    ? bar
    : { ...bar, acceptedAt, standing: bar.standing.filter((run) => kept.has(run)) };
}

/** The verdict on results that are in the history already. Their extra trials are not run again. */
function asRecorded(ruling: Ruling, { verdict, confirmed }: EvalRunRecord, drop?: Drop): Ruling {
  if (verdict === "noise" && ruling.verdict === "regression") {
    return { verdict, basis: "flaky", broken: [], fixed: [] };
  }
  // With no drop, there is no earlier run left to be below: this one was accepted.
  if (verdict !== "regression" || !confirmed || !drop) return ruling;
  return { ...ruling, verdict, basis: "already-confirmed", broken: unitsIn(confirmed) };
}
