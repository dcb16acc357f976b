import * as v from "valibot";
import type { Trial } from "../evals/trial.ts";
import { IdSchema } from "../suites/checks.ts";
import { resolve } from "../support/paths.ts";
import { Numeral, validate } from "../support/validate.ts";
import { placeOf } from "./gradingPath.ts";
import { errored, type Imported, judged } from "./imported.ts";

const CONTROLS = /(^|\/)((without|no|old)[_ -]skill([_-][^/]+)?|baseline)($|\/)/i;

const Expectations = v.array(
  v.object({ text: v.string(), passed: v.nullable(v.boolean()), evidence: v.nullish(v.string()) }),
);
/** The second is the name in the Agent Skills guide. */
const Graded = {
  expectations: v.nullish(Expectations),
  assertion_results: v.nullish(Expectations),
};
/** A model writes these files, and may quote a number. */
const Amount = v.nullish(v.pipe(v.union([v.number(), Numeral]), v.minValue(0)), 0);

const BenchmarkSchema = v.object({
  metadata: v.nullish(
    v.object({ skill_name: v.nullish(v.string()), executor_model: v.nullish(v.string()) }),
    {},
  ),
  runs: v.array(v.object({
    eval_id: IdSchema,
    configuration: v.string(),
    result: v.nullish(
      v.object({ passed: Amount, total: Amount, time_seconds: Amount, tokens: Amount }),
      {},
    ),
    ...Graded,
  })),
});

const GradingSchema = v.object({
  eval_id: v.nullish(IdSchema),
  config: v.nullish(v.string()),
  configuration: v.nullish(v.string()),
  ...Graded,
  timing: v.nullish(v.object({ total_duration_seconds: Amount }), {}),
});

type Expectation = v.InferOutput<typeof Expectations>[number];

function expectationsIn(
  graded: Partial<Record<keyof typeof Graded, Expectation[] | null>>,
): Expectation[] {
  return (graded.expectations?.length ? graded.expectations : graded.assertion_results) ?? [];
}

function trialOf(
  expectations: Expectation[],
  spent: { durationMs: number; tokens?: number },
): Trial {
  if (expectations.length === 0) return errored("no expectation was graded", spent);
  if (expectations.some(({ passed }) => passed === null)) {
    return errored("an expectation was not graded", spent);
  }
  const checks = expectations.map(({ text, passed, evidence }) => ({
    label: text,
    passed: passed === true,
    reason: evidence ?? undefined,
  }));
  return judged(checks.every(({ passed }) => passed), { checks, ...spent });
}

/** skill-creator's benchmark.json. Its runs are counted, since its own count can be wrong. */
export function readBenchmark(json: unknown): Imported {
  const { metadata, runs } = validate(BenchmarkSchema, json);
  const rows = runs.map(
    ({ eval_id: id, configuration, result, ...graded }) => {
      const expectations = expectationsIn(graded);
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
  const filled = (text?: string | null): string | undefined =>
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
  const { eval_id, config, configuration, timing, ...graded } = validate(GradingSchema, json);
  const expectations = expectationsIn(graded);
  const place = placeOf(path);
  const id = eval_id ?? place.name;
  const formerKey = eval_id ??
    resolve(path).split(/[\\/]/).slice(-4, -1).findLast((name) => name.startsWith("eval-")) ??
    expectations.map(({ text }) => text).join("\n");
  const variant = config ?? configuration ?? place.variant;
  const trial = trialOf(expectations, { durationMs: timing.total_duration_seconds * 1000 });
  return {
    format: "skill-creator",
    isPart: true,
    rows: [{ variant, key: id, formerKey, isGuess: place.isGuess, id, trial }],
    controls: CONTROLS,
  };
}
