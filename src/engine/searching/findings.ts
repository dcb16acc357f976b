import type { Spent } from "../../evals/spent.ts";
import type { Skill } from "../../skills/skill.ts";
import type { Answer } from "../../verdict/search/search.ts";
import type { Tally } from "../../verdict/weighing/rates.ts";

// What a search gives its reports.

export interface SearchEnd {
  trials: number;
  spent: Spent;
  /** Why it was cut short, if it was. */
  problem?: string;
}

/** A hunk of an edit that broke a task. */
export interface Culprit {
  /** From the project's root. Its lines are those of the failing version. */
  file: string;
  startLine: number;
  endLine: number;
  diff: string;
  tasks: string[];
  /** Whether it does harm only together with another culprit. */
  isJoint: boolean;
}

/** What was found of one broken task. */
export interface BlamedTask {
  id: string;
  /** `passes-anyway`: with the whole edit. `fails-anyway`: with none of it. */
  ending: "mended" | "passes-anyway" | Exclude<Answer["ending"], "complete">;
  /** Its trials with nothing of the edit but its culprits, and with all of it but those. */
  alone: Tally;
  undone: Tally;
}

export interface Blame extends SearchEnd {
  hunks: number;
  culprits: Culprit[];
  tasks: BlamedTask[];
  failing: Skill;
  /** The failing version, with the culprits undone. */
  mended: Skill;
}
