// What the history shows about single tasks: how they differ between two runs (for `diff`), and the
// state of each one over many runs (for `tasks`).

import {
  type EvalRunRecord,
  isSameVersion,
  keyOf,
  sameSeries,
  type TaskOutcome,
  versionIdOf,
} from "../evals/record.ts";
import { sum } from "../support/numbers.ts";
import {
  byFingerprint,
  type ComparedCheck,
  isBetter,
  isWorse,
  pooled,
  rateOf,
  sharedChecks,
  type Tally,
  UNTRIED,
  varies,
} from "./rates.ts";

/**
 * A change of this many standard errors is taken as real. Luck gives it about 1 time in 100. Three
 * passes against three failures is just over it.
 */
const BEYOND_LUCK = 2.33;

/** How the tasks of one run differ from another's, by their ids. */
export interface Changes {
  /**
   * `broken` has every task that did worse, and `fixed` every task that did better, even by luck.
   */
  broken: string[];
  fixed: string[];
  /** Tasks whose outcome is the same, but that lost checks or gained them. */
  lostChecks: string[];
  gainedChecks: string[];
  added: string[];
  removed: string[];
}

export function changesBetween(from: EvalRunRecord, to: EvalRunRecord): Changes {
  const [before, after] = [byFingerprint(from), byFingerprint(to)];
  const wasJudged = (unit: ComparedCheck): boolean => before.get(unit.fingerprint)!.trials > 0;
  const ids = (
    units: ComparedCheck[],
  ): string[] => [...new Set(units.filter(wasJudged).map(({ id }) => id))];
  const tasks = sharedChecks(from, to, "tasks");
  const flipped = new Set(ids(tasks.filter((task) => isWorse(task) || isBetter(task))));
  const checks = sharedChecks(from, to, "checks").filter(({ id }) => !flipped.has(id));
  const only = (these: typeof before, those: typeof before): string[] =>
    from.tasks && to.tasks && !from.narrowed && !to.narrowed
      ? [...these.values()].filter((task) => !those.has(task.fingerprint)).map(({ id }) => id)
      : [];
  return {
    broken: ids(tasks.filter(isWorse)),
    fixed: ids(tasks.filter(isBetter)),
    lostChecks: ids(checks.filter(isWorse)),
    gainedChecks: ids(checks.filter(isBetter)),
    added: only(after, before),
    removed: only(before, after),
  };
}

/**
 * The ids of the tasks that changed between two runs because of the edit, and not by luck. It uses
 * every trial of the two versions in `runs`.
 */
export function provenFlips(
  from: EvalRunRecord,
  to: EvalRunRecord,
  runs: EvalRunRecord[],
): string[] {
  if (!from.skillHash || !to.skillHash || isSameVersion(from, to) || !sameSeries(from, to)) {
    return [];
  }
  const [old, current] = [talliesOn(from, runs), talliesOn(to, runs)];
  return sharedChecks(from, to, "tasks").filter((task) => {
    const [before, now] = [old, current].map((tallies) => tallies.get(task.fingerprint)!);
    if (before.trials < 2 || now.trials < 2) return false;
    const gain = now.passes / now.trials - before.passes / before.trials;
    const isConfirmed = to.confirmed?.by === "edit" &&
      to.confirmed.tasks.includes(task.fingerprint);
    if (isConfirmed && gain === -1) return true;
    const rate = (before.passes + now.passes) / (before.trials + now.trials);
    const error = Math.sqrt(rate * (1 - rate) * (1 / before.trials + 1 / now.trials));
    return Math.sign(task.now - task.before) * gain > BEYOND_LUCK * error;
  }).map(({ id }) => id);
}

/** Each task's results over all runs of one version, including extra trials. */
function talliesOn(version: EvalRunRecord, runs: EvalRunRecord[]): Map<string, Tally> {
  const tallies = new Map<string, Tally>();
  const add = (tasks: EvalRunRecord["tasks"] = []): void => {
    for (const task of tasks) {
      tallies.set(task.fingerprint, pooled([tallies.get(task.fingerprint) ?? UNTRIED, task]));
    }
  };
  const counted = new Set([keyOf(version)]);
  add(version.tasks);
  for (const run of runs) {
    if (!sameSeries(run, version)) continue;
    // A resumed run has two lines in the history, with the same trials. Count them once.
    if (isSameVersion(run, version) && !counted.has(keyOf(run))) {
      counted.add(keyOf(run));
      add(run.tasks);
    }
    add(run.reruns?.find((extra) => extra.version === versionIdOf(version))?.tasks);
  }
  return tallies;
}

/** The states that a task can be in, the most urgent first. */
export const TASK_STATES = [
  "broken",
  "worse",
  "flaky",
  "never-passing",
  "failing",
  "not-judged",
  "fixed",
  "better",
  "passing",
  "steady",
] as const;

export type TaskState = typeof TASK_STATES[number];

