import type { Skill } from "../skills/skill.ts";
import { textOf, type TreeFile } from "../support/files.ts";
import type { Identity, Meter } from "./model.ts";
import type { Offer } from "./offer.ts";
import type { Recorder } from "./recorder.ts";
import type { Workspace } from "./workspace.ts";

/** What an agent is asked to do. */
export interface AgentRequest {
  taskId: string;
  input: string;
  /** Undefined in a trial without the skill. */
  skill?: Skill;
  /** Further prompts. The answer is the reply to the last. */
  followUps: string[];
  /** Set if the agent is to choose among skills. It is then not told of `skill`. */
  offer?: Offer;
  attachments: TreeFile[];
  /** Always set if the agent has the `workspace` ability. */
  workspace?: Workspace;
}

/** What an agent can do. Callers check these, and never guess from its label. */
export interface Abilities {
  /** It reads and writes files in a folder of its own. */
  workspace: boolean;
  /** It can report the tools that it calls. */
  toolCalls: boolean;
  /** It may run shell commands, and so a skill's scripts. */
  shell: boolean;
  /** It runs whichever version of the skill it is given. A command might read the current files. */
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
  /** Returns the same agent with tools. Only an agent that starts without tools has this method. */
  withTools?(): Promise<Agent>;
  /**
   * Gives the answer, and writes the transcript to `recorder` as it goes. That
   * way a trial that times out or fails still shows what happened.
   */
  run(request: AgentRequest, recorder: Recorder, meter: Meter): Promise<string>;
}

export const HOW_TO_RUN_OLD_VERSIONS =
  "Have the command read the skill from $SKILLTRACK_SKILL; if a script does that for it, give --command-reads-skill.";

/**
 * A task's prompt, followed by its attachments. A file that is not text, or that does not fit in
 * `roomBytes`, is only named.
 */
export function withAttachments(
  { input, attachments }: AgentRequest,
  roomBytes = Infinity,
): string {
  const files = attachments.map(({ path, bytes }) => {
    const tag = `file path=${JSON.stringify(path)}`;
    const text = bytes.length <= roomBytes ? textOf(bytes) : undefined;
    if (text === undefined) return `<${tag} />`;
    roomBytes -= bytes.length;
    return `<${tag}>\n${text}\n</file>`;
  });
  return [input, ...files].join("\n\n");
}

/** Gets an answer to the first prompt, and then to each follow-up. Returns the last answer. */
export async function converse(
  followUps: string[],
  recorder: Recorder,
  answerTo: (followUp?: string) => Promise<string>,
): Promise<string> {
  let answer = await answerTo();
  for (const followUp of followUps) {
    recorder.say(answer);
    recorder.followUp(followUp);
    answer = await answerTo(followUp);
  }
  return answer;
}
