import type { Result } from "../../engine/result.ts";
import { type EvalRunRecord, isComplete, isSameVersion } from "../../evals/record.ts";
import { outcomeOf, passRateOf, spentOn } from "../../evals/run.ts";
import { sum } from "../../support/numbers.ts";
import { displayPath } from "../../support/paths.ts";
import { counted, listed } from "../../support/text.ts";
import { iterationOf } from "../../verdict/timeline.ts";
import { duration, movement, percent, versionOf } from "../text/format.ts";
import { spentText } from "../text/spent.ts";
import { triggerFacts } from "./triggers.ts";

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
      // Another harness's results have only the tokens of their trials.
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
    // An iteration's number does not lead to a run that is not in the history.
    ["Run", [(recording === "skipped" || recording === "failed") && record.runId]],
    ["Denied", [listed([...new Set(allTrials.flatMap(({ denied = [] }) => denied))], 3)]],
  ];
  return facts
    .map(([label, parts]): [string, string] => [label, parts.filter(Boolean).join(", ")])
    .filter(([, text]) => text);
}

/** Mentions an edit that at least doubled what the agent uses on the same tasks. */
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
  const moved = [...regressions, ...improvements].map(movement);
  const missing = missingMetrics.length > 0
    ? `; only one side has ${missingMetrics.join(", ")}`
    : "";
  return (moved.join(", ") || "every metric within 0.1") + missing;
}
