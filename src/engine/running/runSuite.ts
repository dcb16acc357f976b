import { equals } from "@std/bytes/equals";
import { isSameVersion, sameSeries } from "../../evals/record.ts";
import { errorOf, failureOf, type Run, type TaskRun } from "../../evals/run.ts";
import { isJudged } from "../../evals/trial.ts";
import type { ShardDocument } from "../../importers/shards.ts";
import type { Runner } from "../../runner/runner.ts";
import { allFilesOf, type Skill, SKILL_FILE } from "../../skills/skill.ts";
import { headCommitOf, type Project } from "../../store/project.ts";
import { skillOfRun, withVersionHashes } from "../../store/versions.ts";
import { selectTasks } from "../../suites/load.ts";
import type { Task } from "../../suites/task.ts";
import type { Against } from "../../verdict/compare.ts";
import { timelineOf } from "../../verdict/series.ts";
import type { Settings } from "../options.ts";
import { type Plan, runsOtherSide } from "../planning/plan.ts";
import type { Result } from "../result.ts";
import type { Session } from "../session.ts";
import { decideOn, resultOf, storeRun } from "./conclude.ts";
import { earlierTimeouts, type PreparedRun } from "./prepare.ts";
import { announce, errorOn, openJournal, runnerFor, trialSourceFor } from "./trials.ts";

/**
 * The course of a run, from its first call to its result.
 *
 * The runs of one command share an error budget, so they must all be started at once. `turn` lets a
 * caller fix the order in which they are recorded.
 */
export async function runSuite(
  session: Session,
  plan: PreparedRun,
  turn?: Promise<unknown>,
): Promise<Result> {
  const { project, errorBudget } = session;
  const membership = errorBudget.join();

  // 1. Open the journal. Each trial is written there as it ends, so that `--resume` can use it.
  const journal = openJournal(session, plan.header, plan.resumes);
  announce(session, plan);
  const runner = runnerFor(session, plan, journal);

  // 2. Have the agent do each task, and grade it. The other side of `--against` runs alongside.
  const { run, other } = await journal.keepOpenDuring(() => runTasks(session, plan, runner));

  // 3. Decide the verdict. If a check looks broken, the gate runs extra trials of both versions.
  const runs = await withVersionHashes(plan.history.runs, plan.skill, project);
  const finished = { ...plan, history: { ...plan.history, runs }, run, other, isResumable: true };
  const source = trialSourceFor(session, plan, runner, membership);
  const decision = await decideOn(session, finished, source).finally(membership.leave);

  // 4. Store the snapshot, the history line and the baseline.
  await turn;
  const stored = await storeRun(session, finished, decision, runner.spent);
  if (!decision.record.incomplete && stored.recording !== "failed") journal.finish();

  // 5. Gather what the reports need, and the exit code.
  const result = resultOf(session, finished, decision, stored);
  return { ...result, untested: await untestedEdit(project, plan, run) };
}

/** Runs a slice of the suite: the first two phases of `runSuite`. `record` does the rest. */
export async function runShard(session: Session, plan: PreparedRun): Promise<ShardDocument> {
  const { settings } = session;
  const journal = openJournal(session, plan.header, plan.resumes);
  announce(session, plan);
  const runner = runnerFor(session, plan, journal);
  const { run, other } = await runTasks(session, plan, runner);
  if (![...run.tasks, ...other?.tasks ?? []].some(errorOf)) journal.finish();
  const shard = {
    ...settings.shard!,
    repeat: plan.repeat,
    suiteHash: plan.header.suiteHash!,
    order: selectTasks(plan.suite.tasks, settings.only, settings.tags).map((task) =>
      task.fingerprint
    ),
    baseline: plan.suite.baseline,
  };
  return { shard, run: { ...run, spent: runner.spent }, against: other };
}

