import type { Offer } from "../agents/offer.ts";
import { type Contents, folderFor, installedPath, type Workspace } from "../agents/workspace.ts";
import type { Task } from "../evals/task.ts";
import { allFilesOf, type Skill, SKILL_FILE } from "../skills/skill.ts";
import { attachedTo } from "../suites/attachments.ts";

/** The skills that a run can put in front of an agent, beside the version under test. */
export interface Stage {
  member: string;
  /** The project's other skills, by name. They are read only if a task offers skills. */
  siblings: Map<string, Skill>;
  skillHome?: string;
}

const folderOf = ({ skillHome = ".agents/skills" }: Stage, name: string): string =>
  `${skillHome}/${name}`;

/** An offered skill goes by its own name, which is part of what an agent chooses it by. */
const nameOf = ({ member }: Stage, { offered }: Task, skill?: Skill): string =>
  (offered && skill?.name) || member;

/** Another skill as a trial gets it, and where it goes. */
interface Sibling {
  name: string;
  skill: Skill;
  folder: string;
}

function offeredSiblings(stage: Stage, task: Task, tested?: Skill): Sibling[] {
  if (!task.offered) return [];
  const attachments = attachedTo(task, tested);
  return [...stage.siblings].filter(([name]) => name !== nameOf(stage, task, tested))
    .map(([name, whole]) => {
      const skill = task.offered === "whole"
        ? whole
        : { ...whole, files: whole.files.filter(({ path }) => path === SKILL_FILE), linked: [] };
      const folder = folderFor({ skill, folder: folderOf(stage, name) }, attachments);
      return { name, skill, folder };
    });
}

/** The skills that a trial's workspace holds. */
export function skillsFor(stage: Stage, task: Task, skill?: Skill): Omit<Contents, "attachments"> {
  return {
    installed: skill && { skill, folder: folderOf(stage, nameOf(stage, task, skill)) },
    siblings: offeredSiblings(stage, task, skill).flatMap(({ skill, folder }) =>
      allFilesOf(skill).map((file) => ({ ...file, path: installedPath(folder, file.path) }))
    ),
  };
}

/** What the agent may choose among; nothing if the skill is forced on it. */
export function offerFor(
  stage: Stage,
  task: Task,
  skill: Skill | undefined,
  workspace: Workspace,
): Offer | undefined {
  if (!task.offered) return undefined;
  const own = nameOf(stage, task, skill);
  const skills = [
    ...offeredSiblings(stage, task, skill).map(({ name, skill: { description = "" }, folder }) => ({
      name,
      description,
      folder,
    })),
    ...skill
      ? [{ name: own, description: skill.description ?? "", folder: workspace.skillFolder! }]
      : [],
  ];
  // In any other order, its place in the list would single out the skill under test.
  skills.sort((a, b) => a.name < b.name ? -1 : 1);
  return { own, skills, untilLoaded: task.offered === "until-loaded" };
}
