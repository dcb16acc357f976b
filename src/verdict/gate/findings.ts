// Sorts a run's tasks into the groups that a report names, such as broken, flaky and fixed. Each
// task is judged by its own trials, and not by the verdict on the suite.
import type { EvalRunRecord, TaskOutcome } from "../../evals/record.ts";
import { mean, sum } from "../../support/numbers.ts";
import {
  byFingerprint,
  type CheckRef,
  checksOf,
  hasFailed,
  isBetter,
  isWorse,
  pooled,
  rateOf,
  sharedChecks,
  type Tally,
  tallyOf,
  varies,
} from "../rates.ts";
import { type Drop, resultsBefore } from "./alarm.ts";
import { FAILS_ANYWAY } from "./checkTest.ts";
import { Comparison, STEERING } from "./comparison.ts";
import type { ExtraTrials } from "./extraTrials.ts";
import type { Ruling } from "./gate.ts";
import type { Version, VersionHistory } from "./past.ts";

/** A task, with the indexes of the checks that the finding is about. The clearest is first. */
export interface Finding {
  id: string;
  fingerprint: string;
  checks: number[];
}

export interface Findings {
  broken: Finding[];
  /** Tasks that did worse, and are known to pass only some of the time. */
  flaky: Finding[];
  /** Tasks that did worse, and of which no more is known. */
  worse: Finding[];
  fixed: Finding[];
  /** Tasks that did better after an edit, with nothing to show that it was not luck. */
  better: Finding[];
  /** Tasks with a check that the old version fails too, every time. */
  alreadyFailing: Finding[];
  /** Failing tasks that no old version has run. */
  uncompared: Finding[];
}

/** The extra trials of one task. They count passes of `check` if it is set, or else of the task. */
export interface TaskEvidence extends CheckRef {
  id: string;
  /** The id of the version on which the trials in `old` ran. */
  oldVersion?: string;
  old: Tally;
  current: Tally;
}

export function findingsOf(
  run: EvalRunRecord,
  ruling: Ruling,
  drop: Drop | undefined,
  past: VersionHistory,
  trials: ExtraTrials,
): Findings {
  const findings: Findings = {
    broken: [],
    flaky: [],
    worse: [],
    fixed: [],
    better: [],
    alreadyFailing: [],
    uncompared: [],
  };
  const before = drop ? resultsBefore(drop) : {};
  const checks = Map.groupBy(sharedChecks(before, run, "checks"), ({ fingerprint }) => fingerprint);
  const wholes = byFingerprint({ tasks: sharedChecks(before, run, "tasks") });
  const [broken, fixed] = [ruling.broken, ruling.fixed].map((tasks) => byFingerprint({ tasks }));
  const reference = drop && past.find(drop.reference);
  const comparisons = new Map<Version, Comparison>();
  const comparisonFor = (unit: CheckRef): Comparison => {
    const old = past.referenceFor(unit);
    if (!comparisons.has(old)) comparisons.set(old, new Comparison(run.tasks!, old, past, trials));
    return comparisons.get(old)!;
  };

  function findingOf(task: TaskOutcome): [keyof Findings, CheckRef[]] | undefined {
    const { fingerprint } = task;
    const now = (unit: CheckRef): Tally => pooled([tallyOf(task, unit.check), trials.tally(unit)]);
    const hasVaried = (unit: CheckRef): boolean =>
      varies(now(unit)) ||
      [reference, past.current].some((version) => version && varies(version.tally(unit)));
    const failing = checksOf(task).filter((unit) => hasFailed(now(unit)));
    const held = past.earlier.length === 0
      ? []
      : failing.map((unit) => comparisonFor(unit).suspectFor(unit));
    // Checks that an old version passed and that now always fail. They are reported on every run,
    // even when the best run has failed them too and so shows no drop.
    const lost = held.filter(({ old, now, odds }) =>
      old.passes > 0 && now.passes === 0 && (odds >= STEERING.standsOut || !hasFailed(old))
    );
    const fell = [...lost, ...checks.get(fingerprint)?.filter(isWorse) ?? []];

    if (broken.has(fingerprint)) return ["broken", [broken.get(fingerprint)!, ...fell]];
    if (fixed.has(fingerprint)) return ["fixed", checks.get(fingerprint)?.filter(isBetter) ?? []];
    const isProven = past.passingRuns.some(({ confirmed }) =>
      confirmed?.tasks.includes(fingerprint)
    );
    if (lost.length > 0) return [isProven ? "broken" : "worse", fell];
    if (fell.length > 0) return [fell.every(hasVaried) ? "flaky" : "worse", fell];

    const anyway = held.filter(({ old }) => old.passes === 0 && old.trials >= FAILS_ANYWAY);
    if (anyway.length > 0) return ["alreadyFailing", anyway];
    if (held.length > 0 && held.every(({ old }) => old.trials === 0)) return ["uncompared", held];
    const whole = wholes.get(fingerprint);
    if (whole && isBetter(whole) && reference !== past.current && !hasVaried(whole)) {
      return ["better", checks.get(fingerprint)!.filter(isBetter)];
    }
  }

  for (const task of run.tasks!.filter(({ trials }) => trials > 0)) {
    const [kind, units = []] = findingOf(task) ?? [];
    const checks = [...new Set(units.flatMap(({ check }) => check ?? []))];
    if (kind) findings[kind].push({ id: task.id, fingerprint: task.fingerprint, checks });
  }
  return findings;
}

