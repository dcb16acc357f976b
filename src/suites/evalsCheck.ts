import * as v from "valibot";
import { at, InputError } from "../support/errors.ts";
import { suggestion } from "../support/spelling.ts";
import { quoted } from "../support/text.ts";
import { Count, Text, validate } from "../support/validate.ts";
import { type ALIASES, CHECK_TYPES, type Meaning, spelt } from "./aliases.ts";
import { checkOf, regexOf, WeightSchema, workspacePath } from "./checks.ts";
import type { Check, Pattern, Search, Test } from "./suite.ts";

const PROSE_THRESHOLD = 0.5;

const CheckSchema = v.looseObject({
  weight: WeightSchema,
  flags: v.nullish(v.string(), ""),
  case_sensitive: v.nullish(v.boolean(), true),
  case_insensitive: v.nullish(v.boolean(), false),
  min_count: v.optional(Count),
  command: v.optional(Text),
});
type Fields = v.InferOutput<typeof CheckSchema>;

const Texts = v.union([
  v.string(),
  v.number(),
  v.array(v.union([v.string(), v.number()])),
]);

function textsOf(fields: Fields, part: keyof typeof ALIASES): string[] {
  return spelt(fields, part).flatMap(([key, value]) =>
    at(key, () => validate(Texts, value))
  )
    .map(String).filter((text) => text.trim() !== "");
}

/** Reads one entry of an evals.json case's list of checks. */
export function readCheck(entry: unknown): Check {
  const fields = validate(
    CheckSchema,
    typeof entry === "string" ? { text: entry } : entry,
  );
  const [type] = textsOf(fields, "type");
  const meaning = CHECK_TYPES.get(type?.toLowerCase().replaceAll("-", "_"));
  const [prose] = textsOf(fields, "prose");
  const { weight } = fields;

  const test = meaning && testOf(meaning, fields);
  if (test) {
    return checkOf(test, {
      weight,
      negated: meaning.negated,
      label: prose === fields.text && isTarget(fields) ? undefined : prose,
    });
  }
  // With no known type, `check` holds the prose itself.
  const text = prose ??
    (type === fields.check && /\s/.test(type ?? "") ? type : undefined);
  if (text !== undefined) {
    // What was meant for a machine still tells the judge what to look for.
    const hasDetail = meaning ||
      (["regex", "literal", "path"] as const).some((part) =>
        spelt(fields, part).length > 0
      );
    const detail = hasDetail
      ? `\nAs its author wrote it: ${JSON.stringify(entry)}`
      : "";
    return checkOf({
      kind: "prose",
      text: text + detail,
      threshold: PROSE_THRESHOLD,
    }, { weight, label: text });
  }

  const addProse = 'Add a "description" for the judge to go by.';
  if (type === undefined) {
    throw new InputError(`the check has no text. ${addProse}`);
  }
  if (meaning) {
    throw new InputError(
      `the ${
        quoted(type)
      } check lacks its "path", "pattern", "value" or "command". Add it.`,
    );
  }
  throw new InputError(
    `unknown check type ${quoted(type)}. ${
      suggestion(type, [...CHECK_TYPES.keys()], addProse)
    }`,
  );
}

/** In `{"type": "contains", "text": "x"}`, `text` is what to look for. */
function isTarget(fields: Fields): boolean {
  const isShort = typeof fields.text === "string" && /^\S+$/.test(fields.text);
  const hasOtherProse = textsOf(fields, "prose").length > 1;
  return (isShort || hasOtherProse) && typeof fields.text === "string" &&
    textsOf(fields, "regex").length + textsOf(fields, "literal").length === 0;
}

/** Nothing if the check lacks what a machine would need. */
function testOf(meaning: Meaning, fields: Fields): Test | undefined {
  const search = meaning.search && searchOf(meaning, fields);
  switch (meaning.on) {
    case "json":
      // A check of a file's JSON is not a check of the answer's.
      return spelt(fields, "path").length === 0 ? { kind: "json" } : undefined;
    case "command":
      return fields.command === undefined
        ? undefined
        : { kind: "command", command: fields.command };
    case "exact": {
      const [text] = textsOf(fields, "literal");
      return text === undefined
        ? undefined
        : { kind: "exact", text: text.trim() };
    }
    case "answer": {
      if (spelt(fields, "path").length > 0) {
        return testOf({ ...meaning, on: "file" }, fields);
      }
      const { scope } = fields;
      if (scope === "subject" || scope === "body") {
        return search && { kind: "answer", search, scope };
      }
      return search && (!scope || scope === "full")
        ? { kind: "answer", search }
        : undefined;
    }
    default: {
      const paths = textsOf(fields, "path").map(workspacePath);
      if (
        paths.length === 0 && meaning.search === "optional" &&
        typeof fields.pattern === "string"
      ) {
        return testOf(meaning, {
          ...fields,
          glob: fields.pattern,
          pattern: undefined,
        });
      }
      if (
        paths.length === 0 ||
        (meaning.search && meaning.search !== "optional" && !search)
      ) return undefined;
      return {
        kind: "file",
        paths,
        entry: meaning.on === "folder" ? "folder" : "any",
        search,
        count: fields.min_count,
      };
    }
  }
}

function searchOf(meaning: Meaning, fields: Fields): Search | undefined {
  const ignoreCase = fields.case_insensitive || !fields.case_sensitive ||
    fields.flags.includes("i");
  const flags = fields.flags + (ignoreCase ? "i" : "");
  const regex = (source: string): Pattern => {
    // Python's way to give flags, which JavaScript does not read.
    const [, inline = "", rest] = /^(?:\(\?([ims]+)\))?(.*)$/s.exec(source)!;
    return regexOf(rest, [...new Set(flags + inline)].join(""));
  };
  const literal = (text: string): Pattern =>
    ignoreCase
      ? regex(text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"))
      : { literal: text };
  // Under "contains", authors write `a|b` and `run(x)` alike as a `pattern`.
  const either = (text: string): Pattern => {
    if (!/[\\^$.*+?()[\]{}|]/.test(text)) return literal(text);
    try {
      return { literal: text, ...regex(text) };
    } catch (error) {
      if (error instanceof InputError) return literal(text);
      throw error;
    }
  };

  const isRegex = meaning.search === "regex";
  const literals = isTarget(fields)
    ? [String(fields.text)]
    : textsOf(fields, "literal");
  const patterns = [
    ...textsOf(fields, "regex").map(isRegex ? regex : either),
    ...literals.map(isRegex ? regex : literal),
  ];
  // "Contains none of these" is "not any of these".
  return patterns.length === 0
    ? undefined
    : { patterns, any: meaning.any || meaning.negated };
}
