// Chooses what a run is compared with (its history, a git ref or its merge base), and has the gate
// test it.
import {
  bestRun,
  type EvalRunRecord,
  GRADING,
  gradingOf,
  type Hashes,
  isComplete,
  isSameVersion,
  keyOf,
  sameSeries,
  type TaskOutcome,
  type Verdict,
  versionIdOf,
} from "../evals/record.ts";
import { errorOf, outcomeOf, passRateOf, type TaskRun } from "../evals/run.ts";
import { NO_SKILL } from "../evals/trial.ts";
import { exceeds } from "../support/numbers.ts";
import { filtered } from "../support/values.ts";
import { type Drop, dropFrom, findDrop, overallDrop, resultsBefore } from "./gate/alarm.ts";
import { Comparison, STEERING, type Steering } from "./gate/comparison.ts";
import { CutShort, type ExtraTrials } from "./gate/extraTrials.ts";
import { type Basis, Gate, type Ruling } from "./gate/gate.ts";
import { refKeyOf, Version, VersionHistory } from "./gate/past.ts";
import { byFingerprint, isBetter, isWorse, sharedChecks } from "./rates.ts";
import { type Series, seriesOf, type Timeline } from "./series.ts";

export type Confirm = "auto" | "always" | "never";
export type Gain = "confirmed" | "not-shown" | "untested";

/**
 * The other side of `--against`, with its trials: the skill at a git ref, or no skill at all. With
 * no skill there is no hash.
 */
export interface Against extends Hashes {
  name: string;
  tasks: TaskRun[];
}

export interface CompareOptions {
  threshold: number;
  confirm: Confirm;
  against?: Against;
  /** Set under `--changed`. `against` is then the merge base, and the only thing compared with. */
  pullRequest?: {
    /** Whether the user set a threshold. If not, any broken check is a regression. */
    hasThreshold: boolean;
    /** The keys of the runs that `skilltrack accept` accepted on this branch. */
    accepted: string[];
    /**
     * What the history stores to identify the merge base. It is set only if the skill's own files
     * differ from the base's.
     */
    base?: EvalRunRecord["base"];
  };
  /** Only tests set this, to show that no choice of trials can break the bound on false alarms. */
  steering?: Steering;
}

export interface ComparedRun extends Ruling {
  past: VersionHistory;
  drop?: Drop;
  gain?: Gain;
}

/** What every comparison of one run shares. */
interface CompareContext extends CompareOptions {
  run: EvalRunRecord;
  trials: ExtraTrials;
  gate: Gate;
  /** Why no extra trial can be run, if none can. */
  noTrials?: Basis;
}

const PASS: Ruling = { verdict: "pass", broken: [], fixed: [] };

export async function compareRun(
  run: EvalRunRecord,
  earlier: Timeline,
  reference: Series,
  trials: ExtraTrials,
  options: CompareOptions,
): Promise<ComparedRun> {
  const { threshold, confirm, against, pullRequest, steering = STEERING } = options;
  const isStrict = confirm === "always" || pullRequest?.hasThreshold === false;
  const gate = new Gate(run, trials, {
    threshold,
    isStrict,
    isBase: Boolean(pullRequest),
    steering,
  });
  const noTrials = !trials.source ? "no-agent" : confirm === "never" ? "confirm-never" : undefined;
  const context: CompareContext = { ...options, run, trials, gate, noTrials };
  // A resumed run replays the trials of the undecided run. Leave that run out, or they would count
  // twice.
  const timeline = (trials.source?.attempt ?? 1) === 1
    ? earlier
    : { ...earlier, runs: earlier.runs.filter(({ verdict }) => verdict !== "undecided") };

  const other = against && otherVersion(against, run);
  if (other && other.id !== versionIdOf(run)) trials.adopt(other, against.tasks);
  const compared = await compareWithAll(other, timeline, reference, context);
  const { verdict } = compared;
  const mayHaveGained = isPass(verdict) || verdict === "first-run" || verdict === "narrowed";
  return mayHaveGained ? await withGain(compared, other, context) : compared;
}

export const isPass = (verdict: Verdict): boolean => verdict === "pass" || verdict === "noise";

/** Makes each comparison that can fail the run, and returns the one that decides the verdict. */
async function compareWithAll(
  other: Version | undefined,
  timeline: Timeline,
  reference: Series,
  context: CompareContext,
): Promise<ComparedRun> {
  const { run, pullRequest } = context;
  if (pullRequest) {
    // A pull request is compared with its merge base alone. A new skill has no version there.
    if (other) return await compareWithRef(other, seriesOf(timeline, run), context);
    return { ...PASS, verdict: "first-run", past: new VersionHistory(run, [], []) };
  }
  // A comparison with no skill never fails the run, so only the history is left.
  if (!other || other.id === NO_SKILL) {
    return await compareWithHistory(timeline, reference, context);
  }

  const byRef = await compareWithRef(other, seriesOf(timeline, run), context);
  if (!isPass(byRef.verdict) || run.narrowed) return byRef;
  const byHistory = await compareWithHistory(timeline, reference, context);
  return byHistory.verdict === "pass" || byHistory.verdict === "first-run" ? byRef : byHistory;
}

