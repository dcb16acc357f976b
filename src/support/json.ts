import { parse } from "@std/jsonc";
import { InputError } from "./errors.ts";
import { readText } from "./files.ts";
import { LIMITS } from "./limits.ts";
import { displayPath } from "./paths.ts";
import { excerpt } from "./text.ts";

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
  // Only punctuation is quoted: the text here could be a config's key.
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
