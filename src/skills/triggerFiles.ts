import { parse } from "@std/jsonc";
import { encodingOf } from "../support/files.ts";
import { basename } from "../support/paths.ts";
import type { TreeFile } from "../support/tree.ts";
import { isObject } from "../support/values.ts";

/** The names that a trigger file is looked for under, the usual one first. */
export const TRIGGER_FILES = [
  "trigger-evals.json",
  "trigger-eval.json",
  "trigger-queries.json",
  "trigger-cases.json",
  "eval_queries.json",
  "eval_set.json",
];

/** The keys of the form that has a list of queries for each outcome. */
export const QUERY_LISTS = ["should_trigger", "should_not_trigger"] as const;

/** The keys that a list of `{query, should_trigger}` may be under, if it is not bare. */
export const ENTRY_LISTS = ["evals", "cases", "queries"];

/** A case with one of these tests more than whether the skill loads. */
const TESTS_MORE =
  /^(expect|assert|ground_truth|must|forbidden|required_|should_(?!trigger$)|files$|input_file|follow_ups$)/;

export const hasTriggerName = (path: string): boolean => TRIGGER_FILES.includes(basename(path));

/** Whether a JSON document says only which queries should load a skill. */
export function holdsTriggers(json: unknown): boolean {
  if (isObject(json) && "tasks" in json) return false;
  const entries = (isObject(json) ? ENTRY_LISTS.flatMap((key) => json[key] ?? []) : [json].flat())
    .filter(isObject);
  if (entries.length === 0) {
    return isObject(json) && QUERY_LISTS.some((key) => Array.isArray(json[key]));
  }
  return entries.some((entry) => "should_trigger" in entry) &&
    entries.every((entry) =>
      "query" in entry && !("prompt" in entry) ||
      !Object.keys(entry).some((key) => TESTS_MORE.test(key))
    );
}

/**
 * Whether a file holds a trigger suite's answers, which no agent may see. Under
 * another name among a skill's resources, such a file is a sample that the skill needs.
 */
export function isTriggerFile({ path, bytes }: TreeFile): boolean {
  const isNamed = hasTriggerName(path);
  if (!isNamed && (!/\.jsonc?$/i.test(path) || /(^|\/)(references|scripts|assets)\//.test(path))) {
    return false;
  }
  const text = new TextDecoder(encodingOf(bytes)).decode(bytes);
  if (!QUERY_LISTS.some((key) => text.includes(`"${key}"`))) return false;
  try {
    // One with a slip in it still gives the answers away.
    return isNamed || holdsTriggers(parse(text));
  } catch {
    return false;
  }
}
