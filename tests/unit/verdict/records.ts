// Builds history lines for tests.
import type { EvalRunRecord } from "../../../src/evals/record.ts";
import { passRateOf, type Run, type TaskRun } from "../../../src/evals/run.ts";
import type { Trial } from "../../../src/evals/trial.ts";
import { decide, type DecisionInput } from "../../../src/verdict/decide.ts";
import type { Timeline } from "../../../src/verdict/series.ts";

/** A run with one task for each character of `results`: 1 passed, 0 failed, ? was not judged. */
export function lineOf(runId: string, results: string, more: Partial<EvalRunRecord> = {}) {
  const tasks = [...results].map((result, i) => ({
    id: `t${i}`,
    fingerprint: `${i}`,
    passes: Number(result === "1"),
    trials: Number(result !== "?"),
  }));
  const line: EvalRunRecord = {
    runId,
    version: "1.0.0",
    timestamp: "2026-01-01T00:00:00.000Z",
    member: "m",
    suiteName: "s",
    agent: "a",
    skillHash: runId,
    passRate: passRateOf(tasks),
    aggregate: {},
    taskCount: tasks.length,
    durationMs: 0,
    tasks,
    ...more,
  };
  return line;
}

export function timelineWith(runs: EvalRunRecord[], acceptances: EvalRunRecord[] = []): Timeline {
  return { suiteName: "s", runs, acceptances };
}

/** A run with its trials, from `results` as in `lineOf`. */
export function runWith(runId: string, results: string): Run {
  const tasks = [...results].map((result, i): TaskRun => {
    const passed = result === "1";
    const cost = { durationMs: 1500, tokens: 10 };
    const trial: Trial = result === "?" ? { status: "error", error: "down", ...cost } : {
      status: "judged",
      answer: "<b>answer</b>",
      passed,
      checks: [{ label: "is polite", passed }],
      scores: { assertions: Number(passed) },
      reasons: {},
      ...cost,
    };
    return { id: `t${i}`, fingerprint: `${i}`, input: "hi", trials: [trial] };
  });
  return {
    runId,
    member: "m",
    suiteName: "s",
    version: "1.0.0",
    agent: "a",
    skillHash: runId,
    tasks,
  };
}

/** Decides on a run with no extra trials, so that the threshold decides alone. */
export function decideOn(run: Run, earlier: EvalRunRecord[], more: Partial<DecisionInput> = {}) {
  return decide({ run, timeline: timelineWith(earlier), threshold: 0.1, confirm: "auto", ...more });
}
