import * as v from "valibot";
import {
  type Check,
  type FileSpec,
  METRICS,
  PASS_MARK,
  type Suite,
  type SuiteWarnings,
  type TaskSpec,
} from "../../evals/task.ts";
import { at, InputError } from "../../support/errors.ts";
import { listed, quoted } from "../../support/text.ts";
import { validate } from "../../support/validate.ts";
import { isObject } from "../../support/values.ts";
import {
  checkOf,
  convergenceIn,
  FilesSchema,
  FollowUpsSchema,
  IdSchema,
  TagsSchema,
} from "../checks.ts";
import { readEach } from "../readEach.ts";
import { ALIASES, noteOwnKeys, unknownKeys, valuesOf } from "./aliases.ts";
import { prose, readCheck } from "./check.ts";
import { expectationsIn, expectsChoice } from "./expectations.ts";
import { readRules, ruleKeys } from "./rules.ts";

const CASE_KEYS: string[] = [
  ...ALIASES.input,
  ...ALIASES.reference,
  ...ALIASES.checks,
  ...ALIASES.outcomes,
  ...ALIASES.files,
  "must_not",
];

const CaseSchema = v.looseObject({
  id: v.nullish(IdSchema),
  follow_ups: v.nullish(FollowUpsSchema),
  tags: TagsSchema,
});

/** Reads a suite in the Agent Skills format, in any of its spellings. */
export function readEvalsJson(json: unknown, name: string): Suite<TaskSpec> {
  const lists = isObject(json) ? valuesOf(json, "cases") : [["", json] as const];
  if (lists.length === 0 || !lists.every(([, list]) => Array.isArray(list))) {
    throw new InputError('expected a list of cases under "evals". Add one.');
  }
  const warnings: SuiteWarnings = { keys: new Set(), types: new Map() };
  const entries = lists.flatMap(([key, list]) =>
    (list as unknown[]).map((entry, i) => ({ entry, path: `${key}[${i}]` }))
  );
  const tasks = readEach(entries.map(({ entry, path }, i) => {
    const id = isObject(entry) ? entry.id ?? entry.name : undefined;
    const place = v.is(IdSchema, id) ? `${path} (case ${quoted(String(id))})` : path;
    return [place, () => readCase(entry, `${i + 1}`, warnings)];
  }));
  if (tasks.length === 0) throw new InputError("the suite has no cases. Add one.");
  return { name, tasks, convergence: convergenceIn(json), warnings };
}

function readCase(entry: unknown, position: string, warnings: SuiteWarnings): TaskSpec {
  const fields = validate(CaseSchema, entry);
  const rules = ruleKeys(fields);
  const expects = expectationsIn(fields);
  const others = Object.entries(fields).filter(([key]) =>
    ![...rules, ...Object.keys(expects), "follow_ups"].includes(key)
  );
  noteOwnKeys(Object.fromEntries(others), CASE_KEYS, warnings.keys);

  // A case with a `task` and an `input` means both, not whichever comes first.
  const input = joined(valuesOf(fields, "input"));
  if (input === undefined) throw new InputError('the case has no input. Add a "prompt".');
  const reference = joined(valuesOf(fields, "reference"));
  const checks = readChecks(fields, reference, warnings);
  if (checks.length === 0 && reference === undefined && !expectsChoice(expects)) {
    const own = listed(unknownKeys(fields, CASE_KEYS));
    throw new InputError(
      `there is nothing to judge${own && ` (no meaning is known for ${own})`}. ` +
        'Add "expected_output" or "assertions".',
    );
  }
  return {
    id: fields.id || (typeof fields.name === "string" && fields.name) || position,
    input,
    ...fields.follow_ups?.length && { followUps: fields.follow_ups },
    reference,
    tags: [fields.tags].flat(),
    files: readFiles(fields),
    checks,
    ...Object.keys(expects).length > 0 && { expects },
    metrics: checks.length === 0 && reference !== undefined ? ["answer_correctness"] : [],
  };
}

/** The distinct texts among a part's values; structured ones are given as JSON. */
function joined(values: [string, unknown][]): string | undefined {
  const texts = values.map(([, value]) =>
    typeof value === "string" ? value : JSON.stringify(value, null, 2)
  );
  return [...new Set(texts)].filter((text) => !["", "[]", "{}"].includes(text.trim())).join(
    "\n\n",
  ) || undefined;
}

/** A file that is listed again under another spelling is attached once. */
function readFiles(fields: Record<string, unknown>): FileSpec[] {
  const files: FileSpec[] = [];
  for (const [key, list] of valuesOf(fields, "files")) {
    const specs = at(key, () => validate(FilesSchema, typeof list === "string" ? [list] : list));
    files.push(...specs.filter((spec) => !files.includes(spec)));
  }
  return files;
}

/** Some files repeat one list under two keys; each check counts once. */
function readChecks(
  fields: Record<string, unknown>,
  reference: string | undefined,
  warnings: SuiteWarnings,
): Check[] {
  const checksOf = (part: "checks" | "outcomes"): Check[] =>
    valuesOf(fields, part).flatMap(([key, list]) =>
      [list].flat().map((entry, i) => at(`${key}[${i}]`, () => readCheck(entry, warnings)))
    );
  const main = checksOf("checks");
  const extra = [...checksOf("outcomes"), ...readRules(fields, warnings)];
  // A list of what to avoid must not replace the expected output, or silence would pass.
  if (main.length === 0 && extra.length > 0 && reference !== undefined) {
    main.push(checkOf(prose(METRICS.answer_correctness, PASS_MARK)));
  }
  const checks = [...main, ...extra];
  return [
    ...new Map(
      checks.map((check) => [JSON.stringify([check.test, check.negated]), check]),
    ).values(),
  ];
}
