import * as v from "valibot";
import { type Check, type Source, type Test, testsLoading } from "../../evals/task.ts";
import { InputError } from "../../support/errors.ts";
import { exactObject, Text, validate } from "../../support/validate.ts";
import { checkOf, regexOf, WeightSchema, workspacePath } from "../checks.ts";
import { prose } from "../evalsJson/check.ts";
import { refuseStrayKeys, ToolFieldsSchema, toolTest } from "../toolChecks.ts";
import { type Fields, unsupported } from "./files.ts";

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
const ToolSchema = exactObject({ ...ToolFieldsSchema.entries, ...Common });

const FOCUS = {
  answer: "the answer alone, and not the tool calls or files",
  trace: "all that the agent did: its tool calls and its answer",
  files: "the names of the files that the agent made, and not their content",
};

/** Reads one grader. `body` is the text of its Markdown file: the pattern, or the rubric. */
export function readGrader(fields: Fields, body = ""): Check {
  const { type, name, weight, arm } = validate(v.object(Common), fields);
  const { test, negated } = testOf(type, fields, body);
  // Without the skill these cannot pass, which would flatter it in a comparison.
  const needsSkill = arm ? arm === "with-only" : test.kind === "tool" && testsLoading(test);
  return { ...checkOf(test, { label: name, weight, negated }), needsSkill };
}

function testOf(
  type: v.InferOutput<typeof Common.type>,
  fields: Fields,
  body: string,
): { test: Test; negated?: boolean } {
  const orBody = (key: string): Fields => body ? { [key]: body, ...fields } : fields;
  switch (type) {
    case "regex": {
      const { pattern, flags, match, target } = validate(RegexSchema, orBody("pattern"));
      const count = match.startsWith("count:") ? Number(match.slice("count:".length)) : undefined;
      const { regex } = regexOf(pattern, flags);
      return {
        test: { kind: "match", source: sourceOf(target), regex: regex!, count },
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
      refuseStrayKeys(type, options);
      return { test: toolTest(type, options) };
    }
    case "baseline":
      throw unsupported('a "baseline" grader');
  }
}

function sourceOf(target: v.InferOutput<typeof TargetSchema>): Source {
  if (target === "mock_calls") throw unsupported('MCP mocks ("mock_calls")');
  if (typeof target === "string") return target === "last_message" ? "answer" : target;
  const path = workspacePath(target.path);
  if (path === "") throw new InputError('"path" names no file. Change it.');
  return { path };
}
