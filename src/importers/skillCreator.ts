import * as v from "valibot";
import type { Trial } from "../evals/trial.ts";
import { IdSchema } from "../suites/checks.ts";
import { resolve } from "../support/paths.ts";
import { validate } from "../support/validate.ts";
import { errored, type Imported, judged } from "./imported.ts";

const CONTROLS = /^(without[_-]skill|no[_-]skill|old[_-]skill|baseline)$/;

const Expectations = v.array(
  v.object({ text: v.string(), passed: v.boolean(), evidence: v.nullish(v.string()) }),
);
const Amount = v.nullish(v.pipe(v.number(), v.minValue(0)), 0);

const BenchmarkSchema = v.object({
  metadata: v.optional(
    v.object({ skill_name: v.optional(v.string()), executor_model: v.optional(v.string()) }),
    {},
  ),
  runs: v.array(v.object({
    eval_id: IdSchema,
    configuration: v.string(),
    result: v.optional(
      v.object({ passed: Amount, total: Amount, time_seconds: Amount, tokens: Amount }),
      {},
    ),
    expectations: v.nullish(Expectations, []),
  })),
});

const GradingSchema = v.object({
  eval_id: v.optional(IdSchema),
  config: v.optional(v.string()),
  configuration: v.optional(v.string()),
  expectations: Expectations,
  timing: v.optional(v.object({ total_duration_seconds: Amount }), {}),
});

function trialOf(
  expectations: v.InferOutput<typeof Expectations>,
  spent: { durationMs: number; tokens?: number },
): Trial {
  if (expectations.length === 0) return errored("no expectation was graded", spent);
  const checks = expectations.map(({ text, passed, evidence }) => ({
    label: text,
    passed,
    reason: evidence ?? undefined,
  }));
  return judged(checks.every(({ passed }) => passed), { checks, ...spent });
}

/** skill-creator's benchmark.json. Its runs are counted, since its own count can be wrong. */
export function readBenchmark(json: unknown): Imported {
  const { metadata, runs } = validate(BenchmarkSchema, json);
  const rows = runs.map(
    ({ eval_id: id, configuration, result, expectations }) => {
      const spent = { durationMs: result.time_seconds * 1000, tokens: result.tokens };
      const trial = expectations.length === 0 && result.total > 0
        ? judged(result.passed === result.total, {
          ...spent,
          scores: { assertions: result.passed / result.total },
        })
        : trialOf(expectations, spent);
      return { variant: configuration, key: id, id, trial };
    },
  );
  // The template's `<model-name>` is often left in.
  const filled = (text?: string): string | undefined =>
    text?.startsWith("<") ? undefined : text || undefined;
  return {
    format: "skill-creator",
    suiteName: filled(metadata.skill_name),
    agent: filled(metadata.executor_model),
    rows,
    controls: CONTROLS,
  };
}

/** skill-creator's grading.json: one run of one case, often named only by its folders. */
export function readGrading(json: unknown, path: string): Imported {
  const { eval_id, config, configuration, expectations, timing } = validate(GradingSchema, json);
  const folders = resolve(path).split(/[\\/]/).slice(-4, -1);
  const id = eval_id ?? folders.findLast((name) => /^eval-/.test(name));
  const key = id ?? expectations.map(({ text }) => text).join("\n");
  const variant = config ?? configuration ??
    folders.findLast((name) => CONTROLS.test(name)) ?? "with_skill";
  const trial = trialOf(expectations, { durationMs: timing.total_duration_seconds * 1000 });
  return {
    format: "skill-creator",
    rows: [{ variant, key, id: id ?? "grading", trial }],
    controls: CONTROLS,
  };
}
