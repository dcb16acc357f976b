import { needsJudge } from "../../evals/task.ts";
import { NO_SKILL } from "../../evals/trial.ts";
import type { SkillLocation } from "../../skills/find.ts";
import { withLocalFiles } from "../../skills/local.ts";
import { readSkill } from "../../skills/read.ts";
import type { Skill } from "../../skills/skill.ts";
import { Lineage } from "../../store/lineage.ts";
import { findSuite, findTriggers } from "../../suites/find.ts";
import { loadSuite } from "../../suites/load.ts";
import { narrow, sliceOf } from "../../suites/select.ts";
import { InputError } from "../../support/errors.ts";
import { displayPath } from "../../support/paths.ts";
import { refName } from "../../support/text.ts";
import { convergenceFor, type Options } from "../options.ts";
import type { Change } from "../result.ts";
import type { Session } from "../session.ts";
import { equip } from "./equip.ts";
import { type FitOptions, fitSuite } from "./fitSuite.ts";
import { hasBar, pastOf } from "./past.ts";
import type { Plan } from "./plan.ts";
import { checkName, checkRunnable } from "./preflight.ts";
import { predecessorOf } from "./renames.ts";

export interface PlanOptions extends Pick<Options, "only" | "triggers">, FitOptions {
  /** Whether a skill that is not at the `against` ref is compared with its history alone. */
  mayBeNew?: boolean;
  /** Its merge base is what a skill with no history is compared with. */
  change?: Change;
}

/** Reads and checks all that a run needs. Bad input is found here, before any call. */
export async function makePlan(
  session: Session,
  member: SkillLocation,
  options: PlanOptions = {},
): Promise<Plan> {
  const { project, settings } = session;
  const { only = settings.only, isIdle = settings.dryRun && !session.hasAgent } = options;
  const { root } = project;
  const triggers = settings.triggers || options.triggers;
  const suitePath = triggers && settings.suite === undefined
    ? findTriggers(root, member)
    : findSuite(root, member, settings.suite);
  const skill = await readSkill(member.dir, root, suitePath);
  const stated = await loadSuite({ path: suitePath, root, skillDir: member.dir, skill });
  if (triggers && !stated.isTriggers) {
    throw new InputError(
      `${displayPath(suitePath)} is not a trigger suite. ` +
        'Give each entry just a "query" and "should_trigger", or run it with --suite alone.',
    );
  }
  // To store its baseline must not replace that of the skill's usual suite.
  if (stated.isTriggers) stated.baseline = `.agenthood/baselines/${member.name}.triggers.json`;
  const { suite, siblings } = await fitSuite(session, { member, skill, suitePath }, stated, {
    ...options,
    isIdle,
  });
  const chosen = narrow(suite.tasks, only, settings.tags).map((task) => ({
    ...task,
    runs: session.chosen.repeat ?? task.runs,
    timeout: session.chosen.timeout ?? task.timeout,
  }));
  const lineage = new Lineage(project.historyDir);
  const continues = predecessorOf(session, lineage, { member, suite, suitePath });
  const named = { member: member.name, suiteName: suite.name, continues };
  const past = pastOf(session, lineage, named, suite.baseline);
  const { change } = options;
  const againstAt = (against?: string): Promise<Plan["against"]> =>
    againstFor({ ...options, against }, member, skill, root, suitePath);
  const atBase = change && !hasBar(past.history, suite.name, skill)
    ? await againstAt(change.base)
    : undefined;
  const against = atBase && atBase.skill?.versionHash !== skill.versionHash
    ? { ...atBase, name: refName(change!.ref) }
    : await againstAt(settings.against);
  const agent = isIdle
    ? undefined
    : await equip(await session.agent(), suite.tasks, [skill, against?.skill]);

  const plan: Plan = {
    session,
    member,
    skill,
    siblings,
    suitePath,
    suite,
    convergence: convergenceFor(settings, suite.convergence),
    tasks: settings.shard ? sliceOf(chosen, settings.shard) : chosen,
    narrowed: chosen.length < suite.tasks.length,
    agent,
    judge: isIdle || !chosen.some(needsJudge) ? undefined : await session.judge(),
    continues,
    ...past,
    against,
  };
  await checkName(plan);
  if (!options.isIdle) checkRunnable(plan);
  return plan;
}

async function againstFor(
  { against, mayBeNew }: Options & PlanOptions,
  { dir }: SkillLocation,
  current: Skill,
  root: string,
  suitePath: string,
): Promise<Plan["against"]> {
  if (against === undefined) return undefined;
  if (against === NO_SKILL) return { name: "no skill" };
  const { NotInRef, readSkillAt } = await import("../../skills/fromGit.ts");
  try {
    const committed = await readSkillAt(against, dir, root, suitePath);
    return { name: against, skill: await withLocalFiles(committed, current, dir, root) };
  } catch (error) {
    // A branch that adds a skill must not fail the check of all the others.
    if (mayBeNew && error instanceof NotInRef) return undefined;
    throw error;
  }
}