/** The other side of `--against` as a version, with a run record made from its trials. */
function otherVersion(against: Against, run: EvalRunRecord): Version {
  const { skillHash = NO_SKILL, versionHash = skillHash } = against;
  const tasks = against.tasks.filter((task) => !errorOf(task)).map(outcomeOf);
  const results = { tasks, taskCount: tasks.length, passRate: passRateOf(tasks) };
  const named = { ...run, ...results, skillHash, versionHash, runId: refKeyOf(versionHash) };
  return new Version(versionHash, named);
}

/**
 * Compares a run with the skill at a git ref. The history only supplies earlier trials and accepts.
 */
async function compareWithRef(
  ref: Version,
  series: Series,
  context: CompareContext,
): Promise<ComparedRun> {
  const { run, gate, threshold, pullRequest, noTrials } = context;
  const past = new VersionHistory(run, series.runs, [series.accepted], ref);
  const isAccepted = series.runs.some((line) =>
    pullRequest?.accepted.includes(keyOf(line)) && isSameVersion(line, run)
  );
  if (isAccepted) return { ...PASS, basis: "accepted", past };
  if (pullRequest && ref === past.current) {
    return { ...PASS, verdict: series.runs.some(isComplete) ? "pass" : "first-run", past };
  }

  const dropNow = (): Drop =>
    pullRequest ? dropFromVersion(ref, past, context) : dropFrom(ref.run, byFingerprint(run));
  const ruling = noTrials
    ? withoutTrials(dropNow(), noTrials, context)
    : await unlessCutShort(async () => {
      const ruling = await gate.testEdit(past);
      if (ruling.verdict !== "pass" || !exceeds(dropNow().size, threshold)) return ruling;
      return { ...ruling, ...await gate.testAlarm(past, dropNow(), false) };
    });
  return { ...ruling, past, drop: dropNow() };
}

/**
 * Decides against a git ref when no extra trial can be run. If shards are joined without an agent
 * and one lost check would be a regression, there is no verdict: the loss may be bad luck, and
 * nothing can test that.
 */
function withoutTrials(drop: Drop, basis: Basis, context: CompareContext): Ruling {
  const ruling = byThreshold(drop, basis, context);
  const isOpen = basis === "no-agent" && context.pullRequest?.hasThreshold === false &&
    sharedChecks({ tasks: drop.outcomes }, context.run, "checks").some(isWorse);
  return isOpen && isPass(ruling.verdict) ? { ...PASS, verdict: "inconclusive", basis } : ruling;
}

/**
 * Compares a run with earlier runs. First the gate tests whether an edit did harm. If none is
 * proven and the run is still more than the threshold below an earlier one, it tests that drop.
 */
async function compareWithHistory(
  timeline: Timeline,
  reference: Series,
  context: CompareContext,
): Promise<ComparedRun> {
  const { run, gate, noTrials } = context;
  const agents = seriesOf(timeline, { agent: run.agent });
  const past = new VersionHistory(run, historyOf(reference, agents, timeline), [
    reference.accepted,
    agents.accepted,
  ]);
  const candidates = filtered(reference.activeRuns, isComplete);
  const drop = findDrop(run, candidates);
  if (run.narrowed) return { ...PASS, verdict: "narrowed", past, drop };
  if (!drop && past.earlier.length === 0) return { ...PASS, verdict: "first-run", past };

  const isOverThreshold = (drop?: Drop): boolean => exceeds(drop?.size ?? 0, gate.alarmThreshold);
  // If under half of the tasks are shared and the old version has not been run on the rest, the
  // shared tasks say too little. The overall pass rates are used then, if they show a larger drop.
  const orOverall = (drop: Drop): Drop => {
    const best = bestRun(candidates)!;
    const isComparable = drop.shared >= run.taskCount / 2 ||
      (sameSeries(best, run) && isSameVersion(best, run));
    const whole = overallDrop(run, best);
    return !isComparable && isOverThreshold(whole) && whole.size > drop.size ? whole : drop;
  };
  if (noTrials) {
    const plain = drop && orOverall(drop);
    return { ...plain ? byThreshold(plain, noTrials, context) : PASS, past, drop: plain };
  }

  let shown = drop;
  const ruling = await unlessCutShort(async () => {
    const ruling = await gate.testEdit(
      past,
      drop && isOverThreshold(drop) ? past.find(drop.reference) : undefined,
    );
    // If the best run does not show the harm that was proven, report the drop from the old version.
    const isOwnRun = !drop || isSameVersion(drop.reference, run);
    if (ruling.verdict === "regression" && (isOwnRun || !isOverThreshold(drop))) {
      const onVersion = dropFromVersion(ruling.old!, past, context);
      if (isOwnRun || exceeds(onVersion.size, drop.size)) shown = onVersion;
    }
    if (ruling.verdict === "regression" || !drop) return ruling;
    if (gate.missing || !sameSeries(drop.reference, run) && past.earlier.length === 0) {
      shown = orOverall(drop);
    }
    if (!shown || !isOverThreshold(shown)) return ruling;
    if (shown.usesOverallRates) return byThreshold(shown, gate.missing ?? "no-task-data", context);

    // Only a drop from runs that were graded in the same way can be a regression.
    const trusted = findDrop(run, candidates.filter((line) => isGradedAlike(line, run)));
    if (trusted && isOverThreshold(trusted)) shown = trusted;
    const alarm = await gate.testAlarm(past, shown, shown === trusted);
    return ruling.verdict === "undecided" && alarm.verdict === "noise"
      ? ruling
      : { ...ruling, ...alarm, ...ruling.confirmed && { confirmed: ruling.confirmed } };
  });
  // If the two runs share no task, report the drop from the old version's extra trials instead.
  const old = shown?.shared === 0 && !shown.usesOverallRates
    ? past.find(shown.reference)
    : undefined;
  const onVersion = old && old !== past.current ? dropFromVersion(old, past, context) : undefined;
  return { ...ruling, past, drop: onVersion?.shared === run.taskCount ? onVersion : shown };
}

