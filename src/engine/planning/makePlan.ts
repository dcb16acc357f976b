import { needsJudge } from "../../evals/task.ts";
import { NO_SKILL } from "../../evals/trial.ts";
import type { SkillLocation } from "../../skills/find.ts";
import { withLocalFiles } from "../../skills/local.ts";
import { readSkill } from "../../skills/read.ts";
import { Lineage } from "../../store/lineage.ts";
import { findSuite, findTriggers } from "../../suites/find.ts";
import { loadSuite } from "../../suites/load.ts";
import { narrow, sliceOf } from "../../suites/select.ts";
import { InputError } from "../../support/errors.ts";
import { displayPath } from "../../support/paths.ts";
import { convergenceFor, type Options } from "../options.ts";
import type { Change } from "../result.ts";
import type { Session } from "../session.ts";
import { equip } from "./equip.ts";
import { type FitOptions, fitSuite } from "./fitSuite.ts";
import type { OldSides } from "./oldSide.ts";
import { pastOf } from "./past.ts";
import type { Plan } from "./plan.ts";
import { checkName, checkRunnable } from "./preflight.ts";
import { predecessorOf } from "./renames.ts";

export interface PlanOptions extends Pick<Options, "only" | "triggers">, FitOptions {
  /** Whether a skill that is not at the `against` ref is compared with its history alone. */
  mayBeNew?: boolean;
  /** Its merge base is what the skill is compared with. */
  change?: Change;
  /** Stands in for `change` where several skills share one copy of the merge base. */
  oldSideOf?: OldSides;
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
  const continues = await predecessorOf(session, lineage, { member, suite, suitePath });
  const named = { member: member.name, suiteName: suite.name, continues };
  const past = pastOf(session, lineage, named, suite.baseline);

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
    agent: isIdle ? undefined : await session.agent(),
    judge: isIdle || !chosen.some(needsJudge) ? undefined : await session.judge(),
    continues,
    isPullRequest: Boolean(options.change ?? options.oldSideOf),
    ...past,
  };
  await checkName(plan);
  plan.against = await otherSideOf(plan, options);
  plan.agent &&= await equip(plan.agent, suite.tasks, [skill, plan.against?.skill]);
  if (!options.isIdle) checkRunnable(plan);
  return plan;
}

async function otherSideOf(
  plan: Plan,
  { change, oldSideOf, mayBeNew }: PlanOptions,
): Promise<Plan["against"]> {
  const { session, member: { dir }, skill: current, suitePath } = plan;
  const { project: { root }, settings: { against } } = session;
  if (oldSideOf) return oldSideOf(plan);
  if (change) {
    const { withOldSides } = await import("./oldSide.ts");
    return withOldSides(session, change, (oldSideOf) => oldSideOf(plan));
  }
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
