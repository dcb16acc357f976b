import type { CallPattern, Search, Test } from "../evals/task.ts";
import { quoted } from "../support/text.ts";

/** The label of a check whose author gave it none. */
export function describeCheck(test: Test, negated: boolean): string {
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
