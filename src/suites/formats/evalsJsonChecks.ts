// Translates the many ways in which an evals.json writes a check into the kinds in src/checks/.

import * as v from "valibot";
import { workspacePath } from "../../checks/file.ts";
import { prose } from "../../checks/prose.ts";
import {
  type Check,
  checkOf,
  type CheckSpec,
  parseCheck,
  requiredKeysOf,
  SHARED_TYPES,
  sharedKeySchemas,
} from "../../checks/registry.ts";
import { regexOf, type TextPattern, type TextSearch } from "../../checks/search.ts";
import { at, InputError } from "../../support/errors.ts";
import { quoted } from "../../support/text.ts";
import { Count, Numeral, Share, suggestion, Text, validate } from "../../support/validate.ts";
import { WeightSchema } from "../format.ts";
import type { SuiteWarnings } from "../task.ts";
import {
  ALIASES,
  CHECK_TYPES,
  meantBy,
  noteOwnKeys,
  type TypeMeaning,
  unknownKeys,
  valuesOf,
} from "./evalsJsonKeys.ts";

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

const TARGET_PARTS: Part[] = ["regex", "literal", "path"];
const CHECK_PARTS: Part[] = ["type", "prose", ...TARGET_PARTS, "negated"];
const CHECK_KEYS = [
  ...Object.keys(CheckSchema.entries),
  ...CHECK_PARTS.flatMap((part) => ALIASES[part]),
];

const PROSE_KEYS = [...CHECK_KEYS, "threshold"];
const NEGATIONS: readonly string[] = ALIASES.negated;

const TYPE_NAMES = [...CHECK_TYPES.keys(), ...SHARED_TYPES.keys()];

const Texts = v.union([v.string(), v.number(), v.array(v.union([v.string(), v.number()]))]);

const has = (fields: Fields, ...parts: Part[]): boolean =>
  parts.some((part) => valuesOf(fields, part).length > 0);

function textsOf(fields: Fields, part: Part): string[] {
  return valuesOf(fields, part).flatMap(([key, value]) => at(key, () => validate(Texts, value)))
    .map((text) => part === "type" || part === "prose" ? String(text).trim() : String(text)).filter(
      Boolean,
    );
}

/** One check as its author wrote it, with the parts that every kind of check has. */
interface WrittenCheck {
  entry: unknown;
  fields: Fields;
  /** The type as it was written, and in the spelling that the tables use. */
  type?: string;
  typeName: string;
  meaning?: TypeMeaning;
  label?: string;
  /** Whether `negate`, or another spelling of it, is true. */
  isFlipped: boolean;
}

/** Reads one entry of a case's list of checks. What a machine cannot test goes to the judge. */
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
  const isFlipped = valuesOf(fields, "negated").some(([key, value]) =>
    at(key, () => validate(v.boolean(), value))
  );
  const written = { entry, fields, type, typeName, meaning, label, isFlipped };
  return sharedCheck(written, warnings) ?? machineCheck(written, warnings) ??
    judgedCheck(written, warnings) ?? refuse(written);
}

/** Reads a type that every format writes alike, such as `tool_used`. */
function sharedCheck(written: WrittenCheck, warnings: SuiteWarnings): Check | undefined {
  const { fields, typeName: type, label, isFlipped } = written;
  if (!SHARED_TYPES.has(type)) return undefined;
  const keys = Object.keys(SHARED_TYPES.get(type)!);
  const hasOtherTarget = TARGET_PARTS.flatMap((part) => valuesOf(fields, part))
    .some(([key]) => !keys.includes(key));
  const lacksKeys = requiredKeysOf(type).length > 0 && !keys.some((key) => key in fields);
  // The author used this type's name with other keys. The judge can still go by the prose.
  if (label && (hasOtherTarget || lacksKeys)) return undefined;

  noteOwnKeys(fields, [...CHECK_KEYS, ...keys], warnings.keys);
  if (hasOtherTarget) {
    throw new InputError(`a "${type}" check takes only ${keys.join(", ")}. Use those.`);
  }
  // Authors also use `name` as a label. A skill's name has no spaces, so one with spaces is a
  // label.
  const name = /\s/.test(String(fields.name)) ? undefined : fields.name;
  const settings = validate(v.object(sharedKeySchemas()), { ...fields, name });
  const test = parseCheck({ ...settings, type });
  return checkOf(test, { weight: fields.weight, label, negated: isFlipped });
}

/** Reads one of the types in `CHECK_TYPES`, if a machine can test it as it is written. */
function machineCheck(written: WrittenCheck, warnings: SuiteWarnings): Check | undefined {
  const { fields, meaning, label, isFlipped } = written;
  if (!meaning) return undefined;
  const takesExists = meaning.on === "file" && !meaning.search && !meaning.negated;
  noteOwnKeys(fields, takesExists ? [...CHECK_KEYS, "exists"] : CHECK_KEYS, warnings.keys);
  const test = specOf(meaning, fields);
  if (!test) return undefined;
  const isAbsence = takesExists &&
    !at("exists", () => validate(v.nullish(v.boolean(), true), fields.exists));
  const negated = (meaning.negated ?? isAbsence) !== isFlipped;
  return checkOf(test, { weight: fields.weight, label, negated });
}

