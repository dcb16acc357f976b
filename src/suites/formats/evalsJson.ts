// evals.json: the format of Agent Skills and skill-creator.

import { join } from "../../support/paths.ts";
import * as v from "valibot";
import { prose } from "../../checks/prose.ts";
import { type Check, checkOf } from "../../checks/registry.ts";
import { at, InputError } from "../../support/errors.ts";
import { isFile } from "../../support/files.ts";
import { listed, quoted } from "../../support/text.ts";
import { validate } from "../../support/validate.ts";
import { isObject } from "../../support/values.ts";
import { attachmentPaths } from "../attachments.ts";
import { expectationsIn, expectsChoice } from "../expectations.ts";
import {
  convergenceIn,
  FilesSchema,
  FollowUpsSchema,
  IdSchema,
  isOnlySkill,
  jsonIfValid,
  readEach,
  type SkillPlace,
  type SuiteFormat,
  TagsSchema,
  testFoldersOutside,
} from "../format.ts";
import {
  type FileSpec,
  METRICS,
  PASS_MARK,
  type Suite,
  type SuiteWarnings,
  type TaskSpec,
} from "../task.ts";
import { readCheck } from "./evalsJsonChecks.ts";
import { ALIASES, noteOwnKeys, unknownKeys, valuesOf } from "./evalsJsonKeys.ts";

export const evalsJsonFormat: SuiteFormat = {
  locations(place) {
    const { dir, plugin } = place;
    const [own, beside] = suitesIn(dir);
    const ofPlugin = plugin
      ? suitesIn(plugin).filter((path) => isFile(path) && isForSkill(path, place, plugin))
      : [];
    return {
      usual: [own],
      other: [beside, ...testFoldersOutside(place).flatMap(suitesIn), ...ofPlugin],
    };
  },
  // This format has many shapes, so it takes every file that no other format detects.
  detect: ({ isFolder }) => !isFolder,
  read: (source) => readEvalsJson(source.json(), source.name),
  inputs: attachmentPaths,
};

function suitesIn(dir: string): string[] {
  return [join(dir, "evals", "evals.json"), join(dir, "evals.json")];
}

/** A plugin's suite is for a skill if it names that skill, or if the plugin has no other. */
function isForSkill(suitePath: string, place: SkillPlace, plugin: string): boolean {
  const json = jsonIfValid(suitePath);
  return isObject(json) && json.skill_name === place.name || isOnlySkill(place, plugin);
}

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

  // If a case has both a `task` and an `input`, the agent is sent both.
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
  // If the only checks say what to avoid, an empty answer would pass them all. So the expected
  // output is judged as well.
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

// Beside its list of checks, a case may state rules under keys that say what they are:
// `must_not`, `forbidden_behaviors`, `must_mention`, `required_sections`.

/**
 * Only some `required_` keys are rules. Others, such as `required_tools`, say what a case needs to
 * run.
 */
const RULE_KEY =
  /^(must|should|forbidden)(_|$)|^required_\w*(sections|behaviou?rs|elements|phrases|terms|keywords)$/;
const BAN_KEY = /^((must|should)_(not|never|avoid)|forbidden)(_|$)/;

/**
 * The keys of a case that hold rules. Keys about triggering do not, as the answer cannot show that.
 */
function ruleKeys(fields: Record<string, unknown>): string[] {
  return Object.keys(fields).filter((key) => {
    const value = fields[key];
    const isList = Array.isArray(value) &&
      value.every((entry) => typeof entry === "string" || key === "must_not" && isObject(entry));
    return RULE_KEY.test(key) && !/trigger|activate/.test(key) &&
      (isList || typeof value === "string" && BAN_KEY.test(key));
  });
}

/** One check for each rule of a case. */
function readRules(fields: Record<string, unknown>, warnings: SuiteWarnings): Check[] {
  return ruleKeys(fields).flatMap((key) =>
    [fields[key]].flat().flatMap((entry, i) => {
      if (typeof entry === "string" && entry.trim() === "") return [];
      const check = at(`${key}[${i}]`, () => readCheck(entry, warnings));
      const label = `${key.replaceAll("_", " ")}: ${check.label}`;
      if (check.test.kind !== "prose" || check.negated) {
        return { ...check, label, negated: !check.negated };
      }
      const lead = BAN_KEY.test(key) ? "The agent avoids this" : "The agent meets this requirement";
      const text = `${lead} (${key}): ${check.test.text}`;
      return checkOf(prose(text, check.test.threshold), { label, weight: check.weight });
    })
  );
}
