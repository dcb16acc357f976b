import { errorOf, type Run, type TaskRun } from "../../evals/run.ts";
import { isJudged } from "../../evals/trial.ts";
import type { Runner } from "../../runner/runner.ts";
import { withVersionHashes } from "../../store/versions.ts";
import { git } from "../../support/git.ts";
import type { Against } from "../../verdict/compare.ts";
import type { Result } from "../result.ts";
import { conclude } from "./conclude.ts";
import { mendSnapshots } from "./mendSnapshots.ts";
import { runOtherSide } from "./otherSide.ts";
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

/** Runs the suite, and beside it the other side if the plan has one. */
async function runSides(
  prepared: PreparedRun,
  runner: Runner,
): Promise<{ run: Run; other?: Against }> {
  const own = runTasks(prepared, runner);
  const tasks = own.then(({ tasks }) => tasks);
  const [run, other] = await Promise.all([own, runOtherSide(prepared.plan, runner, tasks), tasks]);
  return { run, other };
}

/** Runs a slice of the suite. It is compared and recorded when the slices are joined. */
export async function runShard(prepared: PreparedRun): Promise<{ run: Run; against?: Against }> {
  const { plan, header, resumes } = prepared;
  const journal = plan.session.startJournal(header, resumes);
  const runner = startRun(prepared, journal);
  const { run, other } = await runSides(prepared, runner);
  if (![...run.tasks, ...other?.tasks ?? []].some(errorOf)) journal.finish();
  return { run: { ...run, spent: runner.spent }, against: other };
}

/**
 * Runs the suite, reaches a verdict and records the run once `turn` has come. The runs of one
 * command must all be started at once, since they share its error budget.
 */
export async function runSuite(prepared: PreparedRun, turn?: Promise<unknown>): Promise<Result> {
  const { plan, header, resumes } = prepared;
  const { session, history } = plan;
  const membership = session.errorBudget.join();
  const journal = session.startJournal(header, resumes);
  const runner = startRun(prepared, journal);

  const [{ run, other }] = await Promise.all([
    runSides(prepared, runner),
    mendSnapshots(plan, [header.run, ...history.runs.slice(-1)]),
  ]);
  const result = await conclude({
    ...plan,
    history: {
      ...history,
      runs: await withVersionHashes(history.runs, plan.skill, session.project),
    },
    run,
    other,
    source: trialSourceFor(prepared, runner, membership),
    membership,
    runner,
    turn,
    isResumable: true,
  });
  if (!result.record.incomplete && result.recording !== "failed") journal.finish();
  return { ...result, untested: await untestedEdit(plan, run) };
}
