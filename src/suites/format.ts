// What a format of suite must define, and the parts that the formats share.
// The formats themselves are listed in registry.ts.

import * as v from "valibot";
import { skillFoldersIn, type SkillLocation } from "../skills/find.ts";
import { at, InputError } from "../support/errors.ts";
import { statOf } from "../support/files.ts";
import { basename, join } from "../support/paths.ts";
import { listed } from "../support/text.ts";
import { Count, exactObject, readJson, Share, Text, validate } from "../support/validate.ts";
import { isObject } from "../support/values.ts";
import type { SuiteHome } from "./attachments.ts";
import type { Suite, TaskSpec } from "./task.ts";

/** All that skilltrack knows about one format of suite. */
export interface SuiteFormat {
  /** Where a skill's suite is looked for. The paths need not exist. */
  locations(place: SkillPlace): SuiteLocations;
  /** Whether a file or folder is in this format. Its content decides that, not its location. */
  detect(source: SuiteSource): boolean;
  /** Reads the tasks, without opening their attachments. Throws an `InputError` for a mistake. */
  read(source: SuiteSource): Suite<TaskSpec>;
  /** The paths outside the suite that its tasks may read. `--changed` gets them from git. */
  inputs(suite: Suite<TaskSpec>, home: SuiteHome): string[];
}

/** Where a skill is in its project. */
export interface SkillPlace extends SkillLocation {
  root: string;
  /** The folder whose `skills/` folder holds the skill, if there is one. It may be the root. */
  plugin?: string;
}

/**
 * Each list is in order of preference. Every path must contain "eval" or "trigger", because
 * `--changed` uses those words to pass over other files quickly.
 */
export interface SuiteLocations {
  /** Tried first, and named in the error for a skill that has no suite. */
  usual?: string[];
  /** Tried after the usual places of every format. */
  other?: string[];
  /**
   * Tried only for `--triggers`. It is a function, so that other runs do not pay for the search.
   */
  triggers?(): string[];
}

/** A file or folder that may be a suite. */
export interface SuiteSource {
  path: string;
  isFolder: boolean;
  /** The file's name without `.json`, which is the usual name for its suite. */
  name: string;
  /** The file's content, parsed once. It throws for a file that is not JSON. */
  json(): unknown;
}

/** The folders that may hold a folder of tests for each skill. */
export const TEST_FOLDERS = ["testing", "tests", "test", "evals"];

/** Where a skill's tests may be if they are kept outside it, such as `tests/my-skill`. */
export function testFoldersOutside({ root, plugin = root, name }: SkillPlace): string[] {
  return [...new Set([plugin, root])].flatMap((base) =>
    TEST_FOLDERS.map((folder) => join(base, folder, name))
  );
}

/** Whether a plugin has no other skill, so that the plugin's suite must be for this one. */
export function isOnlySkill({ name }: SkillLocation, plugin: string): boolean {
  const isOther = (dir: string): boolean => basename(dir) !== name;
  // At a merge base, the plugin may be in a folder that has since been moved away.
  return statOf(plugin) !== undefined && !skillFoldersIn(plugin, isOther).some(isOther);
}

export function jsonIfValid(suitePath: string): unknown {
  try {
    return readJson(suitePath);
  } catch (error) {
    // A broken file that several skills share must not stop those that have suites of their own.
    if (error instanceof InputError) return undefined;
    throw error;
  }
}

export const IdSchema = v.pipe(v.union([v.string(), v.number()]), v.transform(String));
export const FilesSchema = v.array(v.union([Text, v.object({ path: Text, content: v.string() })]));
export const TagsSchema = v.nullish(v.union([v.array(v.string()), v.string()]), []);
export const FollowUpsSchema = v.optional(v.array(Text));
export const ConvergenceSchema = v.optional(
  exactObject({
    windowSize: v.optional(Count),
    threshold: v.optional(Share),
    minRuns: v.optional(Count),
  }),
);
export const WeightSchema = v.optional(v.pipe(v.number(), v.minValue(0), v.maxValue(1e6)), 1);

/** Reads a suite's `convergence` settings. A suite that is just a list of cases has none. */
export function convergenceIn(json: unknown): Suite["convergence"] {
  return validate(v.object({ convergence: ConvergenceSchema }), isObject(json) ? json : {})
    .convergence;
}

/** Reads every case. If some are bad, the error explains the first and names the others. */
export function readEach<T>(cases: [place: string, read: () => T][]): T[] {
  const read: T[] = [];
  const refusals: string[] = [];
  for (const [place, readOne] of cases) {
    try {
      read.push(at(place, readOne));
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      refusals.push(refusals.length === 0 ? error.message : place);
    }
  }
  const [first, ...others] = refusals;
  if (!first) return read;
  throw new InputError(first + (others.length > 0 ? ` Also refused: ${listed(others)}.` : ""));
}
