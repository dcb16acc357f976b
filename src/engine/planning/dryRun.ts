import { needsJudge } from "../../evals/task.ts";
import { attachedTo } from "../../suites/attachments.ts";
import { displayPath } from "../../support/paths.ts";
import type { PreparedRun } from "../running/prepare.ts";
import { cautionsFor } from "./cautions.ts";
import { type Estimate, estimateFor } from "./estimate.ts";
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
  const { tasks, skill, session: { settings } } = plan;
  const sides = runsOtherSide(plan) ? 2 : 1;
  const kept = Map.groupBy(resumed, ({ task }) => task);
  const callsFor = (some: typeof tasks): number =>
    some.reduce((calls, { fingerprint, runs = settings.repeat }) => {
      const done = kept.get(fingerprint)?.filter(({ number }) => number < runs).length ?? 0;
      return calls + Math.max(0, runs * sides - done);
    }, 0);
  const [agent, judge] = [callsFor(tasks), callsFor(tasks.filter(needsJudge))];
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
    estimate: estimateFor(plan, agent) ?? null,
    notes: cautionsFor(plan),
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
