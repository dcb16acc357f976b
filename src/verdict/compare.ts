// What a run is compared with: its history, a git ref, or its merge base.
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
  versionIdOf,
} from "../evals/record.ts";
import { errorOf, outcomeOf, passRateOf, type TaskRun } from "../evals/run.ts";
import { NO_SKILL } from "../evals/trial.ts";
import { exceeds } from "../support/numbers.ts";
import { Comparison } from "./gate/comparison.ts";
import { type Drop, dropFrom, findDrop, wholeDrop } from "./gate/drop.ts";
import { CutShort, type ExtraTrials } from "./gate/extraTrials.ts";
import { type Basis, Gate, type Ruling } from "./gate/gate.ts";
import { Past, refKeyOf, Version } from "./gate/past.ts";
import { STEERING, type Steering } from "./gate/steering.ts";
import { byFingerprint, isBetter, isWorse, unitsOf } from "./gate/units.ts";
import { type Series, seriesOf } from "./series.ts";
import type { Timeline } from "./timeline.ts";

export type Confirm = "auto" | "always" | "never";
export type Gain = "confirmed" | "not-shown" | "untested";

/** The skill at a git ref, or no skill and so no hash, with the tasks that it has run. */
export interface Against extends Hashes {
  name: string;
  tasks: TaskRun[];
}

export interface CompareOptions {
  threshold: number;
  confirm: Confirm;
  against?: Against;
  /** Set under `--changed`. `against` is then the merge base, and nothing else is compared with. */
  pullRequest?: {
    /** With no threshold of the user's own, any broken check is a regression. */
    hasThreshold: boolean;
    /** The keys of the runs that the branch accepts. */
    accepted: string[];
    /** How the history can name the base, if its files alone tell it from this version. */
    base?: EvalRunRecord["base"];
  };
  /** Only tests set this, to show that no steering can break the bound on false alarms. */
  steering?: Steering;
}

export interface Compared extends Ruling {
  past: Past;
  drop?: Drop;
  gain?: Gain;
}

/** What every comparison of one run shares. */
interface Context extends CompareOptions {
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
  bar: Series,
  trials: ExtraTrials,
  options: CompareOptions,
): Promise<Compared> {
  const { threshold, confirm, against, pullRequest, steering = STEERING } = options;
  const isStrict = confirm === "always" || pullRequest?.hasThreshold === false;
  const gate = new Gate(run, trials, {
    threshold,
    isStrict,
    isBase: Boolean(pullRequest),
    steering,
  });
  const noTrials = !trials.source ? "no-agent" : confirm === "never" ? "confirm-never" : undefined;
  const context: Context = { ...options, run, trials, gate, noTrials };
  // A resumed run is given the undecided one's trials again, and must not count them twice.
  const timeline = (trials.source?.attempt ?? 1) === 1
    ? earlier
    : { ...earlier, runs: earlier.runs.filter(({ verdict }) => verdict !== "undecided") };

  const other = against && otherVersion(against, run);
  if (other && other.id !== versionIdOf(run)) trials.adopt(other, against.tasks);
  const isRef = other !== undefined && (other.id !== NO_SKILL || pullRequest !== undefined);
  const byRef = isRef ? await compareWithRef(other, seriesOf(timeline, run), context) : undefined;
  let compared = byRef ?? { ...PASS, verdict: "first-run", past: new Past(run, [], []) };
  if (!pullRequest && (!byRef || isPass(byRef) && !run.narrowed)) {
    const byHistory = await compareWithHistory(timeline, bar, context);
    if (!byRef || !["pass", "first-run"].includes(byHistory.verdict)) compared = byHistory;
  }
  const goesOn = isPass(compared) || ["first-run", "narrowed"].includes(compared.verdict);
  return goesOn ? await withGain(compared, other, context) : compared;
}

const isPass = ({ verdict }: Ruling): boolean => verdict === "pass" || verdict === "noise";

