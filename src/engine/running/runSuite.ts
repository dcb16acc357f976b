import type { EvalRunRecord } from "../../evals/record.ts";
import { errorOf, type Run, type TaskRun } from "../../evals/run.ts";
import { isJudged } from "../../evals/trial.ts";
import { Runner } from "../../runner/runner.ts";
import { withVersionHashes } from "../../store/versions.ts";
import { git } from "../../support/git.ts";
import type { Against } from "../../verdict/decide.ts";
import { type Plan, runsOtherSide } from "../planning/plan.ts";
import type { Result } from "../result.ts";
import { conclude } from "./conclude.ts";
import { mendSnapshots } from "./mendSnapshots.ts";
import type { PreparedRun } from "./prepare.ts";
import { earlierTimeouts } from "./resume.ts";
import { startRun } from "./startRun.ts";
import { trialSourceFor } from "./trialSource.ts";
import { untestedEdit } from "./untested.ts";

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
