import * as v from "valibot";
import type { Check, Search, SuiteWarnings, Test } from "../../evals/task.ts";
import { at, InputError } from "../../support/errors.ts";
import { suggestion } from "../../support/spelling.ts";
import { quoted } from "../../support/text.ts";
import { Count, Numeral, Share, Text, validate } from "../../support/validate.ts";
import { checkOf, regexOf, WeightSchema, workspacePath } from "../checks.ts";
import {
  isToolCheck,
  TOOL_CHECKS,
  type ToolCheckType,
  ToolFieldsSchema,
  toolTest,
} from "../toolChecks.ts";
import {
  ALIASES,
  CHECK_TYPES,
  type Meaning,
  meantBy,
  noteOwnKeys,
  unknownKeys,
  valuesOf,
} from "./aliases.ts";
import { eitherPattern, escapeRegex, literalPattern, regexPattern } from "./patterns.ts";

const PROSE_THRESHOLD = 0.5;

const CheckSchema = v.looseObject({
  weight: v.pipe(v.nullish(v.union([v.number(), Numeral]), 1), WeightSchema.wrapped),
  flags: v.nullish(v.string(), ""),
  case_sensitive: v.nullish(v.boolean(), true),
  case_insensitive: v.nullish(v.boolean(), false),
  ignore_case: v.nullish(v.boolean(), false),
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

const PROSE_KEYS = [...CHECK_KEYS, "threshold"];
const NEGATIONS: readonly string[] = ALIASES.negated;

const TYPE_NAMES = [...CHECK_TYPES.keys(), ...Object.keys(TOOL_CHECKS)];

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
  const typeName = type?.toLowerCase().replaceAll("-", "_") ?? "";
  const meaning = CHECK_TYPES.get(typeName);
  const fields = meaning?.search && textIsTarget(given)
    ? { ...given, value: given.text, text: undefined }
    : given;
  const [label] = textsOf(fields, "prose");
  const { weight } = fields;

  const isFlipped = valuesOf(fields, "negated").some(([key, value]) =>
    at(key, () => validate(v.boolean(), value))
  );
  // One that names its tool in some other way is left to the judge, if it has prose.
  if (isToolCheck(typeName) && !(label && lacksTool(typeName, fields))) {
    noteOwnKeys(fields, [...CHECK_KEYS, ...TOOL_CHECKS[typeName]], warnings.keys);
    if (has(fields, "regex", "literal", "path")) {
      throw new InputError(
        `a "${typeName}" check takes only ${TOOL_CHECKS[typeName].join(", ")}. Use those.`,
      );
    }
    // On any other check, `name` is a label. No skill's name has a space.
    const name = /\s/.test(String(fields.name)) ? undefined : fields.name;
    const test = toolTest(typeName, validate(ToolFieldsSchema, { ...fields, name }));
    return checkOf(test, { weight, label, negated: isFlipped });
  }

  // Beside prose, authors write keys of all kinds, so only a machine check's can be slips.
  const takesExists = meaning?.on === "file" && !meaning.search && !meaning.negated;
  if (meaning) {
    noteOwnKeys(fields, takesExists ? [...CHECK_KEYS, "exists"] : CHECK_KEYS, warnings.keys);
  }

  const test = meaning && testOf(meaning, fields);
  if (test) {
    const isAbsence = takesExists &&
      !at("exists", () => validate(v.nullish(v.boolean(), true), fields.exists));
    return checkOf(test, { weight, label, negated: (meaning.negated ?? isAbsence) !== isFlipped });
  }

  // With no known type, the prose may be under `check` itself, or be the target.
  const isSentence = /\s/.test(type ?? "");
  const target = type === "semantic" && !label ? textsOf(fields, "literal")[0] : undefined;
  const text = label ?? target ?? (isSentence ? type : undefined);
  if (text !== undefined) {
    const isUnknown = type !== undefined && !meaning && !isSentence && type !== "semantic";
    const threshold = v.is(Share, fields.threshold) ? fields.threshold : undefined;
    const own = unknownKeys(fields, threshold === undefined ? CHECK_KEYS : PROSE_KEYS);
    const hasTarget = fields.command !== undefined ||
      (target === undefined && has(fields, "regex", "literal", "path"));
    const hasSettings = isUnknown && (own.length > 0 || fields.min_count !== undefined);
    const meant = isUnknown && !isToolCheck(typeName) ? meantBy(type, TYPE_NAMES) : undefined;
    if (isUnknown && (meant || hasTarget || hasSettings)) warnings.types.set(type, meant);

    // What was meant for a machine still tells the judge what to look for.
    const isShown = meaning || hasTarget || hasSettings;
    if (!isShown) { for (const key of own) warnings.keys.add(key); }
    // Beside a target, `negate` is about the target, and the prose says what should come of it.
    const negated = isFlipped && !hasTarget;
    const written = JSON.stringify(
      entry,
      (key, value) => negated && NEGATIONS.includes(key) ? undefined : value,
    );
    return checkOf(
      prose(isShown ? `${text}\nAs its author wrote it: ${written}` : text, threshold),
      { weight, negated, label: negated ? `Not: ${text}` : text },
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

function lacksTool(type: ToolCheckType, fields: Fields): boolean {
  return has(fields, "regex", "literal", "path") ||
    (type !== "skill_loaded" && !TOOL_CHECKS[type].some((key) => key in fields));
}

/** A test for the judge. */
export function prose(text: string, threshold = PROSE_THRESHOLD): Test {
  return { kind: "prose", text, threshold };
}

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

function flagsOf({ flags, case_insensitive, case_sensitive, ignore_case }: Fields): string {
  return flags + (case_insensitive || ignore_case || !case_sensitive ? "i" : "");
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
