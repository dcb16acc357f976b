// The side that a run is set beside: `--against`, or the merge base of `--changed`.
import { failureOf, type TaskRun } from "../../evals/run.ts";
import type { Trial } from "../../evals/trial.ts";
import type { Runner } from "../../runner/runner.ts";
import type { Against, CompareOptions } from "../../verdict/compare.ts";
import { type OtherSide, type Plan, runsOtherSide } from "../planning/plan.ts";
import type { Session } from "../session.ts";

/** Stands for the version of a merge base that cannot be read or run. */
const UNKNOWN = "unknown";

/** What a trial of a merge base gives if that cannot be run. */
export function errorOn({ name, error }: OtherSide): Trial {
  return { status: "error", error: `${name} cannot be run. ${error}`, durationMs: 0, tokens: 0 };
}

/**
 * Runs the other side beside the run's `own` tasks. A merge base is left to the gate, which runs
 * only what it has to. Where there is to be no gate, the base runs the tasks that failed.
 */
export async function runOtherSide(
  plan: Plan,
  runner: Runner,
  own: Promise<TaskRun[]>,
): Promise<Against | undefined> {
  const { against, tasks, session: { settings } } = plan;
  if (!against) return undefined;
  const run = (some: Plan["tasks"]): Promise<TaskRun[]> =>
    runner.tasks(some, against.skill, settings.repeat, { label: against.name }, against);
  const { hash: skillHash, versionHash } = against.error
    ? { hash: UNKNOWN, versionHash: UNKNOWN }
    : against.skill ?? {};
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

/** What the verdict needs to know of `--changed`. A skill that is new has no `base`. */
export function pullRequestOf(
  { chosen }: Session,
  base?: OtherSide,
): CompareOptions["pullRequest"] {
  const { name, skill, skillPath, commit, accepted = [] } = base ?? {};
  const isFindable = name && skill && !base!.agent && !base!.siblings;
  return {
    hasThreshold: chosen.regressionThreshold !== undefined,
    accepted,
    base: isFindable
      ? { name, skillHash: skill.hash, versionHash: skill.versionHash, skillPath, commit }
      : undefined,
  };
}
