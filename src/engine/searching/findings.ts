import type { Spent } from "../../evals/spent.ts";
import type { Skill } from "../../skills/skill.ts";
import type { Tally } from "../../verdict/rates.ts";
import type { Answer } from "../../verdict/search/search.ts";

// What a search gives its reports.

export interface SearchEnd {
  trials: number;
  spent: Spent;
  /** Why it was cut short, if it was. */
  problem?: string;
}

/** What altering one part does to one check. */
export interface Effect {
  task: string;
  /** The check's label, if the task has several. */
  check?: string;
  /** Whether the check still passed too often to be called broken. */
  isPartial: boolean;
  /** Whether the harm needs another part to be altered too. */
  isJoint: boolean;
  /** The check's trials with this cause, and with none of its causes. */
  withCause: Tally;
  withoutCause: Tally;
}

/** All that altering one part does. */
export interface Harm {
  tasks: string[];
  /** Whether it does harm only together with another part. */
  isJoint: boolean;
  effects: Effect[];
}

/** A hunk of an edit that harmed a task. */
export interface Culprit extends Harm {
  /** From the project's root. Its lines are those of the failing version. */
  file: string;
  startLine: number;
  endLine: number;
  diff: string;
}

/** What was found of one broken check, or of a whole task. */
export interface BlamedTask {
  id: string;
  /** The check's label, if the task has several. */
  check?: string;
  /** `passes-anyway`: with the whole edit. `fails-anyway`: with none of it. */
  ending: "mended" | "passes-anyway" | Exclude<Answer["ending"], "complete">;
  /** Its trials with nothing of the edit but its culprits, with all of it but those, and with none. */
  alone: Tally;
  undone: Tally;
  old: Tally;
}

export interface Blame extends SearchEnd {
  hunks: number;
  culprits: Culprit[];
  tasks: BlamedTask[];
  failing: Skill;
  /** The failing version, with the culprits undone. */
  mended: Skill;
}
