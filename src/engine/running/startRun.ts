import { needsJudge } from "../../evals/task.ts";
import { isJudged } from "../../evals/trial.ts";
import { Account } from "../../runner/account.ts";
import { Runner } from "../../runner/runner.ts";
import type { Journal } from "../../store/journal.ts";
import { cautionsFor } from "../planning/cautions.ts";
import { answerCharsOf } from "../planning/plan.ts";
import type { PreparedRun } from "./prepare.ts";

/** Says what is about to run. */
export function announce({ plan, header, resumed }: PreparedRun): void {
  const { session, skill, agent, judge } = plan;
  const { member, version, suiteName, tasks } = header.run;
  session.emit({
    type: "run-started",
    member,
    version,
    skillHash: skill.hash,
    versionHash: skill.versionHash,
    suiteName,
    taskCount: tasks.length,
    resumedCount: resumed.length,
    agent: agent!.description,
    judge: judge?.description,
  });
  for (const caution of cautionsFor(plan)) session.say("note", caution);
}

/** Announces a run, and gives the runner of its trials. */
export function startRun(prepared: PreparedRun, journal: Journal): Runner {
  announce(prepared);
  return runnerFor(prepared, journal);
}

export function runnerFor({ plan, header, resumed }: PreparedRun, journal: Journal): Runner {
  const { session, agent, judge } = plan;
  const { member } = header.run;
  const model = plan.compared && agent!.model;
  return new Runner({
    member,
    siblings: plan.siblings,
    agent: agent!,
    judge,
    resumed,
    pool: session.pool,
    budget: session.budget,
    account: new Account((_, total) => journal.tally(total), header.spent),
    keepWorkspaces: session.settings.keepWorkspaces,
    answerChars: answerCharsOf(plan),
    onQueued: ({ id: taskId }, purpose) =>
      session.emit({ type: "trial-queued", member, taskId, purpose }),
    onFinished(task, entry, purpose) {
      const { trial } = entry;
      journal.add(entry);
      session.emit({ type: "trial-finished", member, model, taskId: task.id, purpose, trial });
      if (isJudged(trial) && needsJudge(task) && !trial.transcript!.reportsTools) {
        session.noteOnce(
          "The agent reports no tool calls, so the judge cannot tell what it ran. " +
            "A command can append them to $SKILLTRACK_TRANSCRIPT.",
        );
      }
    },
  });
}
