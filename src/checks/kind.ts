// What a kind of check must define. The kinds themselves are listed in registry.ts.

import * as v from "valibot";
import { CallError, type Meter } from "../agents/model.ts";
import type { Workspace } from "../agents/workspace.ts";
import type { Transcript } from "../evals/trial.ts";
import type { Skill } from "../skills/skill.ts";
import { InputError } from "../support/errors.ts";
import type { Bytes } from "../support/files.ts";
import type { Regex } from "../support/limits.ts";
import { validate } from "../support/validate.ts";

/** All that skilltrack knows about one kind of check. `Spec` holds one check's settings. */
export interface CheckKind<Spec> {
  /** How a suite writes it, under each name that the check's `type` can have. */
  parse: Record<string, CheckSyntax<Spec>>;
  /** What the check is called in results, if its author gave it no label. */
  label(spec: Spec, negated: boolean): string;
  /**
   * What is hashed into the task's fingerprint. It must hold every setting, or two different tasks
   * would share a history. Once released, the keys and their order must never change. A new setting
   * must be undefined where a suite does not use it, so that older fingerprints stay the same.
   */
  frozen(spec: Spec): { [Key in keyof Required<Spec>]: unknown };
  needs(spec: Spec, negated: boolean): CheckNeeds;
  /** Tests the claim as it is stated. For a negated check, the caller turns the result around. */
  run(spec: Spec, trial: TrialEvidence, negated: boolean): CheckStep | Promise<CheckStep>;
}

/**
 * What a check reads, and what it requires of a run. From this alone, the rest of skilltrack
 * decides whether a model gets tools, whether to ask for consent, and whether a trial can be graded
 * again.
 */
export interface CheckNeeds {
  /** It reads the text of the last reply. */
  answer?: boolean;
  /** It reads the replies that came before the last one. */
  earlierReplies?: boolean;
  /** Its `run` asks the judge a question. */
  judge?: boolean;
  /** It reads the full text of every message and tool call. */
  steps?: boolean;
  /** It looks at these tool calls. */
  calls?: CallPattern[];
  /** It can pass only if the agent is allowed to call these tools. */
  requiredTools?: string[];
  /** It tests which skill the agent chooses, so skills must be offered and not forced. */
  offer?: boolean;
  /** It asks nothing more than whether the skill under test was loaded. */
  onlyOwnSkill?: boolean;
  /** It reads the list of the files that the agent made. */
  fileNames?: boolean;
  files?: FilesNeeded;
  /** It runs this shell command, which the user must allow. */
  command?: string;
  /** The expressions that it searches for. The user is warned if one matches every text. */
  regexes?: Regex[];
}

/** What a check looks at in the workspace. */
export interface FilesNeeded {
  /** Paths or globs. */
  paths: string[];
  /** How much of each file's text it reads. */
  content: "none" | "start" | "whole";
  /** Set if a folder can satisfy the check: as well as a file, or in place of one. */
  folders?: "also" | "only";
}

/** Calls of a tool: all of them, or those whose input, written as JSON, matches an expression. */
export interface CallPattern {
  tool: string;
  input?: Regex;
}

/** What a finished trial gives its checks to look at. */
export interface TrialEvidence {
  taskId: string;
  answer: string;
  transcript: Transcript;
  /** Always present for a check that needs `files` or a `command`. */
  workspace?: Workspace;
  /** Undefined in a trial without the skill. */
  skill?: Skill;
  /** Applies the time limit to a check's command. */
  meter: Meter;
}

export interface CheckResult {
  /** Undefined if the thing to test is missing. The check then fails even if it is negated. */
  holds: boolean | undefined;
  reason?: string;
}

/** A check does not call the judge itself, because all of a trial's questions go in one call. */
export interface JudgeQuestion {
  criterion: string;
  /** The lowest score at which the claim holds. */
  threshold: number;
  /** A file that the judge must be shown in order to answer. */
  file?: { path: string; bytes: Bytes };
}

export type CheckStep = CheckResult | JudgeQuestion;

export type CheckSyntax<Spec> = SharedSyntax<Spec> | StrictSyntax<Spec>;

/** A type with keys of its own, which is written alike in evals.json and in the strict format. */
export interface SharedSyntax<Spec> {
  keys: v.ObjectEntries;
  read(fields: StrictAssertion): Spec;
}

/** A type that only the strict format has. It is written with the keys of `StrictAssertion`. */
export interface StrictSyntax<Spec> {
  /** Every such type accepts `target` and `threshold`. Name any other key that it uses. */
  alsoTakes?: "path" | "flags";
  negated?: boolean;
  read(assertion: StrictAssertion): Spec;
}

export interface StrictAssertion {
  type: string;
  target?: string;
  path?: string;
  flags?: string;
  threshold?: number;
}

/** The formats already give these keys a meaning. */
type ReservedKeys = { [Key in "type" | "target" | "flags" | "threshold" | "weight"]?: never };

/** Defines a type by the schemas of its keys. A new kind of check should use this. */
export function withKeys<Keys extends v.ObjectEntries, Spec>(
  keys: Keys & ReservedKeys,
  read: (fields: v.InferOutput<v.ObjectSchema<Keys, undefined>>) => Spec,
): SharedSyntax<Spec> {
  return { keys, read: (fields) => read(validate(v.object<Keys>(keys), fields)) };
}

/** An empty value counts as missing, because every answer contains the empty text. */
export function requiredKey(assertion: StrictAssertion, key: "target" | "path"): string {
  const value = assertion[key];
  if (value) return value;
  throw new InputError(`an assertion of type "${assertion.type}" needs a "${key}". Add one.`);
}

/**
 * A transcript keeps only the start and the end of a long text. A check therefore works out both
 * whether it surely holds and whether it possibly holds, and has a result only if the two agree.
 */
export function requireCertain(surely: boolean, possibly: boolean): boolean {
  if (surely === possibly) return surely;
  throw new CallError(
    "a check depends on text that was too long to keep in the transcript. " +
      "Check the answer or the file that was written instead.",
  );
}
