import * as v from "valibot";
import { at, InputError } from "../support/errors.ts";
import { exactObject, Share, Text, validate } from "../support/validate.ts";
import {
  checkOf,
  ConvergenceSchema,
  FilesSchema,
  FollowUpsSchema,
  IdSchema,
  regexOf,
  WeightSchema,
  workspacePath,
} from "./checks.ts";
import {
  type Check,
  type Metric,
  METRICS,
  type Search,
  type Suite,
  type TaskSpec,
  type Test,
} from "../evals/task.ts";
import { isToolCheck, refuseStrayKeys, ToolFieldsSchema, toolTest } from "./toolChecks.ts";

const ALL_METRICS = Object.keys(METRICS) as Metric[];
const NEED_REFERENCE: Metric[] = ["context_recall", "answer_correctness"];
const SEMANTIC_THRESHOLD = 0.8;

const AssertionSchema = exactObject({
  type: v.picklist([
    "exact",
    "contains",
    "not_contains",
    "regex",
    "not_regex",
    "semantic",
    "json",
    "file_exists",
    "file_contains",
    "command",
    "tool_used",
    "tool_order",
    "skill_loaded",
  ]),
  target: v.optional(v.string()),
  path: v.optional(Text),
  weight: WeightSchema,
  flags: v.optional(v.string()),
  threshold: v.optional(Share),
  ...ToolFieldsSchema.entries,
});

const TaskSchema = exactObject({
  id: v.optional(IdSchema),
  input: Text,
  follow_ups: FollowUpsSchema,
  expectedOutput: v.optional(v.string()),
  tags: v.optional(v.array(v.string()), []),
  difficulty: v.optional(v.string()),
  files: v.optional(FilesSchema, []),
  assertions: v.optional(v.array(AssertionSchema), []),
});

export const AgenthoodSuiteSchema = exactObject({
  $schema: v.optional(v.string()),
  name: Text,
  description: v.optional(v.string()),
  metrics: v.optional(v.array(v.picklist(ALL_METRICS))),
  baseline: v.optional(Text),
  convergence: ConvergenceSchema,
  tasks: v.pipe(v.array(TaskSchema), v.nonEmpty()),
});

/** Reads a suite in agenthood's format, with skilltrack's additions. */
export function readAgenthoodSuite(json: unknown): Suite<TaskSpec> {
  const { name, baseline, convergence, metrics, tasks } = validate(AgenthoodSuiteSchema, json);
  return {
    name,
    baseline,
    convergence,
    tasks: tasks.map((task, i) => taskOf(task, i, metrics)),
  };
}

function taskOf(task: v.InferOutput<typeof TaskSchema>, index: number, named?: Metric[]): TaskSpec {
  const reference = task.expectedOutput?.trim() ? task.expectedOutput : undefined;
  if (reference === undefined && task.assertions.length === 0) {
    throw new InputError(
      `tasks[${index}]: there is nothing to judge. Add "expectedOutput" or "assertions".`,
    );
  }
  if (named?.length === 0 && task.assertions.length === 0) {
    throw new InputError(
      `tasks[${index}]: there is nothing to judge. Add "assertions", or remove "metrics": [].`,
    );
  }
  // A task with no expected output costs a judge call only if the suite asks.
  const metrics = reference === undefined
    ? (named ?? []).filter((metric) => !NEED_REFERENCE.includes(metric))
    : named ?? ALL_METRICS;
  return {
    id: task.id || `${index + 1}`,
    input: task.input,
    ...task.follow_ups?.length && { followUps: task.follow_ups },
    reference,
    tags: task.tags,
    files: task.files,
    checks: task.assertions.map((assertion, i) =>
      at(`tasks[${index}].assertions[${i}]`, () => assertionOf(assertion))
    ),
    metrics: ALL_METRICS.filter((metric) => metrics.includes(metric)),
  };
}

function assertionOf(assertion: v.InferOutput<typeof AssertionSchema>): Check {
  const { type, weight, flags, threshold = SEMANTIC_THRESHOLD } = assertion;
  const field = (key: "target" | "path"): string => {
    const value = assertion[key];
    // An empty target is found in every answer, so only `exact` can mean it.
    if (value === undefined || (value === "" && type !== "exact")) {
      throw new InputError(`an assertion of type "${type}" needs a "${key}". Add one.`);
    }
    return value;
  };
  if (flags && !type.endsWith("regex")) {
    throw new InputError(`"flags" has no effect on "${type}". Drop it, or use the type "regex".`);
  }
  if (assertion.path && !type.startsWith("file_")) {
    throw new InputError(
      `"path" has no effect on "${type}". Drop it, or use the type "file_contains".`,
    );
  }
  refuseStrayKeys(type, assertion);
  if (isToolCheck(type)) {
    if (assertion.target === undefined) return checkOf(toolTest(type, assertion), { weight });
    throw new InputError(`"target" has no effect on "${type}". Drop it.`);
  }
  const literal = (): Search => ({ patterns: [{ literal: field("target") }] });

  const test = (): Test => {
    switch (type) {
      case "exact":
        return { kind: "exact", text: field("target").trim() };
      case "contains":
      case "not_contains":
        return { kind: "answer", search: literal() };
      case "regex":
      case "not_regex":
        return { kind: "answer", search: { patterns: [regexOf(field("target"), flags)] } };
      case "semantic":
        return {
          kind: "prose",
          text: `The answer conveys this meaning: ${field("target")}`,
          threshold,
        };
      case "json":
        return { kind: "json" };
      case "file_exists":
        return {
          kind: "file",
          paths: [workspacePath(assertion.path ?? assertion.target ?? field("path"))],
          entry: "any",
        };
      case "file_contains":
        return {
          kind: "file",
          paths: [workspacePath(field("path"))],
          entry: "any",
          search: literal(),
        };
      case "command":
        return { kind: "command", command: field("target") };
    }
  };
  return checkOf(test(), { weight, negated: type.startsWith("not_") });
}
