// The figures of a run, which every format shows.

import type { Result } from "../../engine/result.ts";
import { type EvalRunRecord, isComplete, isSameVersion } from "../../evals/record.ts";
import {
  errorOf,
  outcomeOf,
  passRateOf,
  type Run,
  spentOn,
  type TaskRun,
} from "../../evals/run.ts";
import { isJudged } from "../../evals/trial.ts";
import { sum } from "../../support/numbers.ts";
import { displayPath } from "../../support/paths.ts";
import { counted, listed } from "../../support/text.ts";
import type { Against } from "../../verdict/compare.ts";
import { iterationOf } from "../../verdict/series.ts";
import {
  duration,
  metricChangeText,
  percent,
  rateCell,
  spentText,
  versionOf,
} from "../text/format.ts";

const RECORDING: Record<Result["recording"], string> = {
  "recorded": "recorded",
  "already-recorded": "already recorded, so not added again",
  "skipped": "not recorded",
  "failed": "could not be recorded",
};

/** The figures of a run, each with its label. */
export function factsOf(result: Result): [label: string, text: string][] {
  const { run, record, best, timeline, gate, recording, against } = result;
  const judged = record.tasks!.filter(({ trials }) => trials > 0);
  const trials = sum(judged.map((task) => task.trials));
  const passed = `${sum(judged.map((task) => task.passes))} of ` +
    counted(trials, trials > judged.length ? "trial" : "task");
  const allTrials = run.tasks.flatMap((task) => task.trials);
  const tokens = spentOn(run.tasks, "tokens");
  const scores = Object.entries(record.aggregate).map(([name, score]) =>
    `${name} ${score.toFixed(2)}`
  );

  const facts: [string, (string | false | undefined)[]][] = [
    ["Pass rate", [
      trials === 0
        ? "n/a (nothing was judged)"
        : `${percent(record.passRate)} (${passed}${record.errorCount ? " judged" : ""})`,
      against && !result.isPullRequest &&
      `${percent(passRateOf(against.tasks.map(outcomeOf)))} with ${against.name}`,
      best && !result.isPullRequest &&
      `best before it ${percent(best.passRate)} at iteration ${iterationOf(timeline, best)}`,
    ]],
    ...triggerFacts(run),
    ["Scores", scores],
    ["Baseline", [baselineFact(result)]],
    ["Spent", [
      // Imported results count no calls, and have only the tokens of their trials.
      result.spent.calls > 0 ? spentText(result.spent) : tokens > 0 && counted(tokens, "token"),
      `${duration(record.durationMs)} of agent time`,
      gate.extraTrials > 0 && counted(gate.extraTrials, "extra trial"),
    ]],
    ["Tokens", [tokenGrowth(result)]],
    ["Iteration", [
      `${timeline.runs.length} of ${record.member} on ${record.suiteName}`,
      `version ${versionOf(record)}`,
      RECORDING[recording],
    ]],
    // A run that is not in the history cannot be found by its iteration, so give its id.
    ["Run", [(recording === "skipped" || recording === "failed") && record.runId]],
    ["Denied", [listed([...new Set(allTrials.flatMap(({ denied = [] }) => denied))], 3)]],
  ];
  return facts
    .map(([label, parts]): [string, string] => [label, parts.filter(Boolean).join(", ")])
    .filter(([, text]) => text);
}

/** A warning if an edit at least doubled the agent's tokens on the same tasks. */
function tokenGrowth({ record, series }: Result): string | undefined {
  const last = series.runs.findLast((run) => run !== record && isComplete(run));
  const [before, now] = [last?.perTrial?.agentTokens, record.perTrial?.agentTokens];
  if (!last || !before || !now || now < 2 * before || isSameVersion(last, record)) return undefined;
  const tasksOf = ({ tasks = [] }: EvalRunRecord): string =>
    tasks.map(({ fingerprint }) => fingerprint).sort().join();
  if (!isComplete(record) || tasksOf(last) !== tasksOf(record)) return undefined;
  return `${(now / before).toFixed(1)} times as many since the edit: ` +
    `${Math.round(now)} a trial, from ${Math.round(before)}`;
}

function baselineFact(
  { baseline: { path, comparison, note, updated } }: Result,
): string | undefined {
  if (updated) return `stored in ${displayPath(path)}`;
  if (!comparison) return note && `${displayPath(path)} ${note}`;
  const { regressions, improvements, missingMetrics } = comparison;
  const moved = [...regressions, ...improvements].map(metricChangeText);
  const missing = missingMetrics.length > 0
    ? `; only one side has ${missingMetrics.join(", ")}`
    : "";
  return (moved.join(", ") || "every metric within 0.1") + missing;
}

/**
 * How well the agent chose when to load the skill, over the judged trials of tasks that say whether
 * it should.
 */
