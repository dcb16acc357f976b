import type { Agent } from "../../agents/agent.ts";
import type { Model } from "../../agents/model.ts";
import type { ConvergenceConfig } from "../../evals/convergence.ts";
import type { HistoryName } from "../../evals/record.ts";
import type { Suite, Task } from "../../evals/task.ts";
import { answerCharsFor } from "../../evals/trial.ts";
import type { SkillLocation } from "../../skills/find.ts";
import type { Skill } from "../../skills/skill.ts";
import type { BaselineFile } from "../../store/baselines.ts";
import type { JoinedHistory } from "../../store/lineage.ts";
import { sum } from "../../support/numbers.ts";
import type { Session } from "../session.ts";

/** Everything about a run that is known, and checked, before the first call. */
export interface Plan {
  session: Session;
  member: SkillLocation;
  skill: Skill;
  /** The project's other skills, if any task offers them. */
  siblings: Map<string, Skill>;
  suitePath: string;
  suite: Suite;
  /** The suite's tasks, less those that the options leave out. */
  tasks: Task[];
  narrowed: boolean;
  convergence: ConvergenceConfig;
  /** Nothing only in a dry run with no agent chosen. */
  agent?: Agent;
  /** Nothing if no task needs one. */
  judge?: Model;
  /** Set if its model is one of several. */
  compared?: true;
  history: JoinedHistory;
  /** The history that this run takes over, after a rename. */
  continues?: HistoryName;
  baseline: BaselineFile;
  /** What else runs the same tasks: the skill at a git ref, or no skill. */
  against?: OtherSide;
  /** Set under `--changed`, even for a new skill, which has no other side. */
  isPullRequest: boolean;
}

/** What a run is set beside: the skill at a git ref, the project at its merge base, or no skill. */
export interface OtherSide {
  name: string;
  /** Nothing for a comparison with no skill. */
  skill?: Skill;
  /** Where git has that version, so that a later command can find it again. */
  commit?: string;
  skillPath?: string;
  /** Set for the merge base of `--changed`, which is then all that the run is compared with. */
  isBase?: boolean;
  /** The base's agent, and the skills offered beside its own, where they differ from today's. */
  agent?: Agent;
  siblings?: Map<string, Skill>;
  /** Why the base cannot be run, if it cannot. */
  error?: string;
  /** The keys of the runs that the branch accepts, and that the base does not. */
  accepted?: string[];
}

/** Whether `--against` is another version. To run one twice would cost calls and show only noise. */
export function runsOtherSide({ against, skill }: Plan): boolean {
  return against !== undefined &&
    (against.error !== undefined || against.skill?.versionHash !== skill.versionHash);
}

export function answerCharsOf({ tasks, session }: Plan): number {
  return answerCharsFor(sum(tasks.map(({ runs = session.settings.repeat }) => runs)));
}
