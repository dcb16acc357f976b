import { parse } from "@std/yaml/parse";
import { at, InputError } from "../support/errors.ts";
import { isFile, readText, statOf } from "../support/files.ts";
import { LIMITS } from "../support/limits.ts";
import { basename, displayPath } from "../support/paths.ts";
import { readJson } from "../support/validate.ts";
import { isObject } from "../support/values.ts";
import type { SuiteHome } from "./attachments.ts";
import type { SuiteFormat, SuiteSource } from "./format.ts";
import { casesFormat } from "./formats/cases.ts";
import { evalsJsonFormat } from "./formats/evalsJson.ts";
import { strictFormat } from "./formats/strict.ts";
import { triggersFormat } from "./formats/triggers.ts";
import type { Suite, TaskSpec } from "./task.ts";

/**
 * Every format of suite. Their locations are tried in this order. If several formats detect the
 * same file, the last of them reads it, so the list goes from general to specific.
 */
export const SUITE_FORMATS: SuiteFormat[] = [
  evalsJsonFormat,
  strictFormat,
  triggersFormat,
  casesFormat,
];

/** Whether there is a suite at a path. Any file counts, so that a broken one gets reported. */
export function isSuite(path: string): boolean {
  if (!statOf(path)?.isDirectory) return isFile(path);
  const source = sourceAt(path);
  return SUITE_FORMATS.some((format) => format.detect(source));
}

/** Reads a suite of any format, without opening its attachments. */
export function readSuite(path: string): Suite<TaskSpec> {
  return readWithFormat(path).suite;
}

/** The paths outside a suite that its tasks may read. */
export function suiteInputs(home: SuiteHome): string[] {
  const { format, suite } = readWithFormat(home.path);
  return format.inputs(suite, home);
}

function readWithFormat(path: string): { format: SuiteFormat; suite: Suite<TaskSpec> } {
  const source = sourceAt(path);
  // Only a folder with no cases is detected by no format. The reader of cases explains that.
  const format = SUITE_FORMATS.findLast((format) => format.detect(source)) ?? casesFormat;
  return { format, suite: at(displayPath(path), () => format.read(source)) };
}

function sourceAt(path: string): SuiteSource {
  const isFolder = statOf(path)?.isDirectory ?? false;
  let json: unknown;
  return {
    path,
    isFolder,
    name: basename(path).normalize().replace(/\.jsonc?$/i, ""),
    json: () => isFolder ? undefined : json ??= readSuiteJson(path),
  };
}

/** Reads a suite's JSON. Another tool's suite is refused by name. */
function readSuiteJson(path: string): unknown {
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
  const format = isObject(suite) && foreignFormatOf(suite);
  if (!format) return;
  throw new InputError(
    `${displayPath(path)} is ${format}, which skilltrack does not run. Run it with its own ` +
      'tool, and give the JUnit or JSON results to "skilltrack record".',
  );
}

function foreignFormatOf(suite: Record<string, unknown>): string | undefined {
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
