import { parse } from "@std/yaml/parse";
import { bodyIn, frontmatterIn } from "../../skills/frontmatter.ts";
import { InputError, reasonOf } from "../../support/errors.ts";
import { readText, statOf } from "../../support/files.ts";
import { LIMITS } from "../../support/limits.ts";
import { displayPath, isHidden, isInside, pathFrom } from "../../support/paths.ts";
import { excerpt } from "../../support/text.ts";
import { isObject } from "../../support/values.ts";

export type Fields = Record<string, unknown>;

/** Where a file that a case names really is. No link may lead it to the user's own files. */
export function locate(path: string, suiteDir: string): string {
  if (path.includes("\0") || !statOf(path)) {
    throw new InputError(`${displayPath(path)} is missing. Add it, or take it out of the case.`);
  }
  const real = Deno.realPathSync(path);
  if (isInside(suiteDir, real) && (real === suiteDir || !isHidden(pathFrom(suiteDir, real)))) {
    return real;
  }
  throw new InputError(
    `${
      displayPath(path)
    } leads out of the suite's folder, or to a dot-file. Copy it into the case.`,
  );
}

export function readYaml(path: string, suiteDir: string): Fields {
  return fieldsIn(readText(locate(path, suiteDir), LIMITS.suiteBytes));
}

export function readMarkdown(path: string, suiteDir: string): { fields: Fields; body: string } {
  const text = readText(locate(path, suiteDir), LIMITS.suiteBytes);
  const frontmatter = frontmatterIn(text);
  // Or its settings would be sent as the prompt.
  if (frontmatter === undefined && /^\s*---[ \t]*\n/.test(text)) {
    throw new InputError('the frontmatter is not closed. End it with a line of "---".');
  }
  return { fields: fieldsIn(frontmatter ?? ""), body: bodyIn(text) };
}

/** A key with no value is as good as absent. */
function fieldsIn(yaml: string): Fields {
  let fields: unknown;
  try {
    fields = parse(yaml, { schema: "core" }) ?? {};
  } catch (error) {
    throw new InputError(
      `not valid YAML: ${excerpt(reasonOf(error).split("\n")[0], 160)} Mend it.`,
    );
  }
  if (!isObject(fields)) throw new InputError('expected lines of "key: value". Change it.');
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== null));
}

/** For what Claude's own runner can do, and skilltrack cannot. */
export function unsupported(what: string): InputError {
  return new InputError(
    `skilltrack does not support ${what}, and so cannot judge this case as it is meant. ` +
      "Remove that, or move the case out of the suite.",
  );
}
