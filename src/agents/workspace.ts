import { type Skill, SKILL_FILE } from "../skills/skill.ts";
import { join } from "../support/paths.ts";
import { type TreeFile, withTempDir, writeTree } from "../support/tree.ts";

/** The fresh folder of one trial. */
export interface Workspace {
  dir: string;
  /** The skill's folder inside it; nothing in a trial without the skill. */
  skillFolder?: string;
  /** The SKILL.md under test. Without the skill it is an empty file. */
  skillPath: string;
  /** What it held before the agent ran. */
  files: TreeFile[];
}

export interface Contents {
  /** Where the skill goes, such as `.agents/skills/my-skill`. */
  skillFolder: string;
  skill?: Skill;
  attachments: TreeFile[];
}

/** Lends `use` a workspace that holds the attachments and the skill, never its evals. */
export function withWorkspace<T>(
  { skillFolder, skill, attachments }: Contents,
  use: (workspace: Workspace) => Promise<T>,
): Promise<T> {
  return withTempDir((temp) => {
    const dir = join(temp, "workspace");
    const installed = skill?.files.map((file) => ({
      ...file,
      path: `${skillFolder}/${file.path}`,
    }));
    const files = [...attachments, ...installed ?? []];
    Deno.mkdirSync(dir);
    writeTree(dir, files);
    if (skill) {
      return use({ dir, files, skillFolder, skillPath: join(dir, skillFolder, SKILL_FILE) });
    }
    const skillPath = join(temp, SKILL_FILE);
    Deno.writeTextFileSync(skillPath, "");
    return use({ dir, files, skillPath });
  });
}

/** How a command finds its trial. */
export function variablesFor(
  { dir, skillPath }: Workspace,
  taskId: string,
): Record<string, string> {
  return { SKILLTRACK_SKILL: skillPath, SKILLTRACK_WORKSPACE: dir, SKILLTRACK_TASK_ID: taskId };
}
