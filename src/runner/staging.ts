import { callProgram, exitError } from "../agents/command.ts";
import type { Meter } from "../agents/model.ts";
import type { Offer } from "../agents/offer.ts";
import {
  type Contents,
  entriesIn,
  folderFor,
  installedPath,
  NOT_ENTERED,
  type Workspace,
} from "../agents/workspace.ts";
import { allFilesOf, type Skill, SKILL_FILE } from "../skills/skill.ts";
import { attachedTo } from "../suites/attachments.ts";
import type { Scaffold, Task } from "../suites/task.ts";
import { readBytes, type TreeFile } from "../support/files.ts";
import { LIMITS } from "../support/limits.ts";
import { basename } from "../support/paths.ts";
import { onlyAllowedVariables } from "../support/process.ts";

/** The skills that a run can put in front of an agent, beside the version under test. */
export interface Stage {
  skillName: string;
  /** The project's other skills, by name. They are read only if a task offers skills. */
  siblings: Map<string, Skill>;
  skillHome?: string;
}

const folderOf = ({ skillHome = ".agents/skills" }: Stage, name: string): string =>
  `${skillHome}/${name}`;

/** An offered skill keeps the name in its frontmatter, since the agent chooses partly by name. */
const nameOf = ({ skillName: member }: Stage, { offered }: Task, skill?: Skill): string =>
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

/** The skills that the agent may choose among. Undefined if it is told to follow the skill. */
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
  // Sort by name, so that its position does not reveal which skill is under test.
  skills.sort((a, b) => a.name < b.name ? -1 : 1);
  return { own, skills, untilLoaded: task.offered === "until-loaded" };
}

/** Runs a case's script in an empty workspace, without the user's keys. Gives what it made. */
export async function runScaffold(
  { script }: Scaffold,
  workspace: Workspace,
  meter: Meter,
): Promise<TreeFile[]> {
  const options = { stdin: "", cwd: workspace.dir, env: onlyAllowedVariables() };
  const exited = await callProgram({ file: "bash", args: [script] }, options, meter);
  if (exited.code !== 0) throw exitError("the scaffold script", exited);
  // A folder such as `node_modules` is not read. It is listed as one empty file.
  return entriesIn(workspace)
    .filter(({ path, isDirectory }) => !isDirectory || NOT_ENTERED.includes(basename(path)))
    .map(({ path, real, isDirectory, isUnreadable }) => ({
      path,
      bytes: isDirectory || isUnreadable ? new Uint8Array() : readBytes(real, LIMITS.skillBytes),
    }));
}