/** Reads a check for the judge. Authors add all sorts of keys to these, so none is an error. */
function judgedCheck(written: WrittenCheck, warnings: SuiteWarnings): Check | undefined {
  const { entry, fields, type, typeName, meaning, label, isFlipped } = written;
  // Some authors put the sentence under `check`, where the type goes, or give it as the target.
  const isSentence = /\s/.test(type ?? "");
  const target = type === "semantic" && !label ? textsOf(fields, "literal")[0] : undefined;
  const text = label ?? target ?? (isSentence ? type : undefined);
  if (text === undefined) return undefined;

  const isUnknown = type !== undefined && !meaning && !isSentence && type !== "semantic";
  const threshold = v.is(Share, fields.threshold) ? fields.threshold : undefined;
  const own = unknownKeys(fields, threshold === undefined ? CHECK_KEYS : PROSE_KEYS);
  const hasTarget = fields.command !== undefined ||
    (target === undefined && has(fields, ...TARGET_PARTS));
  const hasSettings = isUnknown && (own.length > 0 || fields.min_count !== undefined);
  const meant = isUnknown && !SHARED_TYPES.has(typeName) ? meantBy(type, TYPE_NAMES) : undefined;
  if (isUnknown && (meant || hasTarget || hasSettings)) warnings.types.set(type, meant);

  // Settings that were meant for a machine still tell the judge what to look for.
  const showsSettings = meaning || hasTarget || hasSettings;
  if (!showsSettings) { for (const key of own) warnings.keys.add(key); }
  // If there is a target, `negate` applies to it, and the prose already states the wanted outcome.
  const negated = isFlipped && !hasTarget;
  const settings = JSON.stringify(
    entry,
    (key, value) => negated && NEGATIONS.includes(key) ? undefined : value,
  );
  return checkOf(
    prose(showsSettings ? `${text}\nAs its author wrote it: ${settings}` : text, threshold),
    { weight: fields.weight, negated, label: negated ? `Not: ${text}` : text },
  );
}

function refuse({ type, meaning }: WrittenCheck): never {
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

/**
 * `text` is usually a check's prose. But in `{"type": "contains", "text": "x"}` it is the target.
 */
function textIsTarget(fields: Fields): boolean {
  if (typeof fields.text !== "string" || has(fields, "regex", "literal")) return false;
  return !/\s/.test(fields.text) || textsOf(fields, "prose").length > 1;
}

/** Undefined if a machine cannot test the check as it is written. */
function specOf(meaning: TypeMeaning, fields: Fields): CheckSpec | undefined {
  const { scope, min_count: count, command, pattern } = fields;
  const isGlob = meaning.search === "optional";
  if (count !== undefined && count > 1 && !isGlob) return undefined;
  if (isGlob && !has(fields, "path")) {
    return typeof pattern === "string"
      ? specOf(meaning, { ...fields, glob: pattern, pattern: undefined })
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
  return meaning.on === "exact" ? exactSpec(fields) : undefined;
}

function flagsOf({ flags, case_insensitive, case_sensitive, ignore_case }: Fields): string {
  return flags + (case_insensitive || ignore_case || !case_sensitive ? "i" : "");
}

function exactSpec(fields: Fields): CheckSpec | undefined {
  const texts = textsOf(fields, "literal").map((text) => text.trim());
  const ignoreCase = flagsOf(fields).includes("i");
  if (texts.length === 0) return undefined;
  if (texts.length === 1 && !ignoreCase) return { kind: "exact", text: texts[0] };
  const whole = regexOf(`^\\s*(?:${texts.map(escapeRegex).join("|")})\\s*$`, ignoreCase ? "i" : "");
  return { kind: "answer", search: { patterns: [{ regex: whole }] } };
}

function searchOf(meaning: TypeMeaning, fields: Fields): TextSearch | undefined {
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

// evals.json has no runner of its own, so its authors write patterns for
// Python, for JavaScript, or as plain text, and do not say which.

const SPECIAL = /[\\^$.*+?()[\]{}|]/g;

export const escapeRegex = (text: string): string => text.replace(SPECIAL, "\\$&");

/** Compiles an expression, after translating the syntax that only Python has. */
function regexPattern(source: string, flags: string): TextPattern {
  const [, inline = "", rest] = /^(?:\(\?([ims]+)\))?(.*)$/s.exec(source)!;
  const anchors: Record<string, string> = { "\\A": "(?<![^])", "\\Z": "(?![^])", "\\z": "(?![^])" };
  const translated = rest.replace(
    /\\./gs,
    (escape) => anchors[escape] ?? escape,
  ).replaceAll("(?P<", "(?<");
  const unicode = /\\p\{/i.test(rest) ? "u" : "";
  return { regex: regexOf(translated, [...new Set(flags + inline + unicode)].join("")) };
}

function literalPattern(text: string, flags: string): TextPattern {
  return flags.includes("i") ? { regex: regexOf(escapeRegex(text), "i") } : { literal: text };
}

/**
 * Under "contains", a `pattern` may be an expression, such as `a|b`, or plain text, such as
 * `run(x)`. The check passes if it matches in either way.
 */
function eitherPattern(text: string, flags: string): TextPattern {
  // As a regex, `[user-story]`, `...` or `| Name |` would match almost anything.
  const isPlain = text.search(SPECIAL) < 0 ||
    /^(\[(?=.*[A-Za-z]{3})[\w -]*\]|\.+)$|^\||[^\\]\|$|\|\|/.test(text);
  try {
    return isPlain ? literalPattern(text, flags) : { literal: text, ...regexPattern(text, flags) };
  } catch (error) {
    if (error instanceof InputError) return literalPattern(text, flags);
    throw error;
  }
}
