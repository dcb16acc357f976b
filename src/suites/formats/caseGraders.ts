// Translates the graders of a case folder into the kinds of check in src/checks/.

import * as v from "valibot";
import { workspacePath } from "../../checks/file.ts";
import type { MatchSource } from "../../checks/match.ts";
import { prose } from "../../checks/prose.ts";
import {
  type Check,
  checkOf,
  type CheckSpec,
  needsOf,
  parseCheck,
  refuseStrayKeys,
  sharedKeySchemas,
} from "../../checks/registry.ts";
import { regexOf } from "../../checks/search.ts";
import { InputError } from "../../support/errors.ts";
import { exactObject, Text, validate } from "../../support/validate.ts";
import { WeightSchema } from "../format.ts";

/** The keys of a YAML file, or of the frontmatter of a Markdown file. */
export type CaseFields = Record<string, unknown>;

const Common = {
  type: v.picklist(["regex", "tool_used", "tool_order", "file_exists", "llm", "baseline"]),
  name: Text,
  description: v.optional(v.string()),
  weight: WeightSchema,
  arm: v.optional(v.picklist(["with-only", "both"])),
};

const TargetSchema = v.optional(
  v.union([
    v.picklist(["last_message", "trace", "files", "mock_calls"]),
    exactObject({ source: v.literal("file"), path: Text }),
  ]),
  "last_message",
);

const RegexSchema = exactObject({
  ...Common,
  pattern: Text,
  flags: v.optional(v.string()),
  match: v.optional(
    v.pipe(
      v.string(),
      v.regex(/^(contains|not_contains|count:\s*\d+)$/, "use contains, not_contains or count:N."),
    ),
    "contains",
  ),
  target: TargetSchema,
});
const LlmSchema = exactObject({ ...Common, criteria: Text, focus: TargetSchema });
const FileSchema = exactObject({ ...Common, path: Text, exists: v.optional(v.boolean(), true) });
const ToolSchema = exactObject({ ...sharedKeySchemas(), ...Common });

const FOCUS = {
  answer: "the answer alone, and not the tool calls or files",
  trace: "all that the agent did: its tool calls and its answer",
  files: "the names of the files that the agent made, and not their content",
};

/** Reads one grader. `body` is the text of its Markdown file: the pattern, or the rubric. */
export function readGrader(fields: CaseFields, body = ""): Check {
  const { type, name, weight, arm } = validate(v.object(Common), fields);
  const { test, negated } = specOf(type, fields, body);
  const check = checkOf(test, { label: name, weight, negated });
  // A check that the skill is loaded cannot pass without the skill. To score it in such a trial
  // would make the skill look better than it is.
  const needsSkill = arm
    ? arm === "with-only"
    : type === "tool_used" && Boolean(needsOf(check).offer);
  return { ...check, needsSkill };
}

function specOf(
  type: v.InferOutput<typeof Common.type>,
  fields: CaseFields,
  body: string,
): { test: CheckSpec; negated?: boolean } {
  const orBody = (key: string): CaseFields => body ? { [key]: body, ...fields } : fields;
  switch (type) {
    case "regex": {
      const { pattern, flags, match, target } = validate(RegexSchema, orBody("pattern"));
      const count = match.startsWith("count:") ? Number(match.slice("count:".length)) : undefined;
      const search = regexOf(pattern, flags);
      return {
        test: { kind: "match", source: sourceOf(target), search, count },
        negated: match === "not_contains",
      };
    }
    case "llm": {
      const { criteria, focus } = validate(LlmSchema, orBody("criteria"));
      const source = sourceOf(focus);
      const file = typeof source === "string" ? undefined : source.path;
      const subject = typeof source === "string" ? FOCUS[source] : `the file ${file} alone`;
      const rubric = criteria.trim().replace(/^(?=.)/gm, "    ");
      const text = `Judge ${subject}. Score 1 if it passes this rubric, and 0 if not:\n${rubric}`;
      return { test: { ...prose(text), ...file && { file } } };
    }
    case "file_exists": {
      const { path, exists } = validate(FileSchema, fields);
      return {
        test: { kind: "file", paths: [workspacePath(path)], entry: "new" },
        negated: !exists,
      };
    }
    case "tool_used":
    case "tool_order": {
      const { name: _, ...options } = validate(ToolSchema, fields);
      refuseStrayKeys(options);
      return { test: parseCheck(options) };
    }
    case "baseline":
      throw unsupported('a "baseline" grader');
  }
}

function sourceOf(target: v.InferOutput<typeof TargetSchema>): MatchSource {
  if (target === "mock_calls") throw unsupported('MCP mocks ("mock_calls")');
  if (typeof target === "string") return target === "last_message" ? "answer" : target;
  const path = workspacePath(target.path);
  if (path === "") throw new InputError('"path" names no file. Change it.');
  return { path };
}

/** The error for a feature that Claude's own runner has and skilltrack does not. */
export function unsupported(what: string): InputError {
  return new InputError(
    `skilltrack does not support ${what}, and so cannot judge this case as it is meant. ` +
      "Remove that, or move the case out of the suite.",
  );
}
