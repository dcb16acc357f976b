import type { Offer } from "../agents/offer.ts";
import type { Contents, Workspace } from "../agents/workspace.ts";
import type { Task } from "../evals/task.ts";
import { type Skill, SKILL_FILE } from "../skills/skill.ts";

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

function rivalsOf(stage: Stage, task: Task, skill?: Skill): [string, Skill][] {
  return task.offered
    ? [...stage.siblings].filter(([name]) => name !== nameOf(stage, task, skill))
    : [];
}

/** The skills that a trial's workspace holds. */
export function skillsFor(stage: Stage, task: Task, skill?: Skill): Omit<Contents, "attachments"> {
  return {
    installed: skill && { skill, folder: folderOf(stage, nameOf(stage, task, skill)) },
    siblings: rivalsOf(stage, task, skill).flatMap(([name, { files }]) =>
      files.filter(({ path }) => task.offered === "whole" || path === SKILL_FILE)
        .map((file) => ({ ...file, path: `${folderOf(stage, name)}/${file.path}` }))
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
    ...rivalsOf(stage, task, skill).map(([name, { description = "" }]) => ({
      name,
      description,
      folder: folderOf(stage, name),
    })),
    ...skill
      ? [{ name: own, description: skill.description ?? "", folder: workspace.skillFolder! }]
      : [],
  ];
  // In any other order, its place in the list would single out the skill under test.
  skills.sort((a, b) => a.name < b.name ? -1 : 1);
  return { own, skills, untilLoaded: task.offered === "until-loaded" };
}
