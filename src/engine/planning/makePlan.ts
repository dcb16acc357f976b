// Reads and checks all that a run needs. Bad input is found here, before any call is paid for.
import type { Run } from "../../evals/run.ts";
import { NO_SKILL } from "../../evals/trial.ts";
import type { SkillLocation } from "../../skills/find.ts";
import { NotInRef, readSkillAt } from "../../skills/fromGit.ts";
import { readSkill, siblingsOf, withLocalFiles } from "../../skills/read.ts";
import type { Skill } from "../../skills/skill.ts";
import { baselinePath, readBaseline } from "../../store/baselines.ts";
import {
  HistoryFiles,
  requireReadable,
  suiteNameNow,
  warnOfFaults,
} from "../../store/histories.ts";
import {
  type ExpectationContext,
  expectsChoice,
  withExpectations,
} from "../../suites/expectations.ts";
import { findSuite, findTriggers } from "../../suites/find.ts";
import { loadSuite, selectTasks, tasksOfShard } from "../../suites/load.ts";
import { needsJudge } from "../../suites/task.ts";
import { InputError } from "../../support/errors.ts";
import { isFile } from "../../support/files.ts";
import { displayPath } from "../../support/paths.ts";
import { quoted } from "../../support/text.ts";
import { convergenceFor, type Options } from "../options.ts";
import { hasAgent, type Session } from "../session.ts";
import {
  type EarlierResults,
  type OtherSide,
  type Plan,
  type SkillAndSuite,
  withToolsIfNeeded,
} from "./plan.ts";
import { checkName, checkRunnable } from "./preflight.ts";
import { predecessorOf } from "./renames.ts";

/** Gives a plan its merge base. A skill that is new in the branch has none. */
export type OldSides = (plan: Plan) => Promise<OtherSide | undefined>;

export interface PlanOptions extends Pick<Options, "only" | "triggers"> {
  /** Plans with no agent, to join shards. It says whether their agent could be offered skills. */
  withoutAgent?: { offers: boolean };
  /** Whether a skill that the `--against` ref lacks is compared with its history alone. */
  mayBeNew?: boolean;
  /** Set under `--changed`. */
  oldSideOf?: OldSides;
}

export async function makePlan(
  session: Session,
  location: SkillLocation,
  options: PlanOptions = {},
): Promise<Plan> {
  const { project: { root, historyDir }, settings, given } = session;
  const { only = settings.only, withoutAgent, oldSideOf } = options;
  const needsNoAgent = withoutAgent !== undefined || (settings.dryRun && !hasAgent(settings));
  const triggers = settings.triggers || options.triggers;
  const suitePath = triggers && settings.suite === undefined
    ? findTriggers(root, location)
    : findSuite(root, location, settings.suite);
  const read = await readSkillAndSuite(session, location, suitePath, async () => {
    // A command always has a shell, but most report no calls. So the user has to say so.
    const shell = settings.allowShell ?? false;
    if (needsNoAgent) return { offers: withoutAgent?.offers ?? true, toolCalls: true, shell };
    const agent = await session.agent();
    const { abilities } = await agent.withTools?.() ?? agent;
    return { ...abilities, shell: abilities.shell && shell };
  });
  const { skill, suite } = read;
  if (triggers && !suite.isTriggers) {
    throw new InputError(
      `${displayPath(suitePath)} is not a trigger suite. ` +
        'Give each entry just a "query" and "should_trigger", or run it with --suite alone.',
    );
  }
  // A trigger suite has its own baseline, so that storing it leaves the usual suite's alone.
  if (suite.isTriggers) suite.baseline = `.agenthood/baselines/${location.name}.triggers.json`;

  const tasks = selectTasks(suite.tasks, only, settings.tags).map((task) => ({
    ...task,
    runs: given.repeat ?? task.runs,
    timeout: given.timeout ?? task.timeout,
  }));
  const histories = new HistoryFiles(historyDir);
  const continues = await predecessorOf(root, histories, session.origins, read);
  const names = { member: location.name, suiteName: suite.name, continues };
  const plan: Plan = {
    ...read,
    ...readEarlierResults(session, histories, names, suite.baseline),
    continues,
    convergence: convergenceFor(settings, suite.convergence),
    tasks: settings.shard ? tasksOfShard(tasks, settings.shard) : tasks,
    narrowed: tasks.length < suite.tasks.length,
    repeat: settings.repeat,
    agent: needsNoAgent ? undefined : await session.agent(),
    judge: needsNoAgent || !tasks.some(needsJudge) ? undefined : await session.judge(),
    isPullRequest: oldSideOf !== undefined,
  };
  await checkName(root, plan);
  plan.against = await (oldSideOf?.(plan) ??
    sideAgainst(settings.against, root, plan, options.mayBeNew));
  plan.agent &&= await withToolsIfNeeded(plan.agent, suite.tasks, [skill, plan.against?.skill]);
  if (!withoutAgent) checkRunnable(plan, settings);
  return plan;
}

