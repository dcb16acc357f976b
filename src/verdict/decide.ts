import {
  type Confirmation,
  type EvalRunRecord,
  type Hashes,
  isComplete,
  keyOf,
  type Verdict,
  versionIdOf,
} from "../evals/record.ts";
import { errorOf, outcomeOf, passRateOf, recordOf, type Run, type TaskRun } from "../evals/run.ts";
import { NO_SKILL } from "../evals/trial.ts";
import { exceeds, round } from "../support/numbers.ts";
import type { Baseline } from "./baseline.ts";
import { type BaselineFinding, checkBaseline } from "./baselineCheck.ts";
import { Evidence } from "./gate/evidence.ts";
import { type Flips, flipsIn } from "./gate/flips.ts";
import { type Ruling, runGate } from "./gate/gate.ts";
import type { GateInput } from "./gate/inquiry.ts";
import { barFor, type Series, seriesOf } from "./series.ts";
import { nextTimestamp, type Timeline } from "./timeline.ts";

/** The same tasks, run on the skill at a git ref, or with no skill and so no hash. */
export interface Against extends Hashes {
  name: string;
  tasks: TaskRun[];
}

export interface DecisionInput extends Pick<GateInput, "threshold" | "confirm" | "trials"> {
  run: Run;
  timeline: Timeline;
  against?: Against;
  baseline?: Baseline;
}

