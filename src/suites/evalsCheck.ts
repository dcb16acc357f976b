import * as v from "valibot";
import type { Check, Search, SuiteWarnings, Test } from "../evals/task.ts";
import { at, InputError } from "../support/errors.ts";
import { suggestion } from "../support/spelling.ts";
import { quoted } from "../support/text.ts";
import { Count, Text, validate } from "../support/validate.ts";
import {
  ALIASES,
  CHECK_TYPES,
  type Meaning,
  meantBy,
  noteOwnKeys,
  unknownKeys,
  valuesOf,
} from "./aliases.ts";
import { checkOf, regexOf, WeightSchema, workspacePath } from "./checks.ts";
import { eitherPattern, escapeRegex, literalPattern, regexPattern } from "./patterns.ts";

const PROSE_THRESHOLD = 0.5;

const CheckSchema = v.looseObject({
  weight: WeightSchema,
  flags: v.nullish(v.string(), ""),
  case_sensitive: v.nullish(v.boolean(), true),
  case_insensitive: v.nullish(v.boolean(), false),
  min_count: v.optional(Count),
  command: v.optional(Text),
  scope: v.nullish(v.unknown(), "full"),
});
type Fields = v.InferOutput<typeof CheckSchema>;
type Part = keyof typeof ALIASES;

const CHECK_PARTS: Part[] = ["type", "prose", "regex", "literal", "path", "negated"];
const CHECK_KEYS = [
  ...Object.keys(CheckSchema.entries),
  ...CHECK_PARTS.flatMap((part) => ALIASES[part]),
];

const TYPE_NAMES = [...CHECK_TYPES.keys()];

const Texts = v.union([v.string(), v.number(), v.array(v.union([v.string(), v.number()]))]);

const has = (fields: Fields, ...parts: Part[]): boolean =>
  parts.some((part) => valuesOf(fields, part).length > 0);

function textsOf(fields: Fields, part: Part): string[] {
  return valuesOf(fields, part).flatMap(([key, value]) => at(key, () => validate(Texts, value)))
    .map((text) => part === "type" || part === "prose" ? String(text).trim() : String(text)).filter(
      Boolean,
    );
}

/** Reads one entry of an evals.json case's list of checks. */
export function readCheck(entry: unknown, warnings: SuiteWarnings): Check {
  if (typeof entry === "string" && entry.trim() !== "") return checkOf(prose(entry));
  const given = validate(CheckSchema, typeof entry === "string" ? {} : entry);
  const [type] = textsOf(given, "type");
  const meaning = CHECK_TYPES.get(type?.toLowerCase().replaceAll("-", "_"));
  const fields = meaning?.search && textIsTarget(given)
    ? { ...given, value: given.text, text: undefined }
    : given;
  const [label] = textsOf(fields, "prose");
  const { weight } = fields;

  const isFlipped = valuesOf(fields, "negated").some(([key, value]) =>
    at(key, () => validate(v.boolean(), value))
  );
  // Beside prose, authors write keys of all kinds, so only a machine check's can be slips.
  if (meaning) noteOwnKeys(fields, CHECK_KEYS, warnings.keys);
  else for (const key of unknownKeys(fields, CHECK_KEYS)) warnings.keys.add(key);

  const test = meaning && testOf(meaning, fields);
  if (test) {
    return checkOf(test, { weight, label, negated: (meaning.negated ?? false) !== isFlipped });
  }

  // With no known type, the prose may be under `check` itself, or be the target.
  const text = label ??
    (type === "semantic"
      ? textsOf(fields, "literal")[0]
      : /\s/.test(type ?? "")
      ? type
      : undefined);
  if (text !== undefined) {
    const meant = type && !meaning && meantBy(type, TYPE_NAMES);
    if (meant) warnings.types.set(type, meant);
    // What was meant for a machine still tells the judge what to look for.
    const hasDetail = meaning || isFlipped ||
      (label !== undefined && has(fields, "regex", "literal", "path"));
    return checkOf(
      prose(hasDetail ? `${text}\nAs its author wrote it: ${JSON.stringify(entry)}` : text),
      { weight, label: text },
    );
  }
  const addProse = 'a "description" for the judge to go by.';
  if (type === undefined) throw new InputError(`the check has no text. Add ${addProse}`);
  throw new InputError(
    meaning
      ? `the ${quoted(type)} check lacks what it looks for, or has a setting that no machine ` +
        `check has. Mend it, or add ${addProse}`
      : `unknown check type ${quoted(type)}. ` +
        `${suggestion(type, TYPE_NAMES, `Add ${addProse}`)}`,
  );
}

const prose = (text: string): Test => ({ kind: "prose", text, threshold: PROSE_THRESHOLD });

/** In `{"type": "contains", "text": "x"}`, a `text` that is no sentence is the target. */
function textIsTarget(fields: Fields): boolean {
  if (typeof fields.text !== "string" || has(fields, "regex", "literal")) return false;
  return !/\s/.test(fields.text) || textsOf(fields, "prose").length > 1;
}

/** Nothing if a machine cannot do the check as it is written. */
function testOf(meaning: Meaning, fields: Fields): Test | undefined {
  const { scope, min_count: count, command, pattern } = fields;
  const isGlob = meaning.search === "optional";
  if (count !== undefined && count > 1 && !isGlob) return undefined;
  if (isGlob && !has(fields, "path")) {
    return typeof pattern === "string"
      ? testOf(meaning, { ...fields, glob: pattern, pattern: undefined })
      : undefined;
  }
  const paths = textsOf(fields, "path").map(workspacePath);
  const search = meaning.search && searchOf(meaning, fields);
  if (meaning.search && !search && !isGlob) return undefined;

  if (meaning.on === "command") {
    return command === undefined ? undefined : { kind: "command", command };
  }
  if (paths.length > 0) {
    if (meaning.on === "json" || meaning.on === "exact") return undefined;
    return {
      kind: "file",
      paths,
      entry: meaning.on === "folder" ? "folder" : "any",
      search,
      count,
    };
  }
  if (meaning.on === "answer" && (scope === "subject" || scope === "body")) {
    return { kind: "answer", search: search!, scope };
  }
  if (scope !== "full") return undefined;
  if (meaning.on === "answer") return { kind: "answer", search: search! };
  if (meaning.on === "json") return { kind: "json" };
  return meaning.on === "exact" ? exactTest(fields) : undefined;
}

function flagsOf({ flags, case_insensitive, case_sensitive }: Fields): string {
  return flags + (case_insensitive || !case_sensitive ? "i" : "");
}

function exactTest(fields: Fields): Test | undefined {
  const texts = textsOf(fields, "literal").map((text) => text.trim());
  const ignoreCase = flagsOf(fields).includes("i");
  if (texts.length === 0) return undefined;
  if (texts.length === 1 && !ignoreCase) return { kind: "exact", text: texts[0] };
  const whole = regexOf(`^\\s*(?:${texts.map(escapeRegex).join("|")})\\s*$`, ignoreCase ? "i" : "");
  return { kind: "answer", search: { patterns: [whole] } };
}

function searchOf(meaning: Meaning, fields: Fields): Search | undefined {
  const flags = flagsOf(fields);
  const isRegex = meaning.search === "regex";
  const patterns = [
    ...textsOf(fields, "regex").map((text) =>
      (isRegex ? regexPattern : eitherPattern)(text, flags)
    ),
    ...textsOf(fields, "literal").map((text) =>
      (isRegex ? regexPattern : literalPattern)(text, flags)
    ),
  ];
  // "Contains none of these" is "not any of these".
  return patterns.length === 0 ? undefined : { patterns, any: meaning.any || meaning.negated };
}
