import * as v from "valibot";
import { InputError, reasonOf } from "../support/errors.ts";
import { staysInside } from "../support/paths.ts";
import { excerpt, quoted } from "../support/text.ts";
import { Count, exactObject, Share, Text } from "../support/validate.ts";
import type { CallPattern, Check, Pattern, Search, Test } from "../evals/task.ts";

// The parts of tasks and checks that both formats of suite are built from.

export const IdSchema = v.pipe(v.union([v.string(), v.number()]), v.transform(String));
export const FilesSchema = v.array(v.union([Text, v.object({ path: Text, content: v.string() })]));
export const FollowUpsSchema = v.optional(v.array(Text));
export const ConvergenceSchema = v.optional(
  exactObject({
    windowSize: v.optional(Count),
    threshold: v.optional(Share),
    minRuns: v.optional(Count),
  }),
);
export const WeightSchema = v.optional(v.pipe(v.number(), v.minValue(0), v.maxValue(1e6)), 1);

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
  return { test, negated, weight, label: label ?? describe(test, negated) };
}

function describe(test: Test, negated: boolean): string {
  switch (test.kind) {
    case "prose":
      return test.text;
    case "exact":
      return `is ${negated ? "not " : ""}exactly ${quoted(test.text)}`;
    case "skill":
      return `${negated ? "does not load" : "loads"} ${test.name ?? "the skill"}`;
    case "tool": {
      const { call, min, max } = test;
      if (max === 0) return `${negated ? "calls" : "does not call"} ${describeCalls(call)}`;
      const range = max === undefined ? `at least ${min}` : min === max ? min : `${min} to ${max}`;
      const times = min === 1 && max === undefined ? "" : ` ${range} time${max === 1 ? "" : "s"}`;
      return `${negated ? "does not call" : "calls"} ${describeCalls(call)}${times}`;
    }
    case "order":
      return `${negated ? "does not call" : "calls"} ${describeCalls(test.before)} before ` +
        describeCalls(test.after);
    case "match":
      return describeSearch({ patterns: [{ regex: test.regex }] }, negated);
    case "json":
      return `is ${negated ? "not " : ""}valid JSON`;
    case "answer":
      return describeSearch(test.search, negated);
    case "file": {
      const exists = negated ? "does not exist" : "exists";
      const claim = test.search ? describeSearch(test.search, negated) : exists;
      return `${test.paths.join(" or ")} ${claim}`;
    }
    case "command":
      return `${quoted(test.command)} ${negated ? "fails" : "succeeds"}`;
  }
}

function describeCalls({ tool, input }: CallPattern): string {
  return input ? `${tool} with /${input.source}/` : tool;
}

function describeSearch({ patterns, any }: Search, negated: boolean): string {
  const isRegex = patterns.some(({ regex }) => regex);
  const verb = negated
    ? `does not ${isRegex ? "match" : "contain"}`
    : isRegex
    ? "matches"
    : "contains";
  const targets = patterns.map(({ literal, regex }) =>
    regex ? `/${regex.source}/${regex.flags}` : quoted(literal!)
  );
  return `${verb} ${targets.join(any ? " or " : " and ")}`;
}
