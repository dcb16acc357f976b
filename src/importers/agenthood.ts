import * as v from "valibot";
import { InputError } from "../support/errors.ts";
import { mean } from "../support/numbers.ts";
import { Share, validate } from "../support/validate.ts";
import { uniqueNames } from "../support/values.ts";
import { errored, type Imported, judged } from "./imported.ts";

const BenchmarkSchema = v.object({
  suite: v.string(),
  provider: v.nullish(v.string()),
  model: v.nullish(v.string()),
  passRate: v.nullish(v.number()),
  tasks: v.array(v.object({
    input: v.string(),
    status: v.picklist(["completed", "error", "unevaluated"]),
    passed: v.nullish(v.boolean()),
    durationMs: v.nullish(v.number(), 0),
    tokens: v.nullish(v.number(), 0),
    scores: v.nullish(v.record(v.string(), Share), {}),
  })),
});

/** agenthood's benchmark.json, which `--benchmark` writes too. */
export function readAgenthoodBenchmark(json: unknown): Imported {
  const { suite, provider, model, passRate, tasks } = validate(BenchmarkSchema, json);
  const unique = uniqueNames();
  const rows = tasks.map(({ input, status, passed, ...measured }) => ({
    key: unique(input),
    id: "",
    input,
    trial: status === "completed" && typeof passed === "boolean"
      ? judged(passed, measured)
      : errored(
        status === "error" ? "the task ended in an error" : "the task was not evaluated",
        measured,
      ),
  }));
  const outcomes = rows.flatMap(({ trial }) =>
    trial.status === "judged" ? [Number(trial.passed)] : []
  );
  if (
    outcomes.length === rows.length &&
    Math.abs((passRate ?? mean(outcomes)) - mean(outcomes)) > 0.005
  ) {
    throw new InputError(
      "its passRate is not what its tasks add up to, as after --repeat. Record a run of single trials.",
    );
  }
  return {
    format: "agenthood",
    suiteName: suite,
    agent: [provider, model].filter(Boolean).join("/") || undefined,
    rows,
  };
}
