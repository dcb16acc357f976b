// The old side of `--changed`: a skill, its siblings and its agent as they were at the merge base.
import { type Agent, HOW_TO_RUN_OLD_VERSIONS } from "../../agents/agent.ts";
import { RunHistory } from "../../evals/runHistory.ts";
import { allSkills, type SkillLocation } from "../../skills/find.ts";
import { withLocalFiles } from "../../skills/local.ts";
import { readSkill } from "../../skills/read.ts";
import { siblingsOf } from "../../skills/siblings.ts";
import { holdsSkill, type Skill } from "../../skills/skill.ts";
import { InputError, unlessBadInput } from "../../support/errors.ts";
import { hashOf } from "../../support/hash.ts";
import { type MergeBase, mergeBaseWith } from "../../support/mergeBase.ts";
import { pathFrom } from "../../support/paths.ts";
import { refName } from "../../support/text.ts";
import type { Change } from "../result.ts";
import { newAcceptances } from "../selection/gateChanges.ts";
import { touchedSkills } from "../selection/touched.ts";
import type { Session } from "../session.ts";
import { type BaseProject, withBaseProject } from "./baseProject.ts";
import { equip } from "./equip.ts";
import type { OtherSide, Plan } from "./plan.ts";
import { checkTasks } from "./preflight.ts";

/** Gives a plan its old side; nothing if its skill is new in the branch. */
export type OldSides = (plan: Plan) => Promise<OtherSide | undefined>;

/** Lends `use` the old sides of any number of skills, which share one copy of the merge base. */
export async function withOldSides<T>(
  session: Session,
  { ref, base: commit }: Change,
  use: (oldSideOf: OldSides) => Promise<T>,
): Promise<T> {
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
    // These two are the same for every skill, and are looked up when the first one needs them.
    let agent: Promise<Agent | undefined> | undefined;
    let touched: Promise<Set<string>> | undefined;
    return use(async (plan) => {
      const side: OtherSide = { name, commit, isBase: true };
      try {
        side.accepted = await acceptedSince(base, plan);
        const place = await base.placeOf(plan.member);
        if (!place) return undefined;
        side.skillPath = pathFrom(root, place.dir) || ".";
        const suite = await base.suiteOf(place, plan.suite.isTriggers ?? false) ??
          base.copy.pathOf(plan.suitePath);
        const committed = await base.read(place.dir, suite);
        side.skill = await withLocalFiles(committed, plan.skill, plan.member.dir, root);
        if (plan.suite.tasks.some(({ offered }) => offered)) {
          side.siblings = await oldSiblings(base, plan, place, await (touched ??= touchedIn(base)));
        }
        const other = plan.agent && await (agent ??= oldAgent(base, session));
        side.agent = other && await equip(other, plan.suite.tasks, [plan.skill, side.skill]);
        checkRunnable(plan, side);
        side.skill = await toldApart(side);
      } catch (error) {
        // It is not bad input: a branch that fails no task never needs its old side.
        if (!(error instanceof InputError)) throw error;
        side.error = session.secrets.redact(base.inWords(error));
      }
      return side;
    });
  });
}

function checkRunnable(plan: Plan, side: OtherSide): void {
  const isOtherVersion = side.skill!.versionHash !== plan.skill.versionHash;
  if (isOtherVersion && (side.agent ?? plan.agent)?.abilities.otherVersions === false) {
    throw new InputError(`The command would test today's version. ${HOW_TO_RUN_OLD_VERSIONS}`);
  }
  if (side.agent) checkTasks({ ...plan, agent: side.agent });
}

/** Trials are filed by version. With another agent or other siblings, the same files are another. */
async function toldApart({ skill, agent, siblings }: OtherSide): Promise<Skill> {
  if (!agent && !siblings) return skill!;
  const offered = [...siblings ?? []].map(([name, { versionHash }]) => [name, versionHash]);
  return { ...skill!, versionHash: await hashOf([skill!.versionHash, agent?.label, offered]) };
}

/** Nothing if the base's config chooses the same agent as today's. */
async function oldAgent(base: BaseProject, session: Session): Promise<Agent | undefined> {
  const { configPath } = session.project;
  if (!base.base.changed.includes(configPath)) return undefined;
  await base.fetch([configPath]);
  const options = await session.settings.agentInConfig?.(base.copy.pathOf(configPath));
  return options && session.otherAgent(options);
}

/** An accept in a history that git ignores is no part of the branch, and no reviewer would see it. */
async function acceptedSince(
  base: BaseProject,
  { session, member: own, history }: Plan,
): Promise<string[]> {
  const { historyDir } = session.project;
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

/** The folders of today's skills that may have been otherwise at the base. */
async function touchedIn({ root, base }: BaseProject): Promise<Set<string>> {
  return new Set((await touchedSkills(root, allSkills(root), base)).map(({ dir }) => dir));
}

/** Nothing if they are today's. A skill that git ignores is offered on both sides. */
async function oldSiblings(
  base: BaseProject,
  { member, suitePath, siblings }: Plan,
  place: SkillLocation,
  touched: Set<string>,
): Promise<Map<string, Skill> | undefined> {
  const { root, copy: { pathOf } } = base;
  const gone = await base.gone();
  await base.fetch([...touched, ...base.base.goneSubmodules]);
  const kept = allSkills(root).filter(({ dir }) =>
    dir !== member.dir && (!touched.has(dir) || holdsSkill(pathOf(dir)))
  );
  async function read(dir: string): Promise<Skill> {
    const today = (): Promise<Skill> => readSkill(dir, root, suitePath);
    if (holdsSkill(dir) && !touched.has(dir)) return today();
    const committed = await base.read(dir, pathOf(suitePath));
    // A sibling that the branch removed, or made unreadable, has no local files to lend.
    const current = await unlessBadInput(today);
    return current ? withLocalFiles(committed, current, dir, root) : committed;
  }
  const old = await siblingsOf(place, root, suitePath, () => {}, [...kept, ...gone], read);
  const isSame = old.size === siblings.size &&
    [...old].every(([name, { versionHash }]) => siblings.get(name)?.versionHash === versionHash);
  return isSame ? undefined : old;
}
