import type { Agent } from "../../agents/agent.ts";
import type { Model } from "../../agents/model.ts";
import { looksAtActions } from "../../checks/registry.ts";
import type { ConvergenceConfig } from "../../evals/convergence.ts";
import type { HistoryName } from "../../evals/record.ts";
import { answerCharsFor } from "../../evals/trial.ts";
import type { SkillLocation } from "../../skills/find.ts";
import { allFilesOf, type Skill, SKILL_FILE } from "../../skills/skill.ts";
import type { BaselineFile } from "../../store/baselines.ts";
import type { JoinedHistory } from "../../store/histories.ts";
import type { Suite, Task } from "../../suites/task.ts";
import { sum } from "../../support/numbers.ts";

/** A skill and its suite, as they are on disk. */
export interface SkillAndSuite {
  location: SkillLocation;
  skill: Skill;
  suitePath: string;
  suite: Suite;
  /** The project's other skills, if any task offers them to the agent. */
  siblings: Map<string, Skill>;
}

/** The earlier results that a run is compared with. */
export interface EarlierResults {
  history: JoinedHistory;
  baseline: BaselineFile;
}

/** Everything about a run that is known before the first call. */
export interface Plan extends SkillAndSuite, EarlierResults {
  /** The suite's tasks, without those that the options leave out. */
  tasks: Task[];
  /** Whether `--only` or `--tag` left out any task. */
  narrowed: boolean;
  /** The number of trials of a task that sets no number of its own. */
  repeat: number;
  convergence: ConvergenceConfig;
  /** Missing only if the plan will make no call, and no agent was chosen. */
  agent?: Agent;
  /** Missing if no task needs a judge. */
  judge?: Model;
  /** Set if the agent's model is one of several that are compared. */
  compared?: true;
  /** The history that this run takes over, after a skill or a suite was renamed. */
  continues?: HistoryName;
  against?: OtherSide;
  /** Set under `--changed`, even for a new skill, which has no other side. */
  isPullRequest: boolean;
}

/** What else runs the same tasks: the skill at a git ref or at the merge base, or no skill. */
export interface OtherSide {
  name: string;
  /** Missing in a comparison with no skill. */
  skill?: Skill;
  /** Where git has that version, so that a later command can find it again. */
  commit?: string;
  skillPath?: string;
  /** Set for the merge base of `--changed`. The run is then compared with nothing else. */
  isBase?: boolean;
  /** The base's agent and its other skills, each only if it differs from today's. */
  agent?: Agent;
  siblings?: Map<string, Skill>;
  /** Why the base cannot be run, if it cannot. */
  error?: string;
  /** The keys of the runs that `accept` was given in the branch. */
  accepted?: string[];
}

/** Whether the other side is another version. Running one version twice would show only noise. */
export function runsOtherSide({ against, skill }: Plan): boolean {
  return against !== undefined &&
    (against.error !== undefined || against.skill?.versionHash !== skill.versionHash);
}

/** How much of each answer a run holds in memory. The more trials it has, the less each gets. */
export function answerCharsOf({ tasks, repeat }: Plan): number {
  return answerCharsFor(sum(tasks.map(({ runs = repeat }) => runs)));
}

/**
 * Gives a model tools if a task or a version of the skill needs them. Pass all of the suite's
 * tasks, so that every shard and narrowed run makes the same choice, and their results compare.
 */
export async function withToolsIfNeeded(
  agent: Agent,
  tasks: Task[],
  versions: (Skill | undefined)[],
): Promise<Agent> {
  const isNeeded = (): boolean =>
    tasks.some(needsTools) || versions.some((skill) => skill && refersToFiles(skill));
  return agent.withTools && isNeeded() ? await agent.withTools() : agent;
}

function needsTools({ offered, attachments, skillPaths, checks }: Task): boolean {
  return offered !== undefined || attachments.length + skillPaths.length > 0 ||
    checks.some(looksAtActions);
}

/** Whether SKILL.md names another of the skill's files, or a folder that holds one. */
function refersToFiles(skill: Skill): boolean {
  const body = skill.body.replaceAll("%20", " ").normalize();
  const paths = allFilesOf(skill).filter(({ path }) => path !== SKILL_FILE)
    .map(({ path }) => path.normalize().split("/").filter((part) => part !== ".."));
  const files = new Set(paths.map((parts) => parts.at(-1)!));
  const folders = new Set(paths.flatMap((parts) => parts.slice(0, -1)));
  const names = (name: string, after: string, flags: string): boolean =>
    new RegExp(`(?<![\\w-])${name.replace(/[^\w\s]/g, "\\$&")}(?:${after})`, flags).test(body);
  // Case is ignored only in a name with a dot: FORMS.md means forms.md, but "license" is not
  // LICENSE.
  return [...files].some((file) => names(file, "(?![\\w-])", file.includes(".") ? "i" : "")) ||
    [...folders].some((folder) => names(folder, "[/\\\\`)]|\\.\\w| folder| director", "i"));
}
