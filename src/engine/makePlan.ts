import type { Flags } from "../cli/flags.ts";
import { readHistory } from "../store/histories.ts";
import { hasAgent, modelsFor } from "../cli/agentOptions.ts";
import type { Project } from "../store/project.ts";
import { settingsFor } from "../cli/options.ts";
import { NO_SKILL } from "../store/journal.ts";
import type { SkillLocation } from "../skills/find.ts";
import { readSkill } from "../skills/read.ts";
import { findSuite, loadSuite } from "../suites/load.ts";
import { narrow, sliceOf } from "../suites/select.ts";
import { needsJudge } from "../evals/task.ts";
import { baselinePath, readBaseline } from "../store/baselines.ts";
import type { Plan } from "./plan.ts";
import { checkName, checkRunnable } from "./preflight.ts";

export async function planFor(
  project: Project,
  member: SkillLocation,
  flags: Flags,
): Promise<Plan> {
  const { root } = project;
  const suitePath = findSuite(root, member, flags.suite);
  const skill = await readSkill(member.dir, root, suitePath);
  const suite = await loadSuite({ path: suitePath, root, skillDir: member.dir, skill });
  const settings = settingsFor(project, flags, suite.convergence);
  const chosen = narrow(suite.tasks, flags.only, flags.tag);
  const isDryAlone = flags.dryRun && !hasAgent(project, flags);

  const plan: Plan = {
    project,
    member,
    skill,
    suitePath,
    suite,
    settings,
    tasks: flags.shard ? sliceOf(chosen, flags.shard) : chosen,
    narrowed: chosen.length < suite.tasks.length,
    models: isDryAlone ? undefined : await modelsFor(project, flags, chosen.some(needsJudge)),
    history: readHistory(project, member.name),
    baseline: readBaseline(baselinePath(project, member.name, flags, suite.baseline), flags),
    against: await againstFor(flags, member, root, suitePath),
  };
  await checkName(plan);
  checkRunnable(plan);
  return plan;
}

async function againstFor(
  { against, all }: Flags,
  { dir }: SkillLocation,
  root: string,
  suitePath: string,
): Promise<Plan["against"]> {
  if (against === undefined) return undefined;
  if (against === NO_SKILL) return { name: "no skill" };
  const { NotInRef, readSkillAt } = await import("../skills/fromGit.ts");
  try {
    return { name: against, skill: await readSkillAt(against, dir, root, suitePath) };
  } catch (error) {
    // A branch that adds a skill must not fail the check of all the others.
    if (all && error instanceof NotInRef) return undefined;
    throw error;
  }
}
