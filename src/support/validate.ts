// Parses and checks a user's input, and explains each mistake in plain words.

import { parse } from "@std/jsonc";
import { levenshteinDistance } from "@std/text/levenshtein-distance";
import * as v from "valibot";
import { InputError } from "./errors.ts";
import { readText } from "./files.ts";
import { LIMITS } from "./limits.ts";
import { highest } from "./numbers.ts";
import { displayPath } from "./paths.ts";
import { excerpt, quoted } from "./text.ts";

/** Reads a user's file of JSON with comments. */
export function readJson(path: string): unknown {
  return parseJson(path, readText(path, LIMITS.suiteBytes));
}

/** Parses JSON with comments; a mistake is reported with its line and column. */
export function parseJson(path: string, text: string): unknown {
  try {
    const value = parse(text);
    if (!nestsDeeperThan(value, LIMITS.nesting)) return value;
  } catch (error) {
    if (error instanceof SyntaxError) throw syntaxError(path, text, error);
    // The parser recurses, so extreme nesting overflows its stack.
    if (!(error instanceof RangeError)) throw error;
  }
  throw new InputError(
    `${displayPath(path)} nests deeper than the limit of ${LIMITS.nesting} levels. Flatten it.`,
  );
}

function nestsDeeperThan(value: unknown, levels: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  return levels === 0 || Object.values(value).some((item) => nestsDeeperThan(item, levels - 1));
}

function syntaxError(path: string, text: string, error: SyntaxError): InputError {
  const position = /at position (\d+)$/.exec(error.message)?.[1];
  const before = text.slice(0, Number(position ?? text.length)).split("\n");
  const rest = position === undefined ? "" : text.slice(Number(position));
  // Quote only one character, since the text at this place could be an API key.
  const found = rest === ""
    ? "the file ends too soon"
    : `unexpected ${excerpt(JSON.stringify(rest[0]), 10)}`;
  return new InputError(
    `${displayPath(path)}:${before.length}:${
      before.at(-1)!.length + 1
    }: not valid JSON: ${found}. ` +
      "Check the commas, quotes and brackets there.",
  );
}

/** Checks a value from outside, and says in plain words what is wrong where. */
export function validate<S extends v.GenericSchema>(schema: S, value: unknown): v.InferOutput<S> {
  const result = v.safeParse(schema, value, { abortPipeEarly: true, message: describe });
  if (result.success) return result.output;
  // A misspelt key is reported as both unknown and missing. The unknown one makes the better
  // message.
  const outer = result.issues.find((issue) => issue.expected === "never") ?? result.issues[0];
  // In a union, report the alternative that failed inside the value. That is likely the one the
  // user meant.
  const inner = outer.issues?.find(({ path }) => path);
  const issue = inner ?? outer;
  const place = [...outer.path ?? [], ...inner?.path ?? []].filter((step) =>
    step.origin === "value"
  )
    .map(({ key }) => typeof key === "number" ? `[${key}]` : `.${key}`)
    .join("").replace(/^\./, "");
  throw new InputError(place === "" ? issue.message : `${place}: ${issue.message}`);
}

/** A schema for an object that rejects an unknown key, and suggests the nearest known one. */
export function exactObject<E extends v.ObjectEntries>(
  entries: E,
): v.StrictObjectSchema<E, v.ErrorMessage<v.StrictObjectIssue>> {
  const known = Object.keys(entries);
  return v.strictObject(entries, (issue) => {
    if (issue.expected !== "never") return describe(issue);
    const key = String(issue.input);
    return `unknown key ${quoted(key)}. ` +
      `${suggestion(key, known, `Use one of: ${known.join(", ")}.`)}`;
  });
}

const EXPECTED: Record<string, string> = {
  string: "text",
  number: "a number",
  boolean: "true or false",
  array: "a list",
  integer: "a whole number",
};

function describe(issue: v.BaseIssue<unknown>): string {
  if (issue.path?.at(-1)?.origin === "key") return `${issue.expected} is missing. Add it.`;
  if (issue.type === "non_empty") return "is empty. Fill it in.";
  const expected = EXPECTED[issue.type] ??
    (issue.expected ?? issue.type).replace(/^\((.*)\)$/, "$1").replaceAll(" | ", " or ")
      .replace(/^>=/, "at least ").replace(/^<=/, "at most ").replace(/^>/, "more than ")
      .replace("Object", "an object");
  return `expected ${expected}, but got ${excerpt(issue.received, 80)}. Change it.`;
}

export const Text = v.pipe(v.string(), v.nonEmpty());
export const Share = v.pipe(v.number(), v.minValue(0), v.maxValue(1));
export const Count = v.pipe(v.number(), v.integer(), v.minValue(1));
/** A number that is written as text. */
export const Numeral = v.pipe(v.string(), v.decimal(), v.transform(Number));
/** A time limit, of at most a day. */
export const Seconds = v.pipe(v.number(), v.gtValue(0), v.maxValue(86_400));

const fold = (word: string): string => word.toLowerCase().replace(/[-_ ]/g, "");

/** The edit distance between two names, ignoring case and word separators. */
export function editsBetween(a: string, b: string): number {
  return levenshteinDistance(fold(a.slice(0, 100)), fold(b));
}

/** "Did you mean …?" with the nearest known name, or `otherwise` if none is close. */
export function suggestion(word: string, known: readonly string[], otherwise: string): string {
  const nearest = highest(known, (name) => -editsBetween(word, name));
  const isClose = nearest !== undefined &&
    editsBetween(word, nearest) <= Math.max(word.length, nearest.length) / 2;
  return isClose ? `Did you mean "${nearest}"?` : otherwise;
}
