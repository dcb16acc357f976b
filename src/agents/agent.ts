import type { Skill } from "../skills/skill.ts";
import type { TreeFile } from "../support/tree.ts";
import type { Workspace } from "./workspace.ts";

/** What an agent is asked. A judge is an agent that is given no skill. */
export interface Request {
  taskId: string;
  input: string;
  skill?: Skill;
  attachments: TreeFile[];
  /** Always given to an agent that has a `skillHome`. */
  workspace?: Workspace;
  /** Whether it may write files there. A judge may not. */
  mayWrite: boolean;
}

export interface Reply {
  text: string;
  tokens: number;
}

/** Every call goes through this: it is counted, timed out and can be stopped. */
export interface Meter {
  readonly signal: AbortSignal;
  call<T>(make: (signal: AbortSignal) => Promise<T>): Promise<T>;
}

/** Turns a version of a skill and a task into an answer. */
export interface Agent {
  /** Identifies it in the history, so it holds no key and no command text. */
  label: string;
  /** Names it and its host before the first call. */
  description: string;
  provider: string;
  model?: string;
  /** Where in a workspace the skill goes. A plain model has no workspace. */
  skillHome?: string;
  /** False for a command that may read the work tree instead of what it is given. */
  honoursSkill: boolean;
  ask(request: Request, meter: Meter): Promise<Reply>;
}

/** A call that gave no usable reply. Its trial is unjudged, never failed. */
export class CallError extends Error {
  override name = "CallError";
}

/** An error that every later call would meet too, so the run stops. */
export class FatalCallError extends CallError {
  override name = "FatalCallError";
}

export function cutOff(): CallError {
  return new CallError(
    "the reply was cut off at the token limit. Shorten the task, or if it was the agent's " +
      "reply over HTTP, raise --max-tokens.",
  );
}

export const HOW_TO_RUN_OLD_VERSIONS =
  "Have the command read the skill from $SKILLTRACK_SKILL; if a script does that for it, give --command-reads-skill.";
