import { type Skill, SKILL_FILE } from "../skills/skill.ts";
import { join } from "../support/paths.ts";
import { withTempDir } from "../support/tempDir.ts";
import { type TreeFile, writeTree } from "../support/tree.ts";

/** The fresh folder of one trial. */
export interface Workspace {
  dir: string;
  /** The skill's folder inside it; nothing in a trial without the skill. */
  skillFolder?: string;
  /** The SKILL.md under test. Without the skill it is an empty file. */
  skillPath: string;
  /** A file outside the workspace, to which a command may append its tool calls. */
  transcriptPath: string;
  /** What it held before the agent ran. */
  files: TreeFile[];
  /** Leaves it on disk after the trial. */
  keep(): void;
}

export interface Contents {
  /** A version of the skill, and where it goes, such as `.agents/skills/my-skill`. */
  installed?: { skill: Skill; folder: string };
  attachments?: TreeFile[];
}

/** Lends `use` a workspace that holds the attachments and the skill, never its evals. */
export function withWorkspace<T>(
  { installed, attachments = [] }: Contents,
  use: (workspace: Workspace) => Promise<T>,
): Promise<T> {
  return withTempDir((temp, keep) => {
    const dir = join(temp, "workspace");
    const skillFolder = installed?.folder;
    const files = [
      ...attachments,
      ...installed?.skill.files.map((file) => ({ ...file, path: `${skillFolder}/${file.path}` })) ??
        [],
    ];
    Deno.mkdirSync(dir);
    writeTree(dir, files);
    const skillPath = join(skillFolder ? join(dir, skillFolder) : temp, SKILL_FILE);
    if (!installed) Deno.writeTextFileSync(skillPath, "");
    const transcriptPath = join(temp, "transcript.jsonl");
    return use({ dir, files, skillFolder, skillPath, transcriptPath, keep });
  });
}

/** How a command finds its trial. */
export function variablesFor(workspace: Workspace, taskId: string): Record<string, string> {
  return {
    SKILLTRACK_SKILL: workspace.skillPath,
    SKILLTRACK_WORKSPACE: workspace.dir,
    SKILLTRACK_TRANSCRIPT: workspace.transcriptPath,
    SKILLTRACK_TASK_ID: taskId,
  };
}
