import type { HistoryContents } from "../evals/runHistory.ts";
import type { Models } from "../cli/agentOptions.ts";
import type { Project } from "../store/project.ts";
import type { Settings } from "../cli/options.ts";
import type { SkillLocation } from "../skills/find.ts";
import type { Skill } from "../skills/skill.ts";
import type { Suite, Task } from "../evals/task.ts";
import type { BaselineFile } from "../store/baselines.ts";

/** Everything about a run that is known, and checked, before the first call. */
export interface Plan {
  project: Project;
  member: SkillLocation;
  skill: Skill;
  suitePath: string;
  suite: Suite;
  /** The suite's tasks, less those that the flags leave out. */
  tasks: Task[];
  narrowed: boolean;
  settings: Settings;
  /** Nothing only in a dry run with no agent chosen. */
  models?: Models;
  history: HistoryContents;
  baseline: BaselineFile;
  /** What else runs the same tasks: the skill at a git ref, or no skill. */
  against?: { name: string; skill?: Skill };
}

/** Whether `--against` is another version. To run one twice would cost calls and show only noise. */
export function runsOtherSide({ against, skill }: Plan): boolean {
  return against !== undefined && against.skill?.hash !== skill.hash;
}
