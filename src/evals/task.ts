import type { Regex } from "../support/regex.ts";
import type { TreeFile } from "../support/tree.ts";
import type { ConvergenceConfig } from "./convergence.ts";

/** What the judge scores from 0 to 1, and how it is told to. */
export const METRICS = {
  faithfulness: "The answer's claims are supported by the task's input, with nothing made up.",
  relevance: "The answer addresses the task.",
  context_recall: "The answer covers the facts in the expected output.",
  answer_correctness: "The answer is correct, measured against the expected output.",
} as const;

/** A task with no checks passes at this mean metric score. */
export const PASS_MARK = 0.7;

export type Metric = keyof typeof METRICS;

/** Text to look for. With both forms, either one will do. */
export interface Pattern {
  literal?: string;
  regex?: Regex;
}

/** Patterns that must all be found, or of which one must. */
export interface Search {
  patterns: Pattern[];
  any?: boolean;
}

/** The part of an answer that is searched, named as in a commit message. */
export type Scope = "subject" | "body";

/** Calls of a tool: all of them, or those whose input, as JSON, matches. */
export interface CallPattern {
  tool: string;
  input?: Regex;
}

/** A text of a trial: its answer, all its steps, its new files' names, or one file. */
export type Source = "answer" | "trace" | "files" | { path: string };

/** What a check tests. */
export type Test =
  /** With a `file`, it is about that file as the agent left it. */
  | { kind: "prose"; text: string; threshold: number; file?: string }
  | { kind: "exact"; text: string }
  | { kind: "json" }
  | { kind: "answer"; search: Search; scope?: Scope }
  | {
    kind: "file";
    paths: string[];
    /** A `new` entry is a file that the agent made. */
    entry: "any" | "folder" | "new";
    search?: Search;
    count?: number;
  }
  /** The expression is found: exactly `count` times, if that is set. */
  | { kind: "match"; source: Source; regex: Regex; count?: number }
  | { kind: "command"; command: string }
  | { kind: "tool"; call: CallPattern; min: number; max?: number }
  /** Both are called, and the first call of one precedes the first of the other. */
  | { kind: "order"; before: CallPattern; after: CallPattern }
  /** The skill under test was loaded, or the one that is named. */
  | { kind: "skill"; name?: string };

export interface Check {
  /** What the check is called in results. */
  label: string;
  test: Test;
  negated: boolean;
  weight: number;
  /** In a trial without the skill, it is shown but not scored. */
  needsSkill?: boolean;
}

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

/** What a case of an evals.json expects of the agent's choices. Null stands for none. */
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
  /** These two stand in for the defaults of `--repeat` and `--timeout`. */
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

/** Every format of suite becomes this. */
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

/** What a suite may hold, though its author may not have meant it. */
export interface SuiteWarnings {
  /** Keys of the author's own, which nothing is judged by. */
  keys: Set<string>;
  /** Unknown check types that go to the judge, each with any machine check that it resembles. */
  types: Map<string, string | undefined>;
}

export function needsJudge({ checks, metrics }: Pick<Task, "checks" | "metrics">): boolean {
  return metrics.length > 0 || checks.some(({ test }) => test.kind === "prose");
}

/** Whether a task wants the skill under test loaded; nothing if it does not say. */
export function shouldLoad({ checks }: Pick<Task, "checks">): boolean | undefined {
  const check = checks.find(({ test }) => test.kind === "skill" && test.name === undefined);
  return check && !check.negated;
}

/** The tool calls that a test names. */
export function callsNamedBy(test: Test): CallPattern[] {
  return test.kind === "tool"
    ? [test.call]
    : test.kind === "order"
    ? [test.before, test.after]
    : [];
}

/** Whether a test is of the agent's choice of skill, which it has only if skills are offered. */
export function testsLoading(test: Test): boolean {
  return test.kind === "skill" ||
    callsNamedBy(test).some(({ tool }) => /^((load|activate)_)?skill$/i.test(tool));
}