/**
 * Reads a skill and its suite. Which checks a task's `expects` become depends on what the agent can
 * do and report. So `abilitiesOf` is called only if some task has `expects`.
 */
export async function readSkillAndSuite(
  { project: { root }, log }: Pick<Session, "project" | "log">,
  location: SkillLocation,
  suitePath: string,
  abilitiesOf: () => Promise<ExpectationContext["abilities"]>,
): Promise<SkillAndSuite> {
  const skill = await readSkill(location.dir, root, suitePath);
  const stated = await loadSuite({ path: suitePath, root, skillDir: location.dir, skill });
  const abilities = stated.tasks.some(({ expects }) => expects) ? await abilitiesOf() : undefined;
  const isOffered = stated.tasks.some(({ offered, expects }) =>
    offered || abilities?.offers && expectsChoice(expects)
  );
  const siblings = isOffered
    ? await siblingsOf(location, root, suitePath, (message) => log.say("warning", message))
    : new Map<string, Skill>();
  const suite = abilities
    ? await withExpectations(stated, { abilities, member: location.name, skill, siblings })
    : stated;
  return { location, skill, suitePath, suite, siblings };
}

/**
 * Reads the history and the baseline. `baselineInSuite` is the path that the suite gives, if any.
 */
export function readEarlierResults(
  { project, settings, log }: Pick<Session, "project" | "settings" | "log">,
  histories: HistoryFiles,
  run: Pick<Run, "member" | "suiteName" | "continues">,
  baselineInSuite?: string,
): EarlierResults {
  const { member, suiteName, continues } = run;
  const history = histories.joined(member, run);
  requireReadable(project, histories, history);
  warnOfFaults(project, histories, history, (message) => log.say("warning", message));
  if (continues) {
    log.say(
      "note",
      `${member} on ${quoted(suiteName)} takes over the history of ${continues.member} on ` +
        `${quoted(continues.suiteName)}, which is gone and seems to have been renamed.`,
    );
  }

  // After a rename, the baseline stays under the skill's old name until a new one is stored.
  const paths = history.members.map((name) =>
    baselinePath(project, name, settings, baselineInSuite)
  );
  const { path, stored } = readBaseline(
    settings.updateBaseline ? paths[0] : paths.find(isFile) ?? paths[0],
    settings,
  );
  const renamed = stored && history.links.length > 0 && history.members.includes(stored.member)
    ? { ...stored, member, suiteName: suiteNameNow(stored, history.links) }
    : stored;
  return { history, baseline: { path, stored: renamed } };
}

/** The other side that `--against` names. */
async function sideAgainst(
  ref: string | undefined,
  root: string,
  { location: { dir }, skill: current, suitePath }: SkillAndSuite,
  mayBeNew = false,
): Promise<OtherSide | undefined> {
  if (ref === undefined) return undefined;
  if (ref === NO_SKILL) return { name: "no skill" };
  try {
    const committed = await readSkillAt(ref, dir, root, suitePath);
    return { name: ref, skill: await withLocalFiles(committed, current, dir, root) };
  } catch (error) {
    // When several skills are run, one that the branch added must not stop the others.
    if (mayBeNew && error instanceof NotInRef) return undefined;
    throw error;
  }
}
