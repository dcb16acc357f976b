import { newRunId, type Run } from "../../evals/run.ts";
import type { Task } from "../../evals/task.ts";
import type { TrialEntry } from "../../evals/trial.ts";
import { untried } from "../../runner/runner.ts";
import type { JournalHeader } from "../../store/journal.ts";
import { setupHashOf } from "../../suites/fingerprint.ts";
import { InputError } from "../../support/errors.ts";
import { hashOf } from "../../support/hash.ts";
import { pathFrom } from "../../support/paths.ts";
import type { Plan } from "../planning/plan.ts";
import { resumable } from "./resume.ts";

/** A run that is about to start, with the trials that it need not repeat. */
export interface PreparedRun {
  plan: Plan;
  header: JournalHeader;
  resumed: TrialEntry[];
  /** The id of the run that those are from. */
  resumes?: string;
  /** Whether it carries on with an unfinished run. */
  isResuming: boolean;
}

export async function prepareRun(
  plan: Plan,
  search?: JournalHeader["search"],
): Promise<PreparedRun> {
  const { session, member, skill, suite, agent, judge } = plan;
  const { project, secrets, settings: { shard, repeat, resume, timeout, maxTokens } } = session;
  const run: Run = {
    runId: newRunId(),
    member: member.name,
    suiteName: suite.name,
    version: skill.version,
    skillHash: skill.hash,
    versionHash: skill.versionHash,
    skillPath: pathInProject(project.root, member.dir),
    suitePath: pathInProject(project.root, plan.suitePath),
    continues: plan.continues,
    agent: agent?.label,
    judge: judge?.label,
    compared: plan.compared,
    narrowed: plan.narrowed || undefined,
    tasks: plan.tasks.map((task) => untried(task, secrets)),
  };
  const header = {
    run,
    given: agent && {
      setups: await Promise.all(plan.tasks.map(setupHashOf)),
      abilities: agent.abilities,
      allowShell: session.settings.allowShell,
      skillHome: agent.skillHome,
    },
    search,
    repeat,
    limits: { timeout, maxTokens },
    suiteHash: await suiteHashOf(plan),
    shard: shard && `${shard.index}/${shard.count}`,
  };
  const last = resume ? resumable(plan, header) : undefined;
  run.note = session.note ?? last?.note;
  // Under its old id, a finished run is reported again but not recorded twice.
  if (last?.isFinished) run.runId = last.runId;
  const { seed = crypto.getRandomValues(new Uint32Array(1))[0], attempt = 0 } = last?.gate ?? {};
  // A finished run is only replayed, so it must need the same proof as it did then.
  const gate = { seed, attempt: last?.isFinished ? Math.max(1, attempt) : attempt + 1 };
  return {
    plan,
    header: { ...header, overruns: last?.overruns, spent: last?.spent, gate },
    resumed: last?.entries ?? [],
    resumes: last?.runId,
    isResuming: last?.isFinished === false,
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

/** Covers all that two parts of one run must agree on in the suite. */
function suiteHashOf({ suite }: Plan): Promise<string> {
  const weightsOf = ({ checks }: Task): number[] => checks.map(({ weight }) => weight);
  return hashOf(suite.tasks.map((task) => [task.id, task.fingerprint, weightsOf(task)]));
}
