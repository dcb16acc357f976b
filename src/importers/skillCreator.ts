import { resolve } from "../support/paths.ts";
import * as v from "valibot";
import type { Trial } from "../evals/trial.ts";
import { IdSchema } from "../suites/format.ts";
import { Numeral, validate } from "../support/validate.ts";
import { errored, type Imported, judged } from "./imported.ts";

const CONTROLS = /(^|\/)((without|no|old)[_ -]skill([_-][^/]+)?|baseline)($|\/)/i;

const Expectations = v.array(
  v.object({ text: v.string(), passed: v.nullable(v.boolean()), evidence: v.nullish(v.string()) }),
);
/**
 * skill-creator writes `expectations`. The Agent Skills guide calls the same list
 * `assertion_results`.
 */
const Graded = {
  expectations: v.nullish(Expectations),
  assertion_results: v.nullish(Expectations),
};
/** A model writes these files, and sometimes writes a number as a string. */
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

/**
 * Reads skill-creator's benchmark.json. The runs are counted here, because the file's count can be
 * wrong.
 */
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

/** The eval and the variant that a grading.json belongs to, as far as its path shows. */
interface Place {
  /** The eval's name. */
  name: string;
  variant: string;
  /** Set if no folder is clearly an eval's, and `name` is just that of the nearest folder. */
  isGuess?: boolean;
}

const WITH_SKILL = "with_skill";
const EVAL = /^eval-(?!(results|workspace|runs|outputs)$)/;
const VARIANT = /^((with|without|no|old)[_-]skill([_-].+)?|new[_-]skill|baseline)$/i;
/** An eval and its variant in one name, as in `eval-1-without_skill`. */
const JOINED = /^(.+)[._-](with(?:out)?[_-]skill|(?:no|old|new)_skill)$/i;
/** Folders such as `run-1` and `outputs`, which name neither an eval nor a variant. */
const REPEAT = /^((run|trial|attempt|repeat)[_-]?\d+|outputs?|)$/i;
const NUMBER = /^\d+$/;
const CONTAINER = /^iteration[_-]?\d+$|(workspace|results|runs|evals)$/i;

/** Reads the eval and the variant from the folders, which people nest in either order. */
function placeOf(path: string): Place {
  const parts = resolve(path).split(/[\\/]/);
  const stem = parts.pop()!.replace(/\.json$/i, "").replace(/[._-]?grading[._-]?/i, "");
  const all = [...parts, NUMBER.test(stem) ? "" : stem].filter((name) => !REPEAT.test(name));
  // Folders above the iteration, or more than three above the file, only say where the project is.
  const top = all.slice(0, -1).findLastIndex((name) => CONTAINER.test(name) && !EVAL.test(name));
  let names = all.slice(top + 1).slice(-3);
  if (!names.some((name) => VARIANT.test(name))) {
    names = names.flatMap((name) => JOINED.exec(name)?.slice(1) ?? name);
  }

  const variantAt = names.findLastIndex((name) => VARIANT.test(name));
  const labelledAt = names.findLastIndex((name) => EVAL.test(name));
  if (variantAt < 0 && labelledAt < 0) {
    return { name: names.at(-1) ?? "grading", variant: WITH_SKILL, isGuess: true };
  }
  const below = names[variantAt + 1];
  const isBelow = below !== undefined && (variantAt === 0 || !NUMBER.test(below));
  const evalAt = labelledAt >= 0 ? labelledAt : variantAt + (isBelow ? 1 : -1);
  const start = Math.min(...[evalAt, variantAt].filter((i) => i >= 0));
  const variant = names.filter((name, i) => i >= start && i !== evalAt && !NUMBER.test(name))
    .join("/").replace(/with-skill/i, WITH_SKILL);
  return { name: names[evalAt] ?? "grading", variant: variant || WITH_SKILL, isGuess: evalAt < 0 };
}
