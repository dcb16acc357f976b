import type { Check, SuiteWarnings } from "../../evals/task.ts";
import { at } from "../../support/errors.ts";
import { isObject } from "../../support/values.ts";
import { checkOf } from "../checks.ts";
import { prose, readCheck } from "./check.ts";

// Beside its list of checks, a case may state rules under keys that say what they are:
// `must_not`, `forbidden_behaviors`, `must_mention`, `required_sections`.

/** Not every `required_` key: `required_tools` and its like are what the case needs to run. */
const RULE_KEY =
  /^(must|should|forbidden)(_|$)|^required_\w*(sections|behaviou?rs|elements|phrases|terms|keywords)$/;
const BAN_KEY = /^((must|should)_(not|never|avoid)|forbidden)(_|$)/;

/** The keys of a case that hold rules. Whether a skill triggers is not in its answer. */
export function ruleKeys(fields: Record<string, unknown>): string[] {
  return Object.keys(fields).filter((key) => {
    const value = fields[key];
    const isList = Array.isArray(value) &&
      value.every((entry) => typeof entry === "string" || key === "must_not" && isObject(entry));
    return RULE_KEY.test(key) && !/trigger|activate/.test(key) &&
      (isList || typeof value === "string" && BAN_KEY.test(key));
  });
}

/** One check for each rule of a case. */
export function readRules(fields: Record<string, unknown>, warnings: SuiteWarnings): Check[] {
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
