// What a report says of each task. A task is named only on its own trials.
import type { EvalRunRecord, TaskOutcome } from "../../evals/record.ts";
import { mean, sum } from "../../support/numbers.ts";
import { pooled, type Tally, varies } from "../rates.ts";
import { FAILS_ANYWAY } from "./checkTest.ts";
import { Comparison, hasFailed } from "./comparison.ts";
import type { Drop } from "./drop.ts";
import type { ExtraTrials } from "./extraTrials.ts";
import type { Ruling } from "./gate.ts";
import type { Past, Version } from "./past.ts";
import { STEERING } from "./steering.ts";
import {
  byFingerprint,
  checksOf,
  isBetter,
  isWorse,
  rateOf,
  tallyOf,
  type Unit,
  unitsOf,
} from "./units.ts";

/** A task, with those of its checks that the finding is about, the most telling first. */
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

/** The extra trials of one task, counted on one of its checks or as a whole. */
export interface TaskEvidence extends Unit {
  id: string;
  /** The id of the version that `old` is of. */
  oldVersion?: string;
  old: Tally;
  current: Tally;
}

export function findingsOf(
  run: EvalRunRecord,
  ruling: Ruling,
  drop: Drop | undefined,
  past: Past,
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
  const before = { tasks: drop?.isWhole ? [] : drop?.outcomes ?? drop?.reference.tasks };
  const checks = Map.groupBy(unitsOf(before, run, "checks"), ({ fingerprint }) => fingerprint);
  const wholes = byFingerprint({ tasks: unitsOf(before, run, "tasks") });
  const [broken, fixed] = [ruling.broken, ruling.fixed].map((tasks) => byFingerprint({ tasks }));
  const reference = drop && past.find(drop.reference);
  const comparisons = new Map<Version, Comparison>();
  const heldTo = (unit: Unit): Comparison => {
    const old = past.holderOf(unit);
    if (!comparisons.has(old)) comparisons.set(old, new Comparison(run.tasks!, old, past, trials));
    return comparisons.get(old)!;
  };

  function findingOf(task: TaskOutcome): [keyof Findings, Unit[]] | undefined {
    const { fingerprint } = task;
    const now = (unit: Unit): Tally => pooled([tallyOf(task, unit.check), trials.tally(unit)]);
    const hasVaried = (unit: Unit): boolean =>
      varies(now(unit)) ||
      [reference, past.own].some((version) => version && varies(version.tally(unit)));
    const failing = checksOf(task).filter((unit) => hasFailed(now(unit)));
    const held = past.earlier.length === 0 ? [] : failing.map((unit) => heldTo(unit).weigh(unit));
    // These go on being named, though the best run may by now have failed them too.
    const lost = held.filter(({ old, now, odds }) =>
      old.passes > 0 && now.passes === 0 && (odds >= STEERING.standsOut || !hasFailed(old))
    );
    const fell = [...lost, ...checks.get(fingerprint)?.filter(isWorse) ?? []];

    if (broken.has(fingerprint)) return ["broken", [broken.get(fingerprint)!, ...fell]];
    if (fixed.has(fingerprint)) return ["fixed", checks.get(fingerprint)?.filter(isBetter) ?? []];
    const isProven = past.usual.some(({ confirmed }) => confirmed?.tasks.includes(fingerprint));
    if (lost.length > 0) return [isProven ? "broken" : "worse", fell];
    if (fell.length > 0) return [fell.every(hasVaried) ? "flaky" : "worse", fell];

    const anyway = held.filter(({ old }) => old.passes === 0 && old.trials >= FAILS_ANYWAY);
    if (anyway.length > 0) return ["alreadyFailing", anyway];
    if (held.length > 0 && held.every(({ old }) => old.trials === 0)) return ["uncompared", held];
    const whole = wholes.get(fingerprint);
    if (whole && isBetter(whole) && reference !== past.own && !hasVaried(whole)) {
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

/** The tasks that had extra trials: those that are named first, and then the most tried. */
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
  const isNamed = ({ fingerprint }: Unit): number => Number(named.has(fingerprint));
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
 * How large a drop in the pass rate could have passed: the threshold, and the error that luck gives
 * 1 comparison in 20. Nothing for a suite in which no task is known to vary.
 */
export function marginOf(
  run: EvalRunRecord,
  past: Past,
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
