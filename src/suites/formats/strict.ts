// The strict format: agenthood's own, in which an unknown key is an error.

import { join } from "../../support/paths.ts";
import * as v from "valibot";
import {
  type Check,
  CHECK_SYNTAXES,
  checkOf,
  parseCheck,
  refuseStrayKeys,
  sharedKeySchemas,
} from "../../checks/registry.ts";
import { at, InputError } from "../../support/errors.ts";
import { exactObject, Share, Text, validate } from "../../support/validate.ts";
import { isObject } from "../../support/values.ts";
import { attachmentPaths } from "../attachments.ts";
import {
  ConvergenceSchema,
  FilesSchema,
  FollowUpsSchema,
  IdSchema,
  type SuiteFormat,
  WeightSchema,
} from "../format.ts";
import { type Metric, METRICS, type Suite, type TaskSpec } from "../task.ts";

export const strictFormat: SuiteFormat = {
  locations: ({ root, name }) => ({ usual: [join(root, "evals", "benchmarks", `${name}.json`)] }),
  detect(source) {
    const json = source.json();
    return isObject(json) && !("evals" in json || "cases" in json) &&
      ("tasks" in json || "name" in json);
  },
  read: (source) => readAgenthoodSuite(source.json()),
  inputs: attachmentPaths,
};

const ALL_METRICS = Object.keys(METRICS) as Metric[];
const NEED_REFERENCE: Metric[] = ["context_recall", "answer_correctness"];

const AssertionSchema = exactObject({
  type: v.picklist([...CHECK_SYNTAXES.keys()]),
  target: v.optional(v.string()),
  path: v.optional(Text),
  weight: WeightSchema,
  flags: v.optional(v.string()),
  threshold: v.optional(Share),
  ...sharedKeySchemas(),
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
  // A task with no expected output gets only the metrics that the suite lists, since each needs the
  // judge.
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
  refuseStrayKeys(assertion);
  const syntax = CHECK_SYNTAXES.get(assertion.type)!;
  const negated = "negated" in syntax && syntax.negated;
  return checkOf(parseCheck(assertion), { weight: assertion.weight, negated });
}
