import * as v from "valibot";
import { at, InputError } from "../support/errors.ts";
import { editsBetween } from "../support/spelling.ts";
import { listed, quoted } from "../support/text.ts";
import { validate } from "../support/validate.ts";
import { isObject } from "../support/values.ts";
import { ALIASES, spelt } from "./aliases.ts";
import { FilesSchema, IdSchema } from "./checks.ts";
import { readCheck } from "./evalsCheck.ts";
import type { Check, Suite, TaskSpec } from "./suite.ts";

const CASE_KEYS: string[] = [
  ...ALIASES.input,
  ...ALIASES.reference,
  ...ALIASES.checks,
  ...ALIASES.files,
];
/** Keys that only describe a case, so that nobody expects them to be judged. */
const LABEL_KEYS = ["id", "name", "description", "tags", "category", "notes"];

const CaseSchema = v.looseObject({
  id: v.nullish(IdSchema),
  tags: v.nullish(v.union([v.array(v.string()), v.string()]), []),
  files: v.nullish(FilesSchema, []),
});

/** Reads a suite in the Agent Skills format, in any of its spellings. */
export function readEvalsJson(json: unknown, name: string): Suite<TaskSpec> {
  const lists = isObject(json) ? spelt(json, "cases") : [["", json] as const];
  if (lists.length === 0 || !lists.every(([, list]) => Array.isArray(list))) {
    throw new InputError(
      'expected a list of cases under "evals", "cases" or "tasks". Add one.',
    );
  }
  const unusedKeys = new Set<string>();
  const tasks: TaskSpec[] = [];
  const refusals: string[] = [];
  for (const [key, list] of lists) {
    (list as unknown[]).forEach((entry, i) => {
      const id = isObject(entry) ? entry.id ?? entry.name : undefined;
      const place = `${key}[${i}]${
        v.is(IdSchema, id) ? ` (case ${quoted(String(id))})` : ""
      }`;
      try {
        tasks.push(
          at(place, () => readCase(entry, `${tasks.length + 1}`, unusedKeys)),
        );
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
        refusals.push(refusals.length === 0 ? error.message : place);
      }
    });
  }
  const [first, ...others] = refusals;
  if (first) {
    throw new InputError(
      first + (others.length > 0 ? ` Also refused: ${listed(others)}.` : ""),
    );
  }
  if (tasks.length === 0) {
    throw new InputError("the suite has no cases. Add one.");
  }
  return { name, tasks, unusedKeys: [...unusedKeys] };
}

function readCase(
  entry: unknown,
  position: string,
  unusedKeys: Set<string>,
): TaskSpec {
  const fields = validate(CaseSchema, entry);
  for (const key of Object.keys(fields)) {
    if (CASE_KEYS.includes(key) || LABEL_KEYS.includes(key)) continue;
    const meant = CASE_KEYS.find((known) => isNearMiss(key, known));
    if (meant) {
      throw new InputError(
        `unknown key ${quoted(key)}. Did you mean "${meant}"?`,
      );
    }
    unusedKeys.add(key);
  }

  // A case with a `task` and an `input` means both, not whichever comes first.
  const input = joined(spelt(fields, "input"));
  if (input === undefined) {
    throw new InputError('the case has no input. Add a "prompt".');
  }
  const reference = joined(spelt(fields, "reference"));
  const checks = readChecks(fields);
  if (checks.length === 0 && reference === undefined) {
    throw new InputError(
      'there is nothing to judge. Add "expected_output" or "assertions".',
    );
  }
  return {
    id: fields.id || (typeof fields.name === "string" && fields.name) ||
      position,
    input,
    reference,
    tags: [fields.tags].flat(),
    files: fields.files,
    checks,
    metrics: checks.length === 0 ? ["answer_correctness"] : [],
  };
}

/** The distinct texts among a part's values; structured ones are given as JSON. */
function joined(values: [string, unknown][]): string | undefined {
  const texts = values.map(([, value]) =>
    typeof value === "string" ? value : JSON.stringify(value, null, 2)
  );
  return [...new Set(texts)].filter((text) =>
    !["", "[]", "{}"].includes(text.trim())
  ).join("\n\n") || undefined;
}

/** Some files repeat one list under two keys; each check counts once. */
function readChecks(fields: Record<string, unknown>): Check[] {
  const checks = spelt(fields, "checks").flatMap(([key, list]) =>
    [list].flat().map((entry, i) => at(`${key}[${i}]`, () => readCheck(entry)))
  );
  return [
    ...new Map(
      checks.map((
        check,
      ) => [JSON.stringify([check.test, check.negated]), check]),
    ).values(),
  ];
}

/** Authors add keys of their own, so only a likely slip of the pen is refused. */
function isNearMiss(key: string, known: string): boolean {
  if (known === "assertions" && /^asserts?$/i.test(key)) return true;
  const slips = known.length >= 10 ? 2 : known.length >= 5 ? 1 : 0;
  const isSwap = key.length === known.length &&
    [...key].sort().join() === [...known].sort().join();
  return editsBetween(key, known) <= (isSwap ? 2 : slips);
}
