import { needsJudge, type Task } from "../../evals/task.ts";
import { NO_SKILL } from "../../evals/trial.ts";
import { attachedTo } from "../../suites/attachments.ts";
import { sum } from "../../support/numbers.ts";
import { displayPath } from "../../support/paths.ts";
import type { PreparedRun } from "../running/prepare.ts";
import { cautionsFor } from "./cautions.ts";
import { type Estimate, estimateOf, meanOtherTrial, meanTrial } from "./estimate.ts";
import { runsOtherSide } from "./plan.ts";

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
  /** From the last run, without extra trials; null if there is none to go by. */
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

export function summarizeDryRun({ plan, resumed }: PreparedRun): DryRunSummary {
  const { tasks, skill, against, session: { settings } } = plan;
  const kept = Map.groupBy(resumed, (entry) => entry.skill + entry.task);
  const trialsOn = (version: string, some: Task[]): number =>
    sum(
      some.map(({ fingerprint, runs = settings.repeat }) =>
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
  const otherMean = other > 0 ? meanOtherTrial(plan) : mean;
  const notes = cautionsFor(plan);
  if (against?.error) {
    notes.push(`${plan.member.name} cannot be run as it was in ${against.name}. ${against.error}`);
  }
  if (mean && !otherMean) {
    notes.push(
      `There is no run with ${
        against!.name
      } to go by, so its trials are priced like the last run's.`,
    );
  }
  return {
    member: plan.member.name,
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
      checks: task.checks.map(({ label, test }) => ({
        label,
        kind: test.kind,
        ...(test.kind === "command" && { command: test.command }),
      })),
    })),
  };
}
