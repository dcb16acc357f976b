// evals.json has no schema, so its authors spell each part in several ways. These are the
// spellings.

import { InputError } from "../../support/errors.ts";
import { quoted } from "../../support/text.ts";
import { editsBetween } from "../../support/validate.ts";

/** Every spelling that evals.json files use for each part, the usual one first. */
export const ALIASES = {
  cases: ["evals", "cases"],
  input: ["prompt", "question", "task", "input"],
  reference: ["expected_output", "ground_truth", "expectedOutput"],
  checks: ["assertions", "expectations", "expected_behavior"],
  outcomes: ["expected_chat_output", "expected_repo_state"],
  files: ["files", "input_files", "input_file"],
  // The parts of a check.
  type: ["type", "check"],
  prose: ["text", "assertion", "description"],
  regex: ["pattern", "patterns", "content_pattern", "regex"],
  literal: ["value", "values", "target", "substring", "phrase", "phrases"],
  path: ["path", "file", "glob", "path_alt"],
  negated: ["negate", "negated", "not"],
} as const;

/** What one of the type names in `CHECK_TYPES` asks a machine to test. */
export interface TypeMeaning {
  on: "answer" | "file" | "folder" | "exact" | "json" | "command";
  /**
   * Set if it searches a text. "regex" reads every target as an expression. "optional" needs no
   * target.
   */
  search?: "text" | "regex" | "optional";
  negated?: boolean;
  /** Whether one of several targets is enough. */
  any?: boolean;
}

const MEANINGS: [TypeMeaning, string][] = [
  [
    { on: "answer", search: "text" },
    "output_contains contains contains_all substring substring_all content_contains contains_phrase",
  ],
  [{ on: "answer", search: "text", any: true }, "contains_any output_contains_any substring_any"],
  [
    { on: "answer", search: "text", negated: true },
    "output_not_contains not_contains absent_substring content_not_contains not_contains_phrase",
  ],
  [
    { on: "answer", search: "regex" },
    "contains_pattern regex output_regex output_matches content_regex content_matches",
  ],
  [
    { on: "answer", search: "regex", negated: true },
    "not_contains_pattern not_regex absent_regex output_not_matches",
  ],
  [{ on: "exact" }, "exact equals"],
  [{ on: "json" }, "json valid_json is_json"],
  [{ on: "file" }, "file_exists"],
  [{ on: "file", negated: true }, "file_not_exists"],
  [{ on: "folder" }, "dir_exists"],
  [{ on: "folder", negated: true }, "dir_not_exists"],
  [{ on: "file", search: "text" }, "file_contains"],
  [{ on: "file", search: "text", negated: true }, "file_not_contains"],
  [{ on: "file", search: "optional" }, "file_matches_glob"],
  [{ on: "command" }, "command_succeeds"],
];

export const CHECK_TYPES = new Map(
  MEANINGS.flatMap(([meaning, names]) => names.split(" ").map((name) => [name, meaning])),
);

/** The values that an object has for a part, under whichever spellings. */
export function valuesOf(
  object: Record<string, unknown>,
  part: keyof typeof ALIASES,
): [key: string, value: unknown][] {
  const keys = ALIASES[part].filter((key) => object[key] !== undefined && object[key] !== null);
  return keys.map((key) => [key, object[key]]);
}

/**
 * These keys only describe a case or a check, so there is no need to warn that they are not judged.
 */
const LABEL_KEYS = ["id", "name", "description", "tags", "category", "notes", "score", "phase"];

export function unknownKeys(object: object, known: readonly string[]): string[] {
  return Object.keys(object).filter((key) => !known.includes(key) && !LABEL_KEYS.includes(key));
}

/**
 * Adds an object's unknown keys to `own`, but refuses one that looks like a typo for a known key.
 */
export function noteOwnKeys(object: object, known: readonly string[], own: Set<string>): void {
  for (const key of unknownKeys(object, known)) {
    const meant = meantBy(key, known);
    if (meant) throw new InputError(`unknown key ${quoted(key)}. Did you mean "${meant}"?`);
    own.add(key);
  }
}

/** The known name that `word` is probably a typo for. */
export function meantBy(word: string, known: readonly string[]): string | undefined {
  return known.find((name) => isNearMiss(word, name));
}

function isNearMiss(key: string, known: string): boolean {
  if (known === "assertions" && /^asserts?$/i.test(key)) return true;
  const allowedEdits = known.length >= 10 ? 2 : known.length >= 5 ? 1 : 0;
  const isSwap = key.length === known.length && [...key].sort().join() === [...known].sort().join();
  return editsBetween(key, known) <= (isSwap ? 2 : allowedEdits);
}
