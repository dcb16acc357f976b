import type { Result } from "../../engine/result.ts";
import {
  errorOf,
  failureOf,
  outcomeOf,
  passRateOf,
  scoresOf,
  spentOn,
  type TaskRun,
} from "../../evals/run.ts";
import { isJudged } from "../../evals/trial.ts";
import { mean, round } from "../../support/numbers.ts";
import type { Finding } from "../../verdict/gate/findings.ts";
import { blameJson } from "../commands/search.ts";
import { trendAdvice } from "../commands/status.ts";
import { explain } from "../result/explain.ts";
import { passesWithoutSkill, triggerStatsOf } from "../result/facts.ts";

/** The fields of a task that the `--json` report and benchmark.json have in common. */
function taskJson(task: TaskRun): Record<string, unknown> {
  const isError = errorOf(task) !== undefined;
  return {
    input: task.input,
    status: isError ? "error" : "completed",
    passed: isError ? null : failureOf(task) === undefined,
    durationMs: spentOn([task], "durationMs"),
    tokens: spentOn([task], "tokens"),
    scores: scoresOf(task),
  };
}

function reportedTask(task: TaskRun): unknown {
  const trial = failureOf(task) ?? task.trials.find(isJudged);
  const checks = trial?.checks ?? [];
  const { passes, trials } = outcomeOf(task);
  return {
    id: task.id,
    ...taskJson(task),
    expectedOutput: task.reference ?? "",
    output: (trial ?? task.trials[0])?.answer ?? "",
    error: errorOf(task),
    assertions: checks.length === 0 ? undefined : {
      score: scoresOf(task).assertions,
      passed: checks.filter(({ passed }) => passed).length,
      total: checks.length,
    },
    checks,
    loaded: trial?.offer?.loaded,
    denied: trial?.denied ?? task.trials[0]?.denied,
    workspace: task.trials.find(({ workspace }) => workspace)?.workspace,
    passes,
    trials,
  };
}

/** The `--json` document. `report`, `baseline` and `comparison` follow agenthood's format. */
export function resultJson(result: Result): Record<string, unknown> {
  const { run, record, gate, baseline, against } = result;
  const { title, summary, details } = explain(result);
  const ids = (tasks: Finding[]): string[] => tasks.map(({ id }) => id);
  const { suiteName, member, timestamp, aggregate } = record;
  return {
    report: { suiteName, member, timestamp, tasks: run.tasks.map(reportedTask), aggregate },
    baseline: baseline.path,
    comparison: baseline.comparison ?? null,
    baselineNote: baseline.note,
    updated: baseline.updated || undefined,
    record,
    recording: result.recording,
    spent: result.spent,
    iteration: result.timeline.runs.length,
    regression: result.regression,
    convergence: result.convergence,
    trend: { ...result.trend, advice: trendAdvice(result.trend) },
    gate: {
      verdict: gate.verdict,
      extraTrials: gate.extraTrials,
      broken: ids(gate.broken),
      fixed: ids(gate.fixed),
      worse: ids(gate.worse),
      better: ids(gate.better),
      flaky: ids(gate.flaky),
      alreadyFailing: ids(gate.alreadyFailing),
      margin: gate.margin === undefined ? null : round(gate.margin, 3),
      basis: gate.basis ?? null,
      drop: gate.drop ? round(gate.drop.size, 12) : null,
      gain: gate.gain ?? "untested",
      evidence: gate.evidence.map(({ id, check, old, current }) => ({
        task: id,
        check,
        old,
        current,
      })),
    },
    triggers: triggerStatsOf(run),
    untested: result.untested,
    against: against && {
      name: against.name,
      passRate: passRateOf(against.tasks.map(outcomeOf)),
      tokens: spentOn(against.tasks, "tokens"),
      durationMs: spentOn(against.tasks, "durationMs"),
      tasks: against.tasks.map(reportedTask),
      idleChecks: passesWithoutSkill(against),
    },
    blame: result.blame && blameJson(result.blame),
    explanation: [...details.map(([label, text]) => `${label}: ${text}`), `${title}: ${summary}`],
    exitCode: result.exitCode,
  };
}

/** The benchmark.json document, in agenthood's format. */
export function benchmarkJson({ run, record, provider, model }: Result): unknown {
  const judged = run.tasks.filter((task) => errorOf(task) === undefined);
  const average = (what: "durationMs" | "tokens"): number | null =>
    judged.length === 0 ? null : Math.round(
      mean(judged.flatMap((task) => task.trials.map((trial) => trial[what]))),
    );
  return {
    member: record.member,
    suite: record.suiteName,
    generatedAt: record.timestamp,
    provider,
    model,
    taskCount: record.taskCount,
    evaluatedCount: judged.length,
    errorCount: record.errorCount,
    passRate: record.passRate < 0 ? null : round(record.passRate, 4),
    avgTimeMs: average("durationMs"),
    avgTokens: average("tokens"),
    aggregate: record.aggregate,
    tasks: run.tasks.map(taskJson),
  };
}
