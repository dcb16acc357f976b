import { allFilesOf, type Skill, SKILL_FILE } from "../skills/skill.ts";
import { basename, isAt, join, pathFrom } from "../support/paths.ts";
import { withTempDir } from "../support/tempDir.ts";
import { type TreeFile, writeTree } from "../support/tree.ts";

/** The fresh folder of one trial. */
export interface Workspace {
  dir: string;
  /** The skill's folder inside it; nothing in a trial without the skill. */
  skillFolder?: string;
  /** The files outside that folder that the skill links to, and those of other skills. */
  linked: string[];
  /** The SKILL.md under test. Without the skill it is an empty file. */
  skillPath: string;
  /** A file outside the workspace, to which a command may append its tool calls. */
  transcriptPath: string;
  /** What it held before the agent ran. */
  files: TreeFile[];
  /** The task's own variables. */
  env?: Record<string, string>;
  /** Leaves it on disk after the trial. */
  keep(): void;
}

export interface Contents {
  /** A version of the skill, and where it goes, such as `.agents/skills/my-skill`. */
  installed?: { skill: Skill; folder: string };
  /** The project's other skills, at their paths in the workspace. */
  siblings?: TreeFile[];
  attachments?: TreeFile[];
  env?: Record<string, string>;
  /** Fills the workspace while it is still empty, and gives the files that it made. */
  scaffold?(workspace: Workspace): Promise<TreeFile[]>;
}

/** Where a file of the skill, or one that it links to, is in a workspace. */
export function installedPath(skillFolder: string, path: string): string {
  return pathFrom("/", join("/", skillFolder, path));
}

/** Links that may land beside the skills. Any other name in `.claude/` may be a setting. */
const INERT =
  /^(\.\.\/)?[^.]|^\.\.\/\.\.\/_?(shared|common|references|docs|assets|templates|scripts)\//;
const INSTRUCTIONS = /^(SKILL|AGENTS|CLAUDE|GEMINI)\.md$/i;

/**
 * The usual folder, where a CLI discovers the skill. If a linked file would then
 * leave the workspace, configure the agent or meet an attachment, it is one so
 * far below that all of them stay inside the usual folder.
 */
export function folderFor(
  { skill, folder }: Required<Contents>["installed"],
  attachments: TreeFile[],
): string {
  const paths = skill.linked.map(({ path }) => path).filter((path) => path.startsWith("../"));
  const fits = (path: string): boolean => {
    const place = installedPath(folder, path);
    return INERT.test(path) && !INSTRUCTIONS.test(basename(path)) && !isAt(place, folder) &&
      !attachments.some((file) => isAt(file.path, place) || isAt(place, file.path));
  };
  if (paths.every(fits)) return folder;
  const climb = Math.max(...paths.map((path) => path.split("/").lastIndexOf("..")));
  return `${folder}/project/${"skills/".repeat(climb)}${basename(folder)}`;
}

/** Lends `use` a workspace that holds the attachments and the skill, never its evals. */
export function withWorkspace<T>(
  { installed, siblings = [], attachments = [], env, scaffold }: Contents,
  use: (workspace: Workspace) => Promise<T>,
): Promise<T> {
  return withTempDir(async (temp, keep) => {
    const dir = join(temp, "workspace");
    const skillFolder = installed && folderFor(installed, attachments);
    const placed = (file: TreeFile): TreeFile => ({
      ...file,
      path: installedPath(skillFolder!, file.path),
    });
    const own = installed ? allFilesOf(installed.skill).map(placed) : [];
    // A link may lead into a sibling, and the version under test decides what is there.
    const taken = new Set([...attachments, ...own].map(({ path }) => path));
    const others = siblings.filter(({ path }) => !taken.has(path) && taken.add(path));
    const linked = [...installed?.skill.linked.map(placed) ?? [], ...others].map(({ path }) =>
      path
    );
    const files = [...attachments, ...own, ...others];
    Deno.mkdirSync(dir);
    const skillPath = join(skillFolder ? join(dir, skillFolder) : temp, SKILL_FILE);
    if (!installed) Deno.writeTextFileSync(skillPath, "");
    const transcriptPath = join(temp, "transcript.jsonl");
    const workspace = { dir, files, linked, skillFolder, skillPath, transcriptPath, env, keep };
    const made = await scaffold?.(workspace) ?? [];
    writeTree(dir, files);
    return use({ ...workspace, files: [...made, ...files] });
  });
}

/** How a command finds its trial. */
export function variablesFor(workspace: Workspace, taskId: string): Record<string, string> {
  return {
    ...workspace.env,
    SKILLTRACK_SKILL: workspace.skillPath,
    SKILLTRACK_WORKSPACE: workspace.dir,
    SKILLTRACK_TRANSCRIPT: workspace.transcriptPath,
    SKILLTRACK_TASK_ID: taskId,
  };
}