export interface TaskWithState extends Pick<TaskOutcome, "id" | "fingerprint"> {
  state: TaskState;
}

/** How many recent runs are used. Older ones describe a skill that has changed a lot since. */
const RECENT_RUNS = 50;
/** After this many equal results in a row, a task is no longer shown as having changed. */
const SETTLED_RUNS = 10;
/** A task needs this many trials to be called `steady` or `never-passing`. */
const FEWEST_TRIALS = 3;

/** A task's trials in one run, including the extra trials on that run's version. */
interface Sample extends Tally {
  run: EvalRunRecord;
}

/** The state of each task that the suite had in the latest of these runs. */
export function taskStates(runs: EvalRunRecord[]): TaskWithState[] {
  const whole = runs.findLastIndex((run) => run.tasks && !run.narrowed);
  const current = new Map<string, TaskOutcome>();
  for (const { tasks = [] } of runs.slice(Math.max(0, whole))) {
    for (const task of tasks) current.set(task.id, task);
  }
  const lines = runs.slice(-RECENT_RUNS);
  // Leave out an unfinished run that a later line completes, since both hold the same trials.
  const recent = lines.filter((run, i) =>
    i === lines.length - 1 || run.verdict === "regression" ||
    (!run.incomplete && keyOf(run) !== keyOf(lines[i + 1]))
  );
  const proven = new Map<string, string[]>();
  const provenBetween = (from: EvalRunRecord, to: EvalRunRecord): string[] => {
    const key = `${recent.indexOf(from)} ${recent.indexOf(to)}`;
    if (!proven.has(key)) proven.set(key, provenFlips(from, to, recent));
    return proven.get(key)!;
  };
  return [...current.values()].map(({ id, fingerprint }) => {
    const state = stateOf(fingerprint, recent, (from, to) => provenBetween(from, to).includes(id));
    const hasNeverPassed = state === "never-passing" &&
      !runs.some(({ tasks }) => outcomeIn(tasks, fingerprint)?.passes);
    return {
      id,
      fingerprint,
      state: state === "never-passing" && !hasNeverPassed ? "failing" : state,
    };
  });
}

export function outcomeIn(
  tasks: EvalRunRecord["tasks"],
  fingerprint: string,
): TaskOutcome | undefined {
  return tasks?.find((task) => task.fingerprint === fingerprint);
}

function stateOf(
  fingerprint: string,
  runs: EvalRunRecord[],
  isProven: (from: EvalRunRecord, to: EvalRunRecord) => boolean,
): TaskState {
  const samples = runs.map((run) => sampleOf(run, fingerprint)).filter(({ trials }) => trials > 0);
  const last = samples.at(-1);
  if (!last) return "not-judged";
  const isPassing = last.passes > 0;
  const start = samples.findLastIndex((sample) => rateOf(sample) !== rateOf(last)) + 1;
  const [before, streak] = [samples[start - 1], samples.slice(start)];

  const isReal = before !== undefined && isProven(before.run, streak[0].run);
  if (varies(last)) return isReal && rateOf(last) < rateOf(before) ? "broken" : "flaky";
  // When a whole suite drops, the stored proof lists every task that did worse, even by luck. So
  // the task must also have been tried more than once.
  const isConfirmed = streak.some(({ run, trials }) =>
    trials > 1 && run.confirmed?.tasks.includes(fingerprint)
  );
  if (!isPassing && before && (isReal || isConfirmed)) return "broken";
  if (!before || streak.length >= SETTLED_RUNS) {
    const hasEnoughTrials = sum(streak.map(({ trials }) => trials)) >= FEWEST_TRIALS;
    if (isPassing) return hasEnoughTrials ? "steady" : "passing";
    return hasEnoughTrials && !before ? "never-passing" : "failing";
  }
  if (isReal) return "fixed";
  if (changesWithoutEdit(samples)) return "flaky";
  return isPassing ? "better" : "worse";
}

function sampleOf(run: EvalRunRecord, fingerprint: string): Sample {
  const extra = run.reruns?.find(({ version }) => version === versionIdOf(run));
  const outcomes = [run.tasks, extra?.tasks].flatMap((tasks) =>
    outcomeIn(tasks, fingerprint) ?? []
  );
  return { run, ...pooled(outcomes) };
}

/**
 * Whether a task has both passed and failed on one version. One change between runs is not enough,
 * since the model may have changed.
 */
function changesWithoutEdit(samples: Sample[]): boolean {
  return samples.some(varies) ||
    [...Map.groupBy(samples, ({ run }) => versionIdOf(run))].some(([version, own]) => {
      const flips = own.filter((sample, i) => i > 0 && rateOf(sample) !== rateOf(own[i - 1]));
      // Imported runs name no version, so two changes of a result could come from an edit that was
      // later reverted. For those runs, four changes are needed to call the task flaky.
      return flips.length >= (version === undefined ? 4 : 2);
    });
}
