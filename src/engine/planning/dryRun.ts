import { needsOf } from "../../checks/registry.ts";
import {
  completeFromLast,
  type EvalRunRecord,
  isSameVersion,
  type TrialCost,
} from "../../evals/record.ts";
import { trialCostOf } from "../../evals/run.ts";
import { abridged, NO_SKILL } from "../../evals/trial.ts";
import { Journals } from "../../store/journal.ts";
import type { Project } from "../../store/project.ts";
import { attachedTo } from "../../suites/attachments.ts";
import { needsJudge, type Task } from "../../suites/task.ts";
import { round, sum } from "../../support/numbers.ts";
import { displayPath } from "../../support/paths.ts";
import { defined } from "../../support/values.ts";
import { timelineOf } from "../../verdict/series.ts";
import type { PreparedRun } from "../running/prepare.ts";
import type { Session } from "../session.ts";
import { type Plan, runsOtherSide } from "./plan.ts";
import { cautionsFor } from "./preflight.ts";

/** What a run would do, and the calls that it would take. */
export interface DryRunSummary {
  member: string;
  version: string;
  skillHash: string;
  suiteName: string;
  suitePath: string;
  agent: string | null;
  judge: string | null;
  taskCount: number;
  checkCount: number;
  calls: { agent: number; judge: number; total: number };
  /** Based on the last run, and without extra trials. It is null if there was no earlier run. */
  estimate: Estimate | null;
  notes: string[];
  tasks: {
    id: string;
    input: string;
    followUps?: string[];
    tags: string[];
    files: string[];
    /** The script that fills its workspace. */
    scaffold?: string;
    metrics: string[];
    checks: { label: string; kind: string; command?: string }[];
  }[];
}

export function summarizeDryRun(
  plan: PreparedRun,
  session: Pick<Session, "project" | "settings" | "secrets">,
): DryRunSummary {
  const { tasks, skill, against, repeat, resumed } = plan;
  const kept = Map.groupBy(resumed, (entry) => entry.skill + entry.task);
  const trialsOn = (version: string, some: Task[]): number =>
    sum(
      some.map(({ fingerprint, runs = repeat }) =>
        runs - (kept.get(version + fingerprint)?.filter(({ number }) => number < runs).length ?? 0)
      ),
    );
  const trialsOf = (some: Task[]): [own: number, other: number] => [
    trialsOn(skill.versionHash, some),
    // The merge base runs only the tasks that fail, which no dry run can know.
    runsOtherSide(plan) && !against!.isBase
      ? trialsOn(against!.skill?.versionHash ?? NO_SKILL, some)
      : 0,
  ];
  const [own, other] = trialsOf(tasks);
  const [agent, judge] = [own + other, sum(trialsOf(tasks.filter(needsJudge)))];

  const mean = meanTrial(plan);
  const otherMean = other > 0 ? meanOtherTrial(plan, session.project) : mean;
  const notes = cautionsFor(plan, session);
  if (against?.error) {
    notes.push(
      `${plan.location.name} cannot be run as it was in ${against.name}. ${against.error}`,
    );
  }
  if (mean && !otherMean) {
    notes.push(
      `There is no run with ${
        against!.name
      } to go by, so its trials are priced like the last run's.`,
    );
  }
  return {
    member: plan.location.name,
    version: skill.version,
    skillHash: skill.hash,
    suiteName: plan.suite.name,
    suitePath: displayPath(plan.suitePath),
    agent: plan.agent?.description ?? null,
    judge: plan.judge?.description ?? null,
    taskCount: tasks.length,
    checkCount: tasks.flatMap(({ checks }) => checks).length,
    calls: { agent, judge, total: agent + judge },
    estimate: mean ? estimateOf([own, mean], [other, otherMean ?? mean]) : null,
    notes,
    tasks: tasks.map((task) => ({
      id: task.id,
      input: task.input,
      followUps: task.followUps,
      tags: task.tags,
      files: attachedTo(task, skill).map(({ path }) => path),
      scaffold: task.scaffold && displayPath(task.scaffold.script),
      metrics: task.metrics,
      checks: task.checks.map((check) => ({
        label: check.label,
        kind: check.test.kind,
        ...defined({ command: needsOf(check).command }),
      })),
    })),
  };
}

export interface Estimate {
  tokens: number;
  costUsd: number | null;
}

/** What a trial cost on average, in the last complete run of this agent and judge. */
export function meanTrial(plan: Plan): TrialCost | undefined {
  return lastRun(plan)?.perTrial;
}

/** The mean trial of `--against`: from that version's last run, or from the last `--against` it. */
function meanOtherTrial(plan: Plan, { runsDir }: Project): TrialCost | undefined {
  const { hash: skillHash, versionHash } = plan.against?.skill ?? {};
  const own = lastRun(plan, (run) => isSameVersion(run, { skillHash, versionHash }));
  if (own) return own.perTrial;

  const runId = lastRun(plan)?.runId;
  if (!runId) return undefined;
  const journal = new Journals(runsDir, plan.location.name).read(
    runId,
    (entry) =>
      entry.skill === (versionHash ?? NO_SKILL)
        ? { ...entry, trial: abridged(entry.trial, 0) }
        : undefined,
  );
  return journal && trialCostOf(journal.entries.map(({ trial }) => trial));
}

/** The tokens and cost of several groups of trials, each with its own mean. */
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