/**
 * The runs from which the gate takes old versions: those of the reference series, and any that this
 * agent has made since with another judge. Without the latter, going back to an earlier judge would
 * bring back a reference that is out of date.
 */
function historyOf(reference: Series, agents: Series, { runs }: Timeline): EvalRunRecord[] {
  const last = agents.activeRuns.findLastIndex((line) =>
    sameSeries(line, reference) && isComplete(line) && line.verdict !== "regression"
  );
  const since = agents.activeRuns.slice(last + 1).filter((line) => !sameSeries(line, reference));
  if (since.length === 0) return reference.activeRuns;
  const wanted = new Set([...reference.activeRuns, ...since]);
  return runs.filter((line) => wanted.has(line));
}

/**
 * Whether an earlier run's grades can be compared with this run's. A change of judge rules that out
 * only if the agent is the same. A new agent often comes with its own judge, and must still be
 * compared with the previous agent.
 */
function isGradedAlike(line: EvalRunRecord, run: EvalRunRecord): boolean {
  return gradingOf(line) === GRADING && (line.agent !== run.agent || sameSeries(line, run));
}

/** The drop from all trials of a version. It is assumed to pass the tasks that it has not run. */
function dropFromVersion(
  version: Version,
  past: VersionHistory,
  { run, trials }: CompareContext,
): Drop {
  const comparison = new Comparison(run.tasks!, version, past, trials);
  const outcomes = run.tasks!.map(({ id, fingerprint, checks }): TaskOutcome => ({
    id,
    fingerprint,
    ...comparison.allOnOld({ fingerprint }),
    checks: checks?.map((_, check) => comparison.allOnOld({ fingerprint, check }).passes),
  }));
  const drop = dropFrom(version.run, byFingerprint(run), outcomes);
  const known = outcomes.filter(({ trials }) => trials > 0);
  return { ...drop, outcomes: known, shared: known.length };
}

/** Decides without extra trials: any drop over the threshold is a regression. */
function byThreshold(drop: Drop, basis: Basis, { run, threshold }: CompareContext): Ruling {
  if (!exceeds(drop.size, threshold)) return PASS;
  const broken = sharedChecks(resultsBefore(drop), run, "tasks").filter(isWorse);
  return { verdict: "regression", basis, broken, fixed: [] };
}

/**
 * Adds whether the edit helped. Trials are spent on that only under `--confirm always` or
 * `--against`.
 */
async function withGain(
  compared: ComparedRun,
  other: Version | undefined,
  context: CompareContext,
): Promise<ComparedRun> {
  const { run, gate, confirm, pullRequest, noTrials } = context;
  const { past } = compared;
  const drop = other && !pullRequest ? dropFrom(other.run, byFingerprint(run)) : compared.drop;
  const old = other ?? (drop && past.find(drop.reference));
  if (!drop || !old || old.id === versionIdOf(run) || (run.narrowed && !other)) return compared;

  const rose = exceeds(0, drop.size);
  const shouldTest = !noTrials &&
    (confirm === "always"
      ? pullRequest !== undefined || sharedChecks(drop.reference, run, "tasks").some(isBetter)
      : rose && other !== undefined && !pullRequest);
  if (!shouldTest) return rose ? { ...compared, gain: "untested" } : compared;
  const tested = await unlessCutShort(async () => {
    const fixed = await gate.testGain(past, old);
    const isGain = fixed && (fixed.length === 0 || fixed.length > compared.broken.length);
    const gain = isGain ? "confirmed" : gate.missing ? "untested" : "not-shown";
    // Doing better than no skill at all does not mean that an edit fixed a task.
    return { ...compared, gain, fixed: old.id === NO_SKILL ? [] : fixed ?? compared.fixed };
  });
  return { ...compared, ...tested };
}

/** Runs a test. If errors or the limit on calls stop it early, the verdict is `inconclusive`. */
async function unlessCutShort(test: () => Promise<Ruling>): Promise<Ruling> {
  try {
    return await test();
  } catch (error) {
    if (!(error instanceof CutShort)) throw error;
    return { ...PASS, verdict: "inconclusive" };
  }
}
