import * as v from "valibot";
import type { Check, Pattern, Suite, Test } from "../evals/task.ts";
import { InputError, reasonOf } from "../support/errors.ts";
import { staysInside } from "../support/paths.ts";
import { excerpt, quoted } from "../support/text.ts";
import { Count, exactObject, Share, Text, validate } from "../support/validate.ts";
import { isObject } from "../support/values.ts";
import { describeCheck } from "./describeCheck.ts";

// The parts of tasks and checks that every format of suite is built from.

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

/** A suite's own `convergence`. One that is a bare list has none. */
export function convergenceIn(json: unknown): Suite["convergence"] {
  return validate(v.object({ convergence: ConvergenceSchema }), isObject(json) ? json : {})
    .convergence;
}

/** Compiles a pattern now, so that a bad one is found before any call. */
export function regexOf(source: string, flags = ""): Pattern {
  try {
    new RegExp(source, flags);
  } catch (error) {
    throw new InputError(
      `${excerpt(reasonOf(error), 160)}. Write it as a JavaScript regular expression.`,
    );
  }
  // Either would anchor the search, or make it remember its last position.
  return { regex: { source, flags: flags.replace(/[gy]/g, "") } };
}

/** A path in a trial's workspace, in the form that the workspace lists it. */
export function workspacePath(path: string): string {
  if (!staysInside(path)) {
    throw new InputError(
      `the path ${quoted(path)} leads out of the workspace. Use a relative path with no "..".`,
    );
  }
  return path.split(/[\\/]/).filter((part) => part !== "" && part !== ".").join("/");
}

export function checkOf(
  test: Test,
  { negated = false, weight = 1, label }: Partial<Check> = {},
): Check {
  return { test, negated, weight, label: label ?? describeCheck(test, negated) };
}