/** The tasks that had extra trials. Those with a finding come first, and then the most tried. */
export function evidenceOf(
  run: EvalRunRecord,
  { broken, fixed, worse, alreadyFailing }: Findings,
  trials: ExtraTrials,
  old?: Version,
): TaskEvidence[] {
  if (trials.count === 0) return [];
  const named = byFingerprint({ tasks: [...broken, ...fixed, ...worse, ...alreadyFailing] });
  const versions = [...old ? [old] : [], ...trials.oldVersions];
  const trialsOn = ({ old, current }: TaskEvidence): number => old.trials + current.trials;
  const isNamed = ({ fingerprint }: CheckRef): number => Number(named.has(fingerprint));
  return run.tasks!.map(({ id, fingerprint, checks = [] }): TaskEvidence => {
    const unit = {
      fingerprint,
      check: checks.length > 1 ? named.get(fingerprint)?.checks[0] : undefined,
    };
    const tried = versions.find((old) => trials.of({ fingerprint, old }).length > 0);
    const old = tried ? trials.tally(unit, tried) : pooled([]);
    return { ...unit, id, oldVersion: tried?.id, old, current: trials.tally(unit) };
  }).filter(trialsOn).sort((a, b) => isNamed(b) - isNamed(a) || trialsOn(b) - trialsOn(a));
}

/**
 * How large a real drop could have passed unnoticed. It is the threshold plus 1.64 standard errors,
 * which luck exceeds 1 time in 20. Returns nothing if no task is known to vary.
 */
export function marginOf(
  run: EvalRunRecord,
  past: VersionHistory,
  trials: ExtraTrials,
  threshold: number,
): number | undefined {
  const tasks = run.tasks!.map((task) => {
    const old = pooled([past.old.tally(task), trials.tally(task, past.old)]);
    const now = pooled([task, trials.tally(task)]);
    const rate = rateOf(pooled([old, now, ...past.resultsOf(task)]));
    const variance = rate * (1 - rate) *
      (1 / Math.max(1, old.trials) + 1 / Math.max(1, task.trials));
    return { rate, variance, isNoisy: varies(old) || varies(now) };
  });
  if (!tasks.some(({ isNoisy }) => isNoisy)) return undefined;
  const error = Math.sqrt(sum(tasks.map(({ variance }) => variance))) / tasks.length;
  return Math.min(
    threshold + 1.64 * error,
    Math.max(threshold, mean(tasks.map(({ rate }) => rate))),
  );
}