function otherVersion(against: Against, run: EvalRunRecord): Version {
  const { skillHash = NO_SKILL, versionHash = skillHash } = against;
  const tasks = against.tasks.filter((task) => !errorOf(task)).map(outcomeOf);
  const results = { tasks, taskCount: tasks.length, passRate: passRateOf(tasks) };
  const named = { ...run, ...results, skillHash, versionHash, runId: refKeyOf(versionHash) };
  return new Version(versionHash, named);
}

async function compareWithRef(ref: Version, series: Series, context: Context): Promise<Compared> {
  const { run, gate, threshold, pullRequest, noTrials } = context;
  const past = new Past(run, series.runs, [series.accepted], ref);
  const isAccepted = series.runs.some((line) =>
    pullRequest?.accepted.includes(keyOf(line)) && isSameVersion(line, run)
  );
  if (isAccepted) return { ...PASS, basis: "accepted", past };
  if (pullRequest && ref === past.own) {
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

/** Shards that are joined with no agent cannot show that a lost check was only unlucky. */
function withoutTrials(drop: Drop, basis: Basis, context: Context): Ruling {
  const ruling = byRule(drop, basis, context);
  const isOpen = basis === "no-agent" && context.pullRequest?.hasThreshold === false &&
    unitsOf({ tasks: drop.outcomes }, context.run, "checks").some(isWorse);
  return isOpen && isPass(ruling) ? { ...PASS, verdict: "inconclusive", basis } : ruling;
}

async function compareWithHistory(
  timeline: Timeline,
  bar: Series,
  context: Context,
): Promise<Compared> {
  const { run, gate, threshold, noTrials } = context;
  const agents = seriesOf(timeline, { agent: run.agent });
  const past = new Past(run, historyOf(bar, agents, timeline), [bar.accepted, agents.accepted]);
  const candidates = bar.standing.filter(isComplete);
  const drop = findDrop(run, candidates);
  if (run.narrowed) return { ...PASS, verdict: "narrowed", past, drop };
  if (!drop && past.earlier.length === 0) return { ...PASS, verdict: "first-run", past };

  const alarms = (drop?: Drop): boolean => exceeds(drop?.size ?? 0, threshold);
  // A suite that is mostly new can be compared only by running the old version on it.
  const orWhole = (drop: Drop): Drop => {
    const best = bestRun(candidates)!;
    const isComparable = drop.shared >= run.taskCount / 2 ||
      (sameSeries(best, run) && isSameVersion(best, run));
    const whole = wholeDrop(run, best);
    return !isComparable && alarms(whole) && whole.size > drop.size ? whole : drop;
  };
  if (noTrials) {
    const plain = drop && orWhole(drop);
    return { ...plain ? byRule(plain, noTrials, context) : PASS, past, drop: plain };
  }

  let shown = drop;
  const ruling = await unlessCutShort(async () => {
    const ruling = await gate.testEdit(
      past,
      drop && alarms(drop) ? past.find(drop.reference) : undefined,
    );
    // The report must show the drop that was proven, if the best run does not.
    const isOwnRun = !drop || isSameVersion(drop.reference, run);
    if (ruling.verdict === "regression" && (isOwnRun || !alarms(drop))) {
      const onVersion = dropFromVersion(ruling.old!, past, context);
      if (isOwnRun || exceeds(onVersion.size, drop.size)) shown = onVersion;
    }
    if (ruling.verdict === "regression" || !drop) return ruling;
    if (gate.missing || !sameSeries(drop.reference, run) && past.earlier.length === 0) {
      shown = orWhole(drop);
    }
    if (!shown || !alarms(shown)) return ruling;
    if (shown.isWhole) return byRule(shown, gate.missing ?? "no-task-data", context);

    const trusted = findDrop(run, candidates.filter((line) => isGradedAlike(line, run)));
    if (trusted && alarms(trusted)) shown = trusted;
    const alarm = await gate.testAlarm(past, shown, shown === trusted);
    return ruling.verdict === "undecided" && alarm.verdict === "noise"
      ? ruling
      : { ...ruling, ...alarm, ...ruling.confirmed && { confirmed: ruling.confirmed } };
  });
  // With no task in common, only the trials of the old version compare the two.
  const old = shown?.shared === 0 && !shown.isWhole ? past.find(shown.reference) : undefined;
  const onVersion = old && old !== past.own ? dropFromVersion(old, past, context) : undefined;
  return { ...ruling, past, drop: onVersion?.shared === run.taskCount ? onVersion : shown };
}

/**
 * The runs that say which versions a run is held to: those of its series, and any that its agent
 * has made since under another judge. So to go back to an old judge does not bring back an old bar.
 */
function historyOf(bar: Series, agents: Series, { runs }: Timeline): EvalRunRecord[] {
  const last = agents.standing.findLastIndex((line) =>
    sameSeries(line, bar) && isComplete(line) && line.verdict !== "regression"
  );
  const since = agents.standing.slice(last + 1).filter((line) => !sameSeries(line, bar));
  if (since.length === 0) return bar.standing;
  const wanted = new Set([...bar.standing, ...since]);
  return runs.filter((line) => wanted.has(line));
}

/** A new agent often brings its own judge, and is still held to the agent before it. */
function isGradedAlike(line: EvalRunRecord, run: EvalRunRecord): boolean {
  return gradingOf(line) === GRADING && (line.agent !== run.agent || sameSeries(line, run));
}

/** The drop from all of a version's trials. It is taken to pass the tasks that it has not run. */
function dropFromVersion(version: Version, past: Past, { run, trials }: Context): Drop {
  const comparison = new Comparison(run.tasks!, version, past, trials);
  const outcomes = run.tasks!.map(({ id, fingerprint, checks }): TaskOutcome => ({
    id,
    fingerprint,
    ...comparison.before({ fingerprint }),
    checks: checks?.map((_, check) => comparison.before({ fingerprint, check }).passes),
  }));
  const drop = dropFrom(version.run, byFingerprint(run), outcomes);
  const known = outcomes.filter(({ trials }) => trials > 0);
  return { ...drop, outcomes: known, shared: known.length };
}

/** The specification's rule, where no extra trial can test it. */
function byRule(drop: Drop, basis: Basis, { run, threshold }: Context): Ruling {
  if (!exceeds(drop.size, threshold)) return PASS;
  const before = { tasks: drop.isWhole ? [] : drop.outcomes ?? drop.reference.tasks };
  return {
    verdict: "regression",
    basis,
    broken: unitsOf(before, run, "tasks").filter(isWorse),
    fixed: [],
  };
}

/** Whether the edit helped. That costs trials only if the user asked. */
async function withGain(
  compared: Compared,
  other: Version | undefined,
  context: Context,
): Promise<Compared> {
  const { run, gate, confirm, pullRequest, noTrials } = context;
  const { past } = compared;
  const drop = other && !pullRequest ? dropFrom(other.run, byFingerprint(run)) : compared.drop;
  const old = other ?? (drop && past.find(drop.reference));
  if (!drop || !old || old.id === versionIdOf(run) || (run.narrowed && !other)) return compared;

  const rose = exceeds(0, drop.size);
  const isPaidFor = !noTrials &&
    (confirm === "always"
      ? pullRequest !== undefined || unitsOf(drop.reference, run, "tasks").some(isBetter)
      : rose && other !== undefined && !pullRequest);
  if (!isPaidFor) return rose ? { ...compared, gain: "untested" } : compared;
  const tested = await unlessCutShort(async () => {
    const fixed = await gate.testGain(past, old);
    const isGain = fixed && (fixed.length === 0 || fixed.length > compared.broken.length);
    const gain = isGain ? "confirmed" : gate.missing ? "untested" : "not-shown";
    // What the skill adds to no skill at all is no fix of an edit.
    return { ...compared, gain, fixed: old.id === NO_SKILL ? [] : fixed ?? compared.fixed };
  });
  return { ...compared, ...tested };
}

async function unlessCutShort(test: () => Promise<Ruling>): Promise<Ruling> {
  try {
    return await test();
  } catch (error) {
    if (!(error instanceof CutShort)) throw error;
    return { ...PASS, verdict: "inconclusive" };
  }
}
