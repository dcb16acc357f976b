// The old side of `--changed`: a skill, its siblings and its agent as they were at the merge base.
import { type Agent, HOW_TO_RUN_OLD_VERSIONS } from "../../agents/agent.ts";
import { RunHistory } from "../../evals/runHistory.ts";
import { allSkills, type SkillLocation } from "../../skills/find.ts";
import { readSkill, siblingsOf, withLocalFiles } from "../../skills/read.ts";
import { holdsSkill, type Skill } from "../../skills/skill.ts";
import type { Project } from "../../store/project.ts";
import { InputError, unlessBadInput } from "../../support/errors.ts";
import { type MergeBase, mergeBaseWith } from "../../support/gitChanges.ts";
import { hashOf } from "../../support/hash.ts";
import { pathFrom } from "../../support/paths.ts";
import { refName } from "../../support/text.ts";
import type { Settings } from "../options.ts";
import type { Change } from "../result.ts";
import { newAcceptances } from "../selection/gateChanges.ts";
import { touchedSkills } from "../selection/touched.ts";
import { once, type Session } from "../session.ts";
import { type BaseProject, withBaseProject } from "./baseProject.ts";
import type { OldSides } from "./makePlan.ts";
import { type OtherSide, type Plan, withToolsIfNeeded } from "./plan.ts";
import { checkTasks } from "./preflight.ts";

/**
 * Calls `use` with a function that gives each skill's version at the merge base. All skills share
 * one copy of that commit. Without a `change`, `use` gets no function.
 */
export async function withOldSides<T>(
  session: Session,
  change: Change | undefined,
  use: (oldSideOf?: OldSides) => Promise<T>,
): Promise<T> {
  if (!change) return use();
  const { ref, base: commit } = change;
  const { root } = session.project;
  const name = refName(ref);
  let mergeBase: MergeBase;
  try {
    mergeBase = await mergeBaseWith(commit, root);
  } catch (error) {
    // The machine that joins shards may lack the commit that the others had.
    if (!(error instanceof InputError)) throw error;
    return use(() => Promise.resolve({ name, commit, isBase: true, error: error.message }));
  }
  return withBaseProject(root, mergeBase, name, (base) => {
    const agentAtBase = once(() => oldAgent(base, session));
    const touched = once(() => touchedIn(base));
    return use(async (plan) => {
      const side: OtherSide = { name, commit, isBase: true };
      try {
        side.accepted = await acceptedSince(base, session.project, plan);
        const place = await base.placeOf(plan.location);
        if (!place) return undefined;
        side.skillPath = pathFrom(root, place.dir) || ".";
        const suite = await base.suiteOf(place, plan.suite.isTriggers ?? false) ??
          base.copy.pathOf(plan.suitePath);
        const committed = await base.read(place.dir, suite);
        side.skill = await withLocalFiles(committed, plan.skill, plan.location.dir, root);
        if (plan.suite.tasks.some(({ offered }) => offered)) {
          side.siblings = await oldSiblings(base, plan, place, await touched());
        }
        const other = plan.agent && await agentAtBase();
        side.agent = other &&
          await withToolsIfNeeded(other, plan.suite.tasks, [plan.skill, side.skill]);
        checkOldSide(plan, side, session.settings);
        side.skill = await withOwnHash(side);
      } catch (error) {
        // The error is kept for later, because a branch that fails no task never runs its old side.
        if (!(error instanceof InputError)) throw error;
        side.error = session.secrets.redact(base.messageOf(error));
      }
      return side;
    });
  });
}

function checkOldSide(plan: Plan, side: OtherSide, settings: Settings): void {
  const isOtherVersion = side.skill!.versionHash !== plan.skill.versionHash;
  if (isOtherVersion && (side.agent ?? plan.agent)?.abilities.otherVersions === false) {
    throw new InputError(`The command would test today's version. ${HOW_TO_RUN_OLD_VERSIONS}`);
  }
  if (side.agent) checkTasks({ ...plan, agent: side.agent }, settings);
}

/**
 * Trials are stored by the version's hash. If the base has another agent or other siblings, it
 * needs a hash of its own even when the skill's files are unchanged.
 */
async function withOwnHash({ skill, agent, siblings }: OtherSide): Promise<Skill> {
  if (!agent && !siblings) return skill!;
  const offered = [...siblings ?? []].map(([name, { versionHash }]) => [name, versionHash]);
  return { ...skill!, versionHash: await hashOf([skill!.versionHash, agent?.label, offered]) };
}

/**
 * Returns the agent that the merge base's config chooses. Returns undefined if it chooses none, or
 * the same one as the current config.
 */
async function oldAgent(
  base: BaseProject,
  { project: { configPath }, agentInConfig, factory }: Pick<
    Session,
    "project" | "agentInConfig" | "factory"
  >,
): Promise<Agent | undefined> {
  if (!base.base.changed.includes(configPath)) return undefined;
  await base.fetch([configPath]);
  const options = await agentInConfig?.(base.copy.pathOf(configPath));
  return options && factory.with(options).agent();
}

/**
 * The runs that were accepted in the branch. Only a history that git sees counts, because a
 * reviewer could not see an accept in one that is ignored.
 */
async function acceptedSince(
  base: BaseProject,
  { historyDir }: Project,
  { location: own, history }: Plan,
): Promise<string[]> {
  const accepted: string[] = [];
  if (history.acceptances.length === 0) return accepted;
  for (const member of new Set([own.name, ...history.acceptances.map(({ member }) => member)])) {
    const path = RunHistory.historyPath(member, historyDir);
    if (!base.base.changed.includes(path)) continue;
    await base.fetch([path]);
    const [old, now] = [base.copy.pathOf(historyDir), historyDir]
      .map((dir) => new RunHistory(member, dir).read());
    accepted.push(...newAcceptances(old, now).map(({ accepts }) => accepts!));
  }
  return accepted;
}

/** The folders of today's skills that may differ from the base. */
async function touchedIn({ root, base }: BaseProject): Promise<Set<string>> {
  return new Set((await touchedSkills(root, allSkills(root), base)).map(({ dir }) => dir));
}

/**
 * The base's other skills, or undefined if they are the same today. One that git ignores is on both
 * sides.
 */
async function oldSiblings(
  base: BaseProject,
  { location, suitePath, siblings }: Plan,
  place: SkillLocation,
  touched: Set<string>,
): Promise<Map<string, Skill> | undefined> {
  const { root, copy: { pathOf } } = base;
  const gone = await base.gone();
  await base.fetch([...touched, ...base.base.goneSubmodules]);
  const kept = allSkills(root).filter(({ dir }) =>
    dir !== location.dir && (!touched.has(dir) || holdsSkill(pathOf(dir)))
  );
  async function read(dir: string): Promise<Skill> {
    const today = (): Promise<Skill> => readSkill(dir, root, suitePath);
    if (holdsSkill(dir) && !touched.has(dir)) return today();
    const committed = await base.read(dir, pathOf(suitePath));
    // The old version borrows today's ignored files, unless the branch removed or broke that skill.
    const current = await unlessBadInput(today);
    return current ? withLocalFiles(committed, current, dir, root) : committed;
  }
  const old = await siblingsOf(place, root, suitePath, () => {}, [...kept, ...gone], read);
  const isSame = old.size === siblings.size &&
    [...old].every(([name, { versionHash }]) => siblings.get(name)?.versionHash === versionHash);
  return isSame ? undefined : old;
}
