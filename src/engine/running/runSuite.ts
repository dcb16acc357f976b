import type { EvalRunRecord } from "../../evals/record.ts";
import { errorOf, type Run, type TaskRun } from "../../evals/run.ts";
import { needsJudge } from "../../evals/task.ts";
import { isJudged } from "../../evals/trial.ts";
import { Account } from "../../runner/account.ts";
import { Runner } from "../../runner/runner.ts";
import type { Journal } from "../../store/journal.ts";
import { withVersionHashes } from "../../store/versions.ts";
import { git } from "../../support/git.ts";
import type { Against } from "../../verdict/decide.ts";
import { cautionsFor } from "../planning/cautions.ts";
import { answerCharsOf, type Plan, runsOtherSide } from "../planning/plan.ts";
import type { Result } from "../result.ts";
import { conclude } from "./conclude.ts";
import { mendSnapshots } from "./mendSnapshots.ts";
import type { PreparedRun } from "./prepare.ts";
import { earlierTimeouts } from "./resume.ts";
import { trialSourceFor } from "./trialSource.ts";
import { untestedEdit } from "./untested.ts";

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

async function runTasks({ plan, header }: PreparedRun, runner: Runner): Promise<Run> {
  const { project, settings } = plan.session;
  const [tasks, commit] = await Promise.all([
    runner.tasks(plan.tasks, plan.skill, settings.repeat),
    project.inGit ? git(project.root, ["rev-parse", "--verify", "--quiet", "HEAD"]) : undefined,
  ]);
  const withTimeouts = (task: TaskRun): TaskRun => {
    const timeouts = earlierTimeouts(header, task.fingerprint) +
      task.trials.filter((trial) => !isJudged(trial) && trial.overran).length;
    return timeouts > 0 ? { ...task, timeouts } : task;
  };
  return { ...header.run, commit, tasks: tasks.map(withTimeouts) };
}

/** Runs the same tasks on the other side, if the plan has one that is another version. */
async function runOtherSide(plan: Plan, runner: Runner): Promise<TaskRun[] | undefined> {
  const { against, tasks, session } = plan;
  if (!against || !runsOtherSide(plan)) return undefined;
  return await runner.tasks(tasks, against.skill, session.settings.repeat, { label: against.name });
}

function otherSideOf({ against }: Plan, tasks: TaskRun[]): Against | undefined {
  return against && {
    name: against.name,
    skillHash: against.skill?.hash,
    versionHash: against.skill?.versionHash,
    tasks,
  };
}

/** Runs a slice of the suite. It is compared and recorded when the slices are joined. */
export async function runShard(prepared: PreparedRun): Promise<{ run: Run; against?: Against }> {
  const { plan, header, resumes } = prepared;
  const journal = plan.session.startJournal(header, resumes);
  const runner = startRun(prepared, journal);
  const [run, others] = await Promise.all([runTasks(prepared, runner), runOtherSide(plan, runner)]);
  if (![...run.tasks, ...others ?? []].some(errorOf)) journal.finish();
  return { run: { ...run, spent: runner.spent }, against: others && otherSideOf(plan, others) };
}

/**
 * Runs the suite, reaches a verdict and records the run. The verdict waits for
 * `ahead`: the lines that runs beside this one add to the history before it.
 */
export async function runSuite(
  prepared: PreparedRun,
  ahead?: Promise<EvalRunRecord[]>,
): Promise<Result> {
  const { plan, header, resumes } = prepared;
  const { session } = plan;
  const journal = session.startJournal(header, resumes);
  const runner = startRun(prepared, journal);

  const [added = [], run, others] = await Promise.all([
    ahead,
    runTasks(prepared, runner),
    runOtherSide(plan, runner),
    mendSnapshots(plan, [header.run, ...plan.history.runs.slice(-1)]),
  ]);
  const result = await conclude({
    ...plan,
    history: {
      ...plan.history,
      runs: await withVersionHashes(plan.history.runs.concat(added), plan.skill, session.project),
    },
    run,
    trials: trialSourceFor(plan, runner),
    runner,
    isResumable: true,
    other: otherSideOf(plan, others ?? run.tasks),
  });
  if (!result.record.incomplete && result.recording !== "failed") journal.finish();
  return { ...result, untested: await untestedEdit(plan, run) };
}
