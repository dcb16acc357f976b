import { newRunId, type Run } from "../../evals/run.ts";
import { abridged, isJudged, type TrialEntry } from "../../evals/trial.ts";
import { emptyTaskRun } from "../../runner/runner.ts";
import {
  differencesBetween,
  type JournalContents,
  type JournalHeader,
  Journals,
  type Overrun,
} from "../../store/journal.ts";
import type { Project } from "../../store/project.ts";
import { setupHashOf } from "../../suites/fingerprint.ts";
import type { Task } from "../../suites/task.ts";
import { InputError } from "../../support/errors.ts";
import { hashOf } from "../../support/hash.ts";
import { pathFrom } from "../../support/paths.ts";
import type { Settings } from "../options.ts";
import { answerCharsOf, type Plan } from "../planning/plan.ts";
import { noteOf, type Session } from "../session.ts";

/**
 * A run that is about to start, with its journal's first line and the trials that it already has.
 */
export interface PreparedRun extends Plan {
  header: JournalHeader;
  /** Under `--resume`, the judged trials of an earlier run, and that run's id. */
  resumed: TrialEntry[];
  resumes?: string;
  /** Whether that earlier run was left unfinished. */
  isResuming: boolean;
}

export async function prepareRun(
  session: Pick<Session, "project" | "settings" | "secrets">,
  plan: Plan,
  search?: JournalHeader["search"],
): Promise<PreparedRun> {
  const { location, skill, suite, agent, judge, repeat } = plan;
  const { project, secrets, settings } = session;
  const { shard, timeout, maxTokens } = settings;
  const run: Run = {
    runId: newRunId(),
    member: location.name,
    suiteName: suite.name,
    version: skill.version,
    skillHash: skill.hash,
    versionHash: skill.versionHash,
    skillPath: pathInProject(project.root, location.dir),
    suitePath: pathInProject(project.root, plan.suitePath),
    continues: plan.continues,
    agent: agent?.label,
    judge: judge?.label,
    compared: plan.compared,
    narrowed: plan.narrowed || undefined,
    tasks: plan.tasks.map((task) => emptyTaskRun(task, secrets)),
  };
  const header = {
    run,
    given: agent && {
      setups: await Promise.all(plan.tasks.map(setupHashOf)),
      abilities: agent.abilities,
      allowShell: settings.allowShell,
      skillHome: agent.skillHome,
    },
    search,
    repeat,
    limits: { timeout, maxTokens },
    suiteHash: await suiteHashOf(plan),
    shard: shard && `${shard.index}/${shard.count}`,
  };
  if (settings.resume) requireNames(plan, settings);
  const last = settings.resume ? runToResume(project, plan, header) : undefined;
  run.note = noteOf(session) ?? last?.run.note;
  // A finished run keeps its id, so it is reported again but not recorded twice.
  if (last?.finished) run.runId = last.run.runId;
  const { seed = crypto.getRandomValues(new Uint32Array(1))[0], attempt = 0 } = last?.gate ?? {};
  // It also keeps its attempt's number, so that it needs the same proof as it did then.
  const gate = { seed, attempt: last?.finished ? Math.max(1, attempt) : attempt + 1 };
  return {
    ...plan,
    header: { ...header, overruns: last?.overruns, spent: last?.spent, gate },
    resumed: last?.entries ?? [],
    resumes: last?.run.runId,
    isResuming: last?.finished === false,
  };
}

/** Refuses a `--resume` that has nothing to add to any of these runs. */
export function requireUnfinished(runs: PreparedRun[]): void {
  if (runs.length > 0 && !runs.some(({ isResuming }) => isResuming)) {
    throw new InputError("There is no unfinished run to resume. Run without --resume.");
  }
}

/** A path outside the project would mean nothing on another machine. */
function pathInProject(root: string, path: string): string | undefined {
  const relative = pathFrom(root, path) || ".";
  return /^(\.\.|\w:)/.test(relative) ? undefined : relative;
}

/** Shards of one run, or a run and its `--resume`, must have the same hash of the suite. */
function suiteHashOf({ suite }: Plan): Promise<string> {
  const weightsOf = ({ checks }: Task): number[] => checks.map(({ weight }) => weight);
  return hashOf(suite.tasks.map((task) => [task.id, task.fingerprint, weightsOf(task)]));
}

/**
 * The last run of this suite, if its trials can be reused. Refuses an unfinished one that cannot.
 */
function runToResume(
  project: Project,
  plan: Plan,
  header: JournalHeader,
): JournalContents | undefined {
  const last = lastJournal(project, plan, header);
  if (!last) return undefined;
  // The process may have been killed after it recorded the run, and before it marked the journal.
  const recorded = plan.history.runs.findLast(({ runId }) => runId === last.run.runId);
  const finished = last.finished || (recorded !== undefined && !recorded.incomplete);

  if (last.predatesIsolation) {
    if (finished) return undefined;
    throw new InputError(
      `Cannot resume ${header.run.member}: skilltrack 0.1.0 began that run, and did not isolate ` +
        "agent CLIs as this version does. Run without --resume.",
    );
  }
  const changed = differencesBetween(last, header).map((what) => `the ${what}`);
  if (last.repeat !== header.repeat) changed.push("--repeat");
  if (changed.length === 0) return { ...last, finished };
  if (finished) return undefined;
  throw new InputError(
    `Cannot resume ${header.run.member}: ${changed.join(" and ")} changed since that run began. ` +
      "Undo that, or run without --resume.",
  );
}

/** How many of a task's tries before `--resume` ran into a limit that has not been raised since. */
export function earlierTimeouts({ overruns = [], limits }: JournalHeader, task: string): number {
  return overruns.filter((overrun) =>
    overrun.task === task && (limits?.[overrun.limit] ?? 0) <= (overrun.value ?? 0)
  ).length;
}

/** Only its name shows that stored trials came from the same function, so `resume` needs one. */
function requireNames(plan: Plan, settings: Settings): void {
  for (const role of ["agent", "judge"] as const) {
    if (plan[role] && typeof settings[role] === "function" && !settings[`${role}Name`]) {
      throw new InputError(
        `Cannot resume: the ${role} is a function with no name, so the last run may be ` +
          `another's. Give ${role}Name, or run without resume.`,
      );
    }
  }
}

/** The latest journal of the same kind of run, with only its judged trials. */
function lastJournal(
  { runsDir }: Project,
  plan: Plan,
  { run, shard, search }: JournalHeader,
): JournalContents | undefined {
  const journals = new Journals(runsDir, run.member);
  for (const { runId } of journals.latestFirst()) {
    const overran: Overrun[] = [];
    const last = journals.read(runId, (entry) => {
      if (!isJudged(entry.trial)) {
        const limit = entry.trial.overran;
        if (limit && !entry.extra) overran.push({ task: entry.task, limit });
        return undefined;
      }
      return { ...entry, trial: abridged(entry.trial, answerCharsOf(plan)) };
    });
    const isAlike = last?.run.suiteName === run.suiteName && last.run.narrowed === run.narrowed;
    if (!isAlike || last.shard !== shard || last.search !== search) continue;
    // Models that ran side by side each have a last run of their own.
    if ((run.compared || last.run.compared) && last.run.agent !== run.agent) continue;
    const overruns = (last.overruns ?? []).concat(
      overran.map((overrun) => ({ ...overrun, value: last.limits?.[overrun.limit] })),
    );
    return { ...last, overruns };
  }
}
