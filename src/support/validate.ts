import * as v from "valibot";
import { InputError } from "./errors.ts";
import { suggestion } from "./spelling.ts";
import { excerpt, quoted } from "./text.ts";

/** Checks a value from outside, and says in plain words what is wrong where. */
export function validate<S extends v.GenericSchema>(schema: S, value: unknown): v.InferOutput<S> {
  const result = v.safeParse(schema, value, { abortPipeEarly: true, message: describe });
  if (result.success) return result.output;
  // A misspelt key also shows up as a missing one; the misspelling says more.
  const outer = result.issues.find((issue) => issue.expected === "never") ?? result.issues[0];
  // In a union, the option that got furthest is the one that was meant.
  const inner = outer.issues?.find(({ path }) => path);
  const issue = inner ?? outer;
  const place = [...outer.path ?? [], ...inner?.path ?? []].filter((step) =>
    step.origin === "value"
  )
    .map(({ key }) => typeof key === "number" ? `[${key}]` : `.${key}`)
    .join("").replace(/^\./, "");
  throw new InputError(place === "" ? issue.message : `${place}: ${issue.message}`);
}

/** An object in which an unknown key is an error that offers the nearest one. */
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
