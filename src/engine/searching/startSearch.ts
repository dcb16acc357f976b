import { HOW_TO_RUN_OLD_VERSIONS } from "../../agents/agent.ts";
import { needsJudge, type Task } from "../../evals/task.ts";
import { isJudged, type JudgedTrial } from "../../evals/trial.ts";
import type { Purpose } from "../../runner/runner.ts";
import type { Skill } from "../../skills/skill.ts";
import { InputError } from "../../support/errors.ts";
import { counted, dollars } from "../../support/text.ts";
import { estimateOf, meanTrial } from "../planning/estimate.ts";
import type { Plan } from "../planning/plan.ts";
import { prepareRun } from "../running/prepare.ts";
import { announce, runnerFor } from "../running/startRun.ts";
import type { SearchEnd } from "./findings.ts";

/** The trials of `blame` or `coverage`. They are kept for `--resume`, and never enter the history. */
export interface SearchTrials {
  /** Gives nothing for a trial that ended in an error. */
  run(task: Task, skill: Skill, purpose: Purpose): Promise<JudgedTrial | undefined>;
  /** Says how many were judged, and if the search was cut short, why. */
  finish(isCutShort: boolean): SearchEnd;
}

interface Search {
  kind: "blame" | "coverage";
  /** What is searched, and about how many trials that takes. */
  scope: string;
  likelyTrials: number;
  /** Whether a run of the suite has just named the agent. */
  followsRun?: boolean;
}

/** A search stops at this many times its estimate, so that nobody pays a bill that they were not told of. */
const OVERRUN = 4;

export function requireOtherVersions({ agent }: Plan): void {
  if (agent!.abilities.otherVersions) return;
  throw new InputError(
    `This command would ignore every change to the skill. ${HOW_TO_RUN_OLD_VERSIONS}`,
  );
}

/** Says what the search is likely to cost, before its first call. */
export async function startSearch(
  plan: Plan,
  { kind, scope, likelyTrials, followsRun }: Search,
): Promise<SearchTrials> {
  const { session } = plan;
  const prepared = await prepareRun(plan, kind);
  const journal = session.startJournal(prepared.header, prepared.resumes);
  if (!followsRun) announce(prepared);
  const judging = plan.tasks.some(needsJudge) ? ", and the judge's calls" : "";
  const mean = meanTrial(plan);
  const cost = mean && estimateOf([Math.round(likelyTrials), mean]).costUsd;
  const money = cost ? `, for about ${dollars(cost)}` : "";
  session.say(
    "note",
    `Searching ${scope}: about ${counted(Math.round(likelyTrials), "trial")}${judging}${money}.`,
  );

  // With no gap where an error was, a resumed search retraces its steps.
  const resumed = [...Map.groupBy(prepared.resumed, ({ skill, task }) => skill + task).values()]
    .flatMap((entries) => entries.map((entry, number) => ({ ...entry, number })));
  const runner = runnerFor({ ...prepared, resumed }, journal);
  const mostTrials = resumed.length + OVERRUN * Math.max(likelyTrials, 12);
  let trials = 0;
  let error: string | undefined;
  return {
    async run(task, skill, purpose) {
      if (trials >= mostTrials) {
        return void (error =
          `It has taken ${OVERRUN} times its estimate. A task may fade by degrees, with no one part to blame.`);
      }
      const trial = await runner.trial(task, skill, purpose);
      if (!isJudged(trial)) return void (error = trial.error);
      trials++;
      return trial;
    },
    finish(isCutShort) {
      session.budget.interrupt.throwIfAborted();
      if (!isCutShort) journal.finish();
      return {
        trials,
        spent: runner.spent,
        problem: isCutShort ? session.budget.stopped ?? error : undefined,
      };
    },
  };
}
