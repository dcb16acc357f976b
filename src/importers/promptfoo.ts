import * as v from "valibot";
import { excerpt } from "../support/text.ts";
import { validate } from "../support/validate.ts";
import { asText, isObject } from "../support/values.ts";
import { errored, type Imported, judged, type Row } from "./imported.ts";

const FAILED_ASSERTION = 1;
const ERROR = 2;

const Vars = v.nullish(v.record(v.string(), v.unknown()));
const Metadata = v.nullish(v.object({ graderError: v.optional(v.unknown()) }));
const Graded = {
  pass: v.boolean(),
  reason: v.nullish(v.string()),
  metadata: Metadata,
  assertion: v.nullish(
    v.object({ type: v.optional(v.string(), "assertion"), value: v.optional(v.unknown()) }),
  ),
};

/** The result of one assertion. An `assert-set` also holds the results of the assertions in it. */
const Component = v.object({ ...Graded, componentResults: v.nullish(v.array(v.object(Graded))) });

const RowSchema = v.object({
  success: v.boolean(),
  error: v.nullish(v.string()),
  failureReason: v.nullish(v.number()),
  latencyMs: v.nullish(v.number(), 0),
  promptIdx: v.nullish(v.number()),
  provider: v.nullish(
    v.object({ id: v.nullish(v.string(), ""), label: v.nullish(v.string()) }),
    {},
  ),
  prompt: v.nullish(v.object({ raw: v.nullish(v.string()), label: v.nullish(v.string(), "") }), {}),
  vars: Vars,
  metadata: Metadata,
  testCase: v.nullish(
    v.object({ description: v.nullish(v.string()), vars: Vars, assert: v.optional(v.unknown()) }),
    {},
  ),
  response: v.nullish(
    v.object({
      output: v.optional(v.unknown()),
      tokenUsage: v.nullish(v.object({ total: v.nullish(v.number(), 0) }), {}),
    }),
    {},
  ),
  gradingResult: v.nullish(
    v.object({ ...Graded, componentResults: v.nullish(v.array(Component)) }),
  ),
});

const OutputSchema = v.object({
  config: v.nullish(v.object({ description: v.nullish(v.string()) }), {}),
  results: v.object({ results: v.array(RowSchema) }),
});

/** The file that `promptfoo eval -o results.json` writes. */
export function readPromptfoo(json: unknown): Imported {
  const { config, results } = validate(OutputSchema, json);
  const providers = new Set(results.results.map(({ provider }) => provider.id));
  return {
    format: "promptfoo",
    suiteName: config.description || undefined,
    agent: providers.size === 1 ? excerpt([...providers][0], 100) || undefined : undefined,
    rows: results.results.map(rowOf),
  };
}

/**
 * Sorts keys for `JSON.stringify`, so that reordering a test's fields does not make it a new task.
 */
function withSortedKeys(_key: string, value: unknown): unknown {
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => a < b ? -1 : 1));
}

function rowOf(row: v.InferOutput<typeof RowSchema>): Row {
  const {
    success,
    error,
    failureReason,
    provider,
    prompt,
    testCase,
    response,
    gradingResult,
  } = row;
  const vars = testCase.vars ?? row.vars ?? {};
  const spent = { durationMs: row.latencyMs, tokens: response.tokenUsage.total };
  // promptfoo also sets `error` when an assertion fails, and its older files have no
  // `failureReason`.
  const isError = !success &&
    (failureReason === ERROR || (failureReason !== FAILED_ASSERTION && !gradingResult));
  const graded = gradingResult?.componentResults ??
    (gradingResult && !gradingResult.pass ? [gradingResult] : []);
  // promptfoo reports a grader that it could not reach as a failed assertion. Here it is an error.
  const parts = gradingResult?.componentResults ?? [];
  const outage = [...parts.flatMap((part) => part.componentResults ?? []), ...parts, gradingResult]
    .find((part) => part?.metadata?.graderError);
  const checks = graded.map(({ pass, reason, assertion }) => ({
    label: `${assertion?.type ?? "assertion"} ${asText(assertion?.value)}`
      .trim(),
    passed: pass,
    reason: reason ?? undefined,
  }));
  const test = [testCase.description, vars, testCase.assert];
  const column = typeof row.promptIdx === "number" ? ` prompt ${row.promptIdx + 1}` : "";
  return {
    variant: `${provider.label || provider.id}${column}: ${excerpt(prompt.label, 200)}`,
    key: JSON.stringify(test, withSortedKeys),
    formerKey: JSON.stringify(test),
    // The id does not use the variables, because they are prompt text, which a history must not
    // hold.
    id: testCase.description ?? "",
    input: prompt.raw ?? asText(vars),
    trial: outage || row.metadata?.graderError
      ? errored(`promptfoo's grader failed: ${outage?.reason ?? error ?? "no reason given"}`, spent)
      : isError
      ? errored(error ?? "promptfoo gave no result", spent)
      : judged(success, { checks, answer: asText(response.output), ...spent }),
  };
}
