import type { Skill } from "../skills/skill.ts";
import type { TreeFile } from "../support/tree.ts";
import type { Identity, Meter } from "./model.ts";
import type { Offer } from "./offer.ts";
import type { Recorder } from "./recorder.ts";
import type { Workspace } from "./workspace.ts";

/** What an agent is asked to do. */
export interface Request {
  taskId: string;
  input: string;
  /** Nothing in a trial without the skill. */
  skill?: Skill;
  /** Further prompts. The answer is the reply to the last. */
  followUps: string[];
  /** Set if the agent is to choose among skills. It is then not told of `skill`. */
  offer?: Offer;
  attachments: TreeFile[];
  /** Always given to an agent that keeps one. */
  workspace?: Workspace;
}

/** What an agent can do. Nothing is guessed from its label. */
export interface Abilities {
  /** It reads and writes files in a folder of its own. */
  workspace: boolean;
  /** It can report the tools that it calls. */
  toolCalls: boolean;
  /** It may run shell commands, and so a skill's scripts. */
  shell: boolean;
  /** It runs the version that it is given. A command may read the work tree instead. */
  otherVersions: boolean;
  /** No file in its workspace can configure it, or make it run a command. */
  ignoresSettings?: boolean;
  /** It can be offered skills, and shows which it loads. */
  offers?: boolean;
  /** It can take another turn in the same conversation. */
  followUps?: boolean;
}

/** Does a task with a version of a skill. */
export interface Agent extends Identity {
  abilities: Abilities;
  /** Where in a workspace it looks for skills, if not in `.agents/skills`. */
  skillHome?: string;
  /** The same agent with tools, if it has them only in a run that needs them. */
  withTools?(): Promise<Agent>;
  /**
   * Gives the answer, and writes the transcript to `recorder` as it goes. That
   * way a trial that times out or fails still shows what happened.
   */
  run(request: Request, recorder: Recorder, meter: Meter): Promise<string>;
}

export const HOW_TO_RUN_OLD_VERSIONS =
  "Have the command read the skill from $SKILLTRACK_SKILL; if a script does that for it, give --command-reads-skill.";