export interface TriggerStats {
  /** Of the trials that loaded the skill, the share that should have. Null if none loaded it. */
  precision: number | null;
  /**
   * Of the trials that should have loaded the skill, the share that did. Null if none should have.
   */
  recall: number | null;
  truePositives: number;
  falsePositives: number;
  falseNegatives: number;
  trueNegatives: number;
  /** The tasks that should have loaded the skill, and the skills that they loaded instead. */
  missed: { task: string; takenBy: string[] }[];
  /** Whether a load was wanted, and no trial loaded any skill at all. */
  nothingLoaded: boolean;
}

export function triggerStatsOf({ tasks }: Run): TriggerStats | undefined {
  const trials = tasks.flatMap(({ id, shouldLoad, trials }) =>
    shouldLoad === undefined
      ? []
      : trials.filter(isJudged).flatMap(({ offer }) =>
        offer ? { id, shouldLoad, didLoad: offer.loaded.includes(offer.own), ...offer } : []
      )
  );
  if (trials.length === 0) return undefined;
  const those = (shouldLoad: boolean, didLoad: boolean): typeof trials =>
    trials.filter((trial) => trial.shouldLoad === shouldLoad && trial.didLoad === didLoad);
  const [hits, strays, misses] = [those(true, true), those(false, true), those(true, false)];
  const shareBeside = ({ length }: unknown[]): number | null =>
    hits.length + length === 0 ? null : hits.length / (hits.length + length);
  return {
    precision: shareBeside(strays),
    recall: shareBeside(misses),
    truePositives: hits.length,
    falsePositives: strays.length,
    falseNegatives: misses.length,
    trueNegatives: those(false, false).length,
    missed: [...Map.groupBy(misses, ({ id }) => id)].map(([task, group]) => ({
      task,
      takenBy: [...new Set(group.flatMap(({ loaded }) => loaded))],
    })),
    nothingLoaded: misses.length > 0 && trials.every(({ loaded }) => loaded.length === 0),
  };
}

/** The trigger statistics, each with its label. */
function triggerFacts(run: Run): [label: string, parts: (string | false)[]][] {
  const stats = triggerStatsOf(run);
  if (!stats) return [];
  const { precision, recall, truePositives: hits, falsePositives, falseNegatives } = stats;
  const taken = stats.missed.flatMap(({ task, takenBy }) => takenBy.map((by) => ({ task, by })));
  return [
    ["Precision", [
      precision === null
        ? "n/a (the skill never loaded)"
        : `${percent(precision)} (${hits} of ${counted(hits + falsePositives, "load")} wanted)`,
    ]],
    ["Recall", [
      recall !== null &&
      `${percent(recall)} (${hits} of ${counted(hits + falseNegatives, "wanted load")})`,
    ]],
    [
      "Taken by",
      [...Map.groupBy(taken, ({ by }) => by)].map(([by, group]) =>
        `${by} (${listed(group.map(({ task }) => task))})`
      ),
    ],
    ["Warning", [
      stats.nothingLoaded &&
      "No skill was loaded in any trial. If the description is sound, check that the model can " +
        'call tools: "skilltrack show" has the transcripts.',
    ]],
  ];
}

/**
 * Table rows that compare a run with its `--against` side: one for each task, and then three
 * totals.
 */
export function sideBySide(tasks: TaskRun[], against: Against): string[][] {
  const cell = (task: TaskRun): string => {
    const { passes, trials } = outcomeOf(task);
    if (errorOf(task)) return "error";
    if (trials > 1) return `${passes} of ${trials}`;
    return passes > 0 ? "pass" : "fail";
  };
  const total = (
    name: string,
    measure: (tasks: TaskRun[]) => string,
  ): string[] => [name, measure(tasks), measure(against.tasks)];
  return [
    ...tasks.map((task, i) => [task.id, cell(task), cell(against.tasks[i])]),
    total("Pass rate", rateCell),
    total("Tokens", (tasks) => `${spentOn(tasks, "tokens") || "n/a"}`),
    total("Time", (tasks) => duration(spentOn(tasks, "durationMs"))),
  ];
}

/** A check that passes even without the skill, and so may test nothing about it. */
export interface PassesWithoutSkill {
  task: string;
  check: string;
  trials: number;
}

/**
 * The heading for a list of such checks. It is more careful after a single trial, which may be
 * luck.
 */
export function withoutSkillHeading(idle: PassesWithoutSkill[]): string {
  return idle.every(({ trials }) => trials > 1)
    ? "These checks pass without the skill, so they test nothing about it"
    : "These checks passed once without the skill; --repeat 3 shows if they always do";
}

/** The checks that pass every time with no skill. */
export function passesWithoutSkill({ skillHash, tasks }: Against): PassesWithoutSkill[] {
  if (skillHash !== undefined) return [];
  return tasks.flatMap((task) => {
    const { checks = [], trials } = outcomeOf(task);
    const labels = task.trials.find(isJudged)?.checks ?? [];
    return checks.flatMap((passes, i) =>
      passes === trials ? [{ task: task.id, check: labels[i].label, trials }] : []
    );
  });
}
