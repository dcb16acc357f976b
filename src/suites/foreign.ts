import { parse } from "@std/yaml/parse";
import { InputError } from "../support/errors.ts";
import { readText } from "../support/files.ts";
import { readJson } from "../support/json.ts";
import { LIMITS } from "../support/limits.ts";
import { displayPath } from "../support/paths.ts";
import { isObject } from "../support/values.ts";

/** Reads a suite's JSON. Another tool's suite is refused by name. */
export function readSuiteJson(path: string): unknown {
  let json: unknown;
  try {
    json = readJson(path);
  } catch (error) {
    if (!(error instanceof InputError && /\.ya?ml$/i.test(path))) throw error;
    refuseForeign(path, tryYaml(readText(path, LIMITS.suiteBytes)));
    throw new InputError(
      `${displayPath(path)} is YAML, and a suite is JSON. Write its cases as an evals.json.`,
    );
  }
  refuseForeign(path, json);
  return json;
}

function refuseForeign(path: string, suite: unknown): void {
  const format = isObject(suite) && formatOf(suite);
  if (!format) return;
  throw new InputError(
    `${displayPath(path)} is ${format}, which skilltrack does not run. Run it with its own ` +
      'tool, and give the JUnit or JSON results to "skilltrack record".',
  );
}

function formatOf(suite: Record<string, unknown>): string | undefined {
  if ("evals" in suite || "cases" in suite) return undefined;
  if ("stimuli" in suite) return "a Vally suite";
  if ("scenarios" in suite) return "a suite in dotnet's older format (scenarios)";
  if ("prompts" in suite && ("providers" in suite || "tests" in suite)) return "a promptfoo config";
  const hasGlobs = Array.isArray(suite.tasks) && typeof suite.tasks[0] === "string";
  return hasGlobs && ("config" in suite || "metrics" in suite) ? "a waza suite" : undefined;
}

function tryYaml(text: string): unknown {
  try {
    return parse(text);
  } catch {
    return undefined;
  }
}
