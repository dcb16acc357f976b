import { errorOf, type Run } from "../evals/run.ts";
import { stderr } from "../reports/screen.ts";
import { type Resources, Runner } from "../runner/runner.ts";
import type { Skill } from "../skills/skill.ts";
import { type Entry, type Journal, type JournalHeader, Journals } from "../store/journal.ts";
import type { Project } from "../store/project.ts";
import { skillOfRun } from "../store/versions.ts";
import { reasonOf } from "../support/errors.ts";
import { git } from "../support/git.ts";
import { displayPath } from "../support/paths.ts";
import type { RunTrial } from "../verdict/gate/evidence.ts";
import type { NoEvidence, TrialSource } from "../verdict/gate/gate.ts";
import { conclude } from "./conclude.ts";
import { type Plan, runsOtherSide } from "./plan.ts";
import type { PreparedRun } from "./prepare.ts";
import type { Result } from "./result.ts";

export function startJournal(
  project: Project,
  head: JournalHeader,
  entries: Entry[] = [],
): Journal {
  return new Journals(project.runsDir, head.run.member).start(
    head,
    entries,
    (error) =>
      stderr.say(
        "warning",
        `Cannot keep answers in ${displayPath(project.runsDir)}: ${reasonOf(error)}. ` +
          `"show" and --resume will not have this run.`,
      ),
  );
}

export function runnerFor(
  plan: Plan,
  resources: Resources,
  journal: Journal,
  resumed?: Entry[],
): Runner {
  return new Runner(resources, { member: plan.member.name, ...plan.models! }, journal, resumed);
}

async function runTasks({ plan, head }: PreparedRun, runner: Runner): Promise<Run> {
  const { project, skill, settings } = plan;
  const [tasks, commit] = await Promise.all([
    runner.tasks(plan.tasks, skill, settings.repeat),
    project.inGit ? git(project.root, ["rev-parse", "--verify", "--quiet", "HEAD"]) : undefined,
  ]);
  return { ...head.run, commit, tasks };
}

/** Runs a slice of the suite. It is compared and recorded when the slices are joined. */
export async function runShard(start: PreparedRun, resources: Resources): Promise<Run> {
  const journal = startJournal(start.plan.project, start.head, start.resumed);
  const run = await runTasks(start, runnerFor(start.plan, resources, journal, start.resumed));
  if (!run.tasks.some(errorOf)) journal.finish();
  return run;
}

/** Runs the suite, reaches a verdict and records the run. */
export async function evaluate(start: PreparedRun, resources: Resources): Promise<Result> {
  const { plan, head, resumed } = start;
  const { against, settings } = plan;
  const journal = startJournal(plan.project, head, resumed);
  const runner = runnerFor(plan, resources, journal, resumed);

  const [run, others] = await Promise.all([
    runTasks(start, runner),
    against && runsOtherSide(plan)
      ? runner.tasks(plan.tasks, against.skill, settings.repeat, {
        label: against.name,
        isCheck: false,
      })
      : undefined,
  ]);
  const result = await conclude({
    ...plan,
    run,
    budget: resources.budget,
    trials: trialsFor(plan, runner),
    isResumable: true,
    other: against && {
      name: against.name,
      skillHash: against.skill?.hash,
      tasks: others ?? run.tasks,
    },
  });
  if (!result.record.incomplete && result.recording !== "failed") {
    journal.finish();
  }
  return result;
}

/** The gate's way to run extra trials. */
export function trialsFor(plan: Plan, runner: Runner): TrialSource {
  const tasks = new Map(plan.tasks.map((task) => [task.fingerprint, task]));
  const on = (skill: Skill, label: string): RunTrial => (fingerprint) =>
    runner.trial(tasks.get(fingerprint)!, skill, { label, isCheck: true });
  return {
    current: on(plan.skill, "extra trial, this version"),
    async on(reference): Promise<RunTrial | NoEvidence> {
      if (!plan.models!.agent.honoursSkill) return "command-ignores-skill";
      const other = plan.against?.skill;
      const skill = other && other.hash === reference.skillHash
        ? other
        : await skillOfRun(reference, plan.project, plan.member.dir, plan.suitePath);
      return skill ? on(skill, "extra trial, old version") : "old-version-missing";
    },
  };
}
