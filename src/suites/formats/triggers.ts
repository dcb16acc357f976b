// Trigger files: queries, each of which should make the agent load the skill, or should not.

import * as v from "valibot";
import { checkOf } from "../../checks/registry.ts";
import { ENTRY_LISTS, holdsTriggers, QUERY_LISTS, TRIGGER_FILES } from "../../skills/withheld.ts";
import { at, InputError } from "../../support/errors.ts";
import { join } from "../../support/paths.ts";
import { quoted } from "../../support/text.ts";
import { Text, validate } from "../../support/validate.ts";
import { isObject } from "../../support/values.ts";
import {
  convergenceIn,
  IdSchema,
  isOnlySkill,
  type SkillPlace,
  type SuiteFormat,
  TagsSchema,
  TEST_FOLDERS,
  testFoldersOutside,
} from "../format.ts";
import type { Suite, SuiteWarnings, TaskSpec } from "../task.ts";
import { ALIASES, unknownKeys } from "./evalsJsonKeys.ts";

export const triggersFormat: SuiteFormat = {
  locations: (place) => ({ triggers: () => triggerPaths(place) }),
  detect: (source) => holdsTriggers(source.json()),
  read: (source) => readTriggers(source.json(), source.name),
  inputs: () => [],
};

function triggerPaths(place: SkillPlace): string[] {
  const { dir, plugin } = place;
  const homes = [
    dir,
    ...TEST_FOLDERS.map((folder) => join(dir, folder)),
    ...testFoldersOutside(place),
    ...plugin && isOnlySkill(place, plugin) ? [plugin] : [],
  ];
  const folders = homes.flatMap((home) => [join(home, "evals"), home]);
  return folders.flatMap((folder) => TRIGGER_FILES.map((name) => join(folder, name)));
}

const QUERY_KEYS = ["query", ...ALIASES.input];

const EntrySchema = v.looseObject({
  id: v.nullish(IdSchema),
  name: v.nullish(IdSchema),
  tags: TagsSchema,
  should_trigger: v.boolean(),
});

export function readTriggers(json: unknown, name: string): Suite<TaskSpec> {
  const warnings: SuiteWarnings = { keys: new Set(), types: new Map() };
  const tasks = entriesIn(json).map(([place, entry], i) =>
    at(place, () => readEntry(entry, `${i + 1}`, warnings))
  );
  if (tasks.length === 0) throw new InputError("the suite has no queries. Add one.");
  for (const [query, twins] of Map.groupBy(tasks, ({ input }) => input)) {
    if (new Set(twins.map(({ checks }) => checks[0].negated)).size === 1) continue;
    throw new InputError(
      `the query ${quoted(query)} both should and should not trigger. Remove one of the two.`,
    );
  }
  return { name, tasks, convergence: convergenceIn(json), warnings, isTriggers: true };
}

/**
 * Lists the entries of any shape of trigger file in one shape, each with its place for error
 * messages.
 */
function entriesIn(json: unknown): [place: string, entry: unknown][] {
  const lists = isObject(json) ? json : { "": json };
  return ["", ...ENTRY_LISTS, ...QUERY_LISTS].flatMap((key) =>
    at(key, () => validate(v.array(v.unknown()), lists[key] ?? [])).map(
      (entry, i): [string, unknown] => [
        `${key}[${i}]`,
        QUERY_LISTS.some((list) => list === key)
          ? {
            should_trigger: key === "should_trigger",
            ...isObject(entry) ? entry : { query: entry },
          }
          : entry,
      ],
    )
  );
}

function readEntry(entry: unknown, position: string, warnings: SuiteWarnings): TaskSpec {
  const fields = validate(EntrySchema, entry);
  const key = QUERY_KEYS.find((key) => key in fields);
  if (!key) throw new InputError('the entry has no query. Add a "query".');
  for (const own of unknownKeys(fields, [key, "should_trigger"])) warnings.keys.add(own);
  return {
    id: fields.id || fields.name || position,
    input: at(key, () => validate(Text, fields[key])),
    tags: [fields.tags].flat(),
    files: [],
    checks: [checkOf({ kind: "skill" }, { negated: !fields.should_trigger })],
    metrics: [],
    offered: "until-loaded",
  };
}
