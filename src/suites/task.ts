import { type Check, needsOf } from "../checks/registry.ts";
import type { ConvergenceConfig } from "../evals/convergence.ts";
import type { TreeFile } from "../support/files.ts";

/** The metrics that the judge can score from 0 to 1, each with the sentence that it is given. */
export const METRICS = {
  faithfulness: "The answer's claims are supported by the task's input, with nothing made up.",
  relevance: "The answer addresses the task.",
  context_recall: "The answer covers the facts in the expected output.",
  answer_correctness: "The answer is correct, measured against the expected output.",
} as const;

/** A task with no checks passes at this mean metric score. */
export const PASS_MARK = 0.7;

export type Metric = keyof typeof METRICS;

/** A file to attach: a path to look up, its content given inline, or a folder on disk. */
export type FileSpec = string | { path: string; content: string } | {
  path: string;
  folder: string;
};

/** A Bash script that fills the workspace, and the folder of its case. */
export interface Scaffold {
  script: string;
  folder: string;
}

/** Which skill and script a case of an evals.json expects the agent to use. Null means "none". */
export interface Expectations {
  should_trigger?: boolean;
  expected_skill?: string | null;
  expected_script?: string | null;
}

/** A task as its suite states it. */
export interface TaskSpec {
  id: string;
  input: string;
  reference?: string;
  tags: string[];
  files: FileSpec[];
  checks: Check[];
  metrics: Metric[];
  /**
   * Set if the agent sees only the skills' names and descriptions, and chooses. With
   * `until-loaded`, that choice is all that is tested. By default the skill is forced on it.
   */
  offered?: "whole" | "until-loaded";
  /** Further prompts, each sent once the one before is answered. */
  followUps?: string[];
  expects?: Expectations;
  scaffold?: Scaffold;
  /** Variables for the agent. Their names start with `EVAL_`. */
  env?: Record<string, string>;
  /** The task's own defaults for `--repeat` and `--timeout`. */
  runs?: number;
  timeout?: number;
  maxTurns?: number;
}

export interface Task extends Omit<TaskSpec, "files"> {
  fingerprint: string;
  attachments: TreeFile[];
  /** Attachments that are part of the skill, and so differ with its version. */
  skillPaths: string[];
}

/** A suite, in the one shape that every format is read into. */
export interface Suite<T = Task> {
  name: string;
  tasks: T[];
  /** Set if it was read from a trigger file. */
  isTriggers?: boolean;
  baseline?: string;
  convergence?: Partial<ConvergenceConfig>;
  warnings?: SuiteWarnings;
  /** What the user should be told of how it was read. */
  notes?: string[];
  /** Expressions in its checks that match any text. */
  vacuous?: string[];
}

/** Things in a suite that are allowed, but that its author may not have meant. */
export interface SuiteWarnings {
  /** Keys that skilltrack does not know, and that have no effect on grading. */
  keys: Set<string>;
  /**
   * Unknown check types that go to the judge, each with the known type that it may be a typo for.
   */
  types: Map<string, string | undefined>;
}

export function needsJudge({ checks, metrics }: Pick<Task, "checks" | "metrics">): boolean {
  return metrics.length > 0 || checks.some((check) => needsOf(check).judge);
}

/** Whether the agent should load the skill under test. Undefined if the task does not say. */
export function shouldLoad({ checks }: Pick<Task, "checks">): boolean | undefined {
  const check = checks.find((check) => needsOf(check).onlyOwnSkill);
  return check && !check.negated;
}