export interface GateResult extends Omit<Ruling, "verdict">, Flips {
  verdict: Verdict;
  /** How many extra trials were judged, on every version. */
  extraTrials: number;
  /** With `inconclusive`, the last error of an extra trial on each version. */
  errors?: Evidence["errors"];
  /** Whether it is inconclusive since too many tasks timed out, where the reference had none. */
  isSlow?: boolean;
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

/** Decides the verdict on a run. All its I/O is the extra trials that it is given a way to run. */
export async function decide(given: DecisionInput): Promise<Decision> {
  const { run, threshold, confirm } = given;
  const { earlier, duplicate } = placeOf(run, given.timeline);
  const trials = duplicate ? undefined : given.trials;
  const bar = duplicate ? barBefore(duplicate, given.timeline, earlier) : barFor(earlier, run);
  const measured = recordOf(run, nextTimestamp(earlier));

  // The gate counts a task with no trials as passed, so a regression that it
  // finds in an incomplete run would hold whatever those tasks had done.
  const tasks = run.tasks.map((task) => errorOf(task) ? { ...task, trials: [] } : task);
  const evidence = new Evidence(tasks);
  const own = seriesOf(earlier, run);
  const input: GateInput = {
    run: measured.incomplete ? recordOf({ ...run, tasks }, "") : measured,
    candidates: bar.standing.filter(isComplete),
    history: bar.standing,
    own: own.standing,
    accepted: bar.accepted,
    isRandom: own.runs.some(({ noise }) => noise !== undefined),
    threshold,
    confirm,
    trials,
  };
  const ruled = await rulingOn(input, given.against, evidence);
  let ruling = duplicate ? asRecorded(ruled, duplicate) : ruled;
  const flips = flipsIn(ruling, input, input.isRandom || evidence.noise !== undefined);

  const { isCutShort, ...baseline } = await checkBaseline({
    stored: given.baseline,
    run,
    record: measured,
    ruling,
    doubtful: [...flips.flaky, ...flips.worse],
    evidence,
    rerun: trials?.current,
    acceptedAt: own.acceptedAt,
  });
  const isBelow = baseline.comparison?.overall === "flag";
  const isSlow = ruling.verdict !== "regression" && !isBelow && !measured.incomplete &&
    hasSlowed(measured, ruling.drop?.reference, threshold);
  if (isCutShort || isSlow) ruling = { ...ruling, verdict: "inconclusive" };

  const verdict: Verdict = ruling.verdict === "regression"
    ? ruling.verdict
    : measured.incomplete
    ? "incomplete"
    : run.narrowed && !given.against?.skillHash
    ? "narrowed"
    : ruling.verdict;
  const errors = ruling.verdict === "inconclusive" ? evidence.errors : undefined;
  const record = duplicate ?? {
    ...measured,
    // Until its check is finished a run does not count, or resuming would count it twice.
    ...(verdict === "inconclusive" && { incomplete: true }),
    verdict: isBelow ? "regression" : verdict,
    confirmed: confirmationOf(ruling, flips),
    noise: evidence.noise,
    reruns: evidence.count > 0 ? evidence.reruns() : undefined,
  };
  const gate = { ...ruling, ...flips, verdict, extraTrials: evidence.count, errors, isSlow };
  return { record, gate, baseline, earlier, bar, isDuplicate: duplicate !== undefined };
}

/** Puts a run through the gate: against the other side if one ran, and against its history. */
async function rulingOn(
  input: GateInput,
  against: Against | undefined,
  evidence: Evidence,
): Promise<Ruling> {
  const judged = against?.tasks.filter((task) => !errorOf(task)) ?? [];
  const version = versionIdOf(against ?? {}) ?? NO_SKILL;
  const outcomes = judged.map(outcomeOf);
  const reference: EvalRunRecord = {
    ...input.run,
    runId: `ref:${version}`,
    skillHash: against?.skillHash ?? NO_SKILL,
    versionHash: against?.versionHash,
    incomplete: undefined,
    narrowed: undefined,
    passRate: passRateOf(outcomes),
    taskCount: outcomes.length,
    tasks: outcomes,
  };
  const byOther = judged.length === 0 ? undefined : await runGate({
    ...input,
    candidates: [reference],
    isAlongside: true,
    // Having no skill is no bar, and what an edit does to a task says nothing of it.
    ...(version === NO_SKILL &&
      { threshold: 1, history: [], confirm: input.confirm === "never" ? "never" : "auto" }),
  }, evidence);
  if (byOther?.verdict === "regression") return byOther;

  // A narrowed run is set beside the history only to name the tasks that flipped.
  const byHistory = input.run.narrowed
    ? await runGate({ ...input, confirm: "never", threshold: 1 }, evidence)
    : await runGate({ ...input, skipsGain: byOther !== undefined }, evidence);
  if (!byOther || byHistory.verdict === "regression") return byHistory;
  const isAlarmed = byHistory.verdict === "inconclusive" || byHistory.verdict === "noise";
  const leads = byOther.verdict === "inconclusive" || (!isAlarmed && version !== NO_SKILL);
  return leads ? byOther : { ...byHistory, gain: byOther.gain };
}

function confirmationOf(
  { verdict, basis, drop, standing, tested }: Ruling,
  flips: Flips,
): Confirmation | undefined {
  if (verdict !== "regression" || !tested) return standing;
  // In a broad, shallow regression no one task is broken.
  const tasks = flips.broken.length > 0 ? flips.broken : [...flips.flaky, ...flips.worse];
  return {
    by: basis === "edit" || basis === "stays-broken" ? basis : "unexplained",
    below: keyOf(drop!.reference),
    drop: round(Math.max(drop!.size, standing?.drop ?? 0), 12),
    tasks: tasks.map(({ fingerprint }) => fingerprint),
  };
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
  if (index < 0 || timeline.runs[index].verdict === "inconclusive") return { earlier: timeline };
  return {
    earlier: { ...timeline, runs: timeline.runs.slice(0, index) },
    duplicate: timeline.runs[index],
  };
}

/** The bar that a recorded run met, less what has been accepted since. */
function barBefore(run: EvalRunRecord, whole: Timeline, earlier: Timeline): Series {
  const { standing, acceptedAt } = barFor(whole, run);
  const [bar, kept] = [barFor(earlier, run), new Set(standing)];
  return acceptedAt === undefined
    ? bar
    : { ...bar, acceptedAt, standing: bar.standing.filter((run) => kept.has(run)) };
}

/** The verdict on results that are in the history already. Their extra trials are not run again. */
function asRecorded(ruling: Ruling, { verdict, confirmed }: EvalRunRecord): Ruling {
  if (verdict === "noise" && ruling.verdict === "regression") {
    return { ...ruling, verdict, basis: "flaky" };
  }
  // With no drop, there is no earlier run left to be below: this one was accepted.
  return confirmed && ruling.drop
    ? { ...ruling, verdict: "regression", basis: "already-confirmed", standing: confirmed }
    : ruling;
}
