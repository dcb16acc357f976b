import {
  completeFromLast,
  type EvalRunRecord,
  isSameVersion,
  type TrialCost,
} from "../../evals/record.ts";
import { trialCostOf } from "../../evals/run.ts";
import { abridged, NO_SKILL } from "../../evals/trial.ts";
import { Journals } from "../../store/journal.ts";
import { round, sum } from "../../support/numbers.ts";
import { timelineOf } from "../../verdict/timeline.ts";
import type { Plan } from "./plan.ts";

export interface Estimate {
  tokens: number;
  costUsd: number | null;
}

/** The mean trial of the last complete run of this agent and judge. */
export function meanTrial(plan: Plan): TrialCost | undefined {
  return lastRun(plan)?.perTrial;
}

/** The same for the other side of `--against`: from its own last run, or from beside ours. */
export function meanOtherTrial(plan: Plan): TrialCost | undefined {
  const { hash: skillHash, versionHash } = plan.against?.skill ?? {};
  const own = lastRun(plan, (run) => isSameVersion(run, { skillHash, versionHash }));
  if (own) return own.perTrial;

  const runId = lastRun(plan)?.runId;
  if (!runId) return undefined;
  const journal = new Journals(plan.session.project.runsDir, plan.member.name).read(
    runId,
    (entry) =>
      entry.skill === (versionHash ?? NO_SKILL)
        ? { ...entry, trial: abridged(entry.trial, 0) }
        : undefined,
  );
  return journal && trialCostOf(journal.entries.map(({ trial }) => trial));
}

/** What some numbers of trials will take, each at its own mean. */
export function estimateOf(...parts: [trials: number, mean: TrialCost][]): Estimate {
  const total = (measure: (mean: TrialCost) => number): number =>
    sum(parts.map(([trials, mean]) => trials * measure(mean)));
  const isPriced = parts.every(([, { costUsd }]) => costUsd !== null);
  return {
    tokens: Math.round(total(({ tokens }) => tokens)),
    costUsd: isPriced ? round(total(({ costUsd }) => costUsd!), 9) : null,
  };
}

function lastRun(
  { history, suite, agent, judge }: Plan,
  isWanted = (_: EvalRunRecord): boolean => true,
): EvalRunRecord | undefined {
  for (const run of completeFromLast(timelineOf(history, suite.name).runs)) {
    const isAlike = run.agent === agent?.label && run.judge === judge?.label;
    if (isAlike && run.perTrial && isWanted(run)) return run;
  }
}