async function runTasks(
  { project, settings }: Pick<Session, "project" | "settings">,
  plan: PreparedRun,
  runner: Runner,
): Promise<{ run: Run; other?: Against }> {
  const own = runner.tasks(plan.tasks, plan.skill, plan.repeat);
  const [tasks, other, commit] = await Promise.all([
    own,
    runOtherSide(plan, settings, runner, own),
    headCommitOf(project),
  ]);
  const withTimeouts = (task: TaskRun): TaskRun => {
    const timeouts = earlierTimeouts(plan.header, task.fingerprint) +
      task.trials.filter((trial) => !isJudged(trial) && trial.overran).length;
    return timeouts > 0 ? { ...task, timeouts } : task;
  };
  const run = { ...plan.header.run, commit, tasks: tasks.map(withTimeouts) };
  // If the other side is the same version, it reuses this run's trials.
  return { run, other: other?.tasks === tasks ? { ...other, tasks: run.tasks } : other };
}

/** These placeholder hashes are used when a merge base cannot be read or run. */
const UNKNOWN_VERSION = { hash: "unknown", versionHash: "unknown" };

/**
 * Runs the tasks on the other side. A merge base is left to the gate, which runs only what it
 * needs. If there will be no gate, the base runs the tasks that failed among the run's `own`.
 */
async function runOtherSide(
  plan: Plan,
  settings: Settings,
  runner: Runner,
  own: Promise<TaskRun[]>,
): Promise<Against | undefined> {
  const { against, tasks, repeat } = plan;
  if (!against) return undefined;
  const run = (some: Task[]): Promise<TaskRun[]> =>
    runner.tasks(some, against.skill, repeat, { label: against.name }, against);
  const { hash: skillHash, versionHash } = against.error ? UNKNOWN_VERSION : against.skill ?? {};
  const side = { name: against.name, skillHash, versionHash };
  if (!plan.isPullRequest) {
    return { ...side, tasks: await (runsOtherSide(plan) ? run(tasks) : own) };
  }

  const hasGate = !settings.shard && settings.confirm !== "never" && !settings.updateBaseline;
  if (hasGate || !runsOtherSide(plan)) return { ...side, tasks: [] };
  const failed = (await own).filter(failureOf);
  const ids = new Set(failed.map(({ fingerprint }) => fingerprint));
  return {
    ...side,
    tasks: against.error
      ? failed.map((task) => ({ ...task, trials: [errorOn(against)] }))
      : await run(tasks.filter(({ fingerprint }) => ids.has(fingerprint))),
  };
}

/** Gives a warning if the edit changed only what this run cannot test, such as the description. */
async function untestedEdit(project: Project, plan: Plan, run: Run): Promise<string | undefined> {
  const { skill, tasks } = plan;
  const old = plan.against ? plan.against.skill : await lastVersion(project, plan, run);
  if (!old) return undefined;
  const isListingEdited = old.name !== skill.name || old.description !== skill.description;
  const isContentEdited = old.body !== skill.body || !hasSameResources(old, skill);
  if (isListingEdited && !isContentEdited && !tasks.some(({ offered }) => offered)) {
    return `The edit is to the skill's ${old.name === skill.name ? "description" : "name"}, ` +
      "which this run cannot test, since it forces the skill on the agent. Run with --triggers.";
  }
  if (
    isContentEdited && !isListingEdited && tasks.every(({ offered }) => offered === "until-loaded")
  ) {
    return "The edit leaves the name and description as they were, and this run tests only " +
      "those. Run the skill's usual suite.";
  }
}

async function lastVersion(project: Project, plan: Plan, run: Run): Promise<Skill | undefined> {
  const last = timelineOf(plan.history, run.suiteName).runs
    .findLast((record) => sameSeries(record, run));
  if (!last || isSameVersion(last, run)) return undefined;
  return await skillOfRun(last, project, plan.location.dir, plan.suitePath);
}

function hasSameResources(a: Skill, b: Skill): boolean {
  const [these, those] = [a, b].map((skill) =>
    allFilesOf(skill).filter(({ path }) => path !== SKILL_FILE)
  );
  return these.length === those.length && these.every(({ path, bytes, executable }, i) => {
    const other = those[i];
    return path === other.path && !executable === !other.executable &&
      equals(bytes, other.bytes);
  });
}
