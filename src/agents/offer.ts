import type { ToolCall } from "../evals/trial.ts";
import { SKILL_FILE } from "../skills/skill.ts";

/** A skill that an agent may choose to load. */
export interface OfferedSkill {
  name: string;
  description: string;
  /** Where it is in the workspace. */
  folder: string;
}

/** The skills that an agent chooses among, in place of being told to follow one. */
export interface Offer {
  /** The name of the skill under test. In a trial without it, it is not among `skills`. */
  own: string;
  skills: OfferedSkill[];
  /** Whether the trial ends once that skill loads, or after `TRIGGER_TURNS` without. */
  untilLoaded: boolean;
}

/**
 * A trigger trial ends after this many turns. An agent may look around first, but one that has not
 * loaded the skill by then is unlikely to load it.
 */
export const TRIGGER_TURNS = 5;

/** Thrown to stop an agent once a trigger trial has its result, so that nothing more is spent. */
export class TriggerDecided extends Error {
  override name = "TriggerDecided";
}

/** The skills that a call loads: by the agent's skill tool, or by reading a SKILL.md. */
export function loadedBy({ kind, target = "", input }: ToolCall, { skills }: Offer): string[] {
  const text = (target || input).replace(/\\+/g, "/");
  return skills.filter(({ name, folder }) =>
    kind === "skill"
      // claude writes a plugin's skill as `plugin:name`.
      ? target.replace(/^\/|^.*:/, "") === name
      : (kind === "read" || kind === "shell") &&
        text.includes(`/${folder.split("/").at(-1)}/${SKILL_FILE}`)
  ).map(({ name }) => name);
}
