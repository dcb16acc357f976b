import { parse } from "@std/yaml/parse";
import { isObject } from "../support/values.ts";

const FRONTMATTER = /^\s*---[ \t]*\n((?:.*\n)*?)---[ \t]*(?:\n|$)/;

/** The YAML between a Markdown file's first two lines of dashes. */
export function frontmatterIn(text: string): string | undefined {
  return FRONTMATTER.exec(text)?.[1];
}

/** The text of a SKILL.md after its frontmatter. */
export function bodyIn(text: string): string {
  return text.replace(FRONTMATTER, "").trim();
}

/** How many lines the frontmatter takes; 0 if there is none. */
export function frontmatterLines(text: string): number {
  return FRONTMATTER.exec(text)?.[0].trimEnd().split("\n").length ?? 0;
}

/** The frontmatter's `name`, which Agent Skills limits to one word. */
export function nameIn(text: string): string | undefined {
  const name = fieldIn(text, "name");
  return name === undefined || /[\s/\\]|^\.+$/.test(name) ? undefined : name;
}

/** The frontmatter's `description`. One that is not valid YAML is taken as it is written. */
export function descriptionIn(text: string): string | undefined {
  return fieldIn(text, "description") ??
    /^description:[ \t]*(\S.*)/m.exec(frontmatterIn(text) ?? "")?.[1].trim();
}

/** The frontmatter's `version`, else its `metadata.version`, as it is written. */
export function versionIn(text: string): string | undefined {
  return fieldIn(text, "version") ?? fieldIn(text, "metadata", "version");
}

function fieldIn(text: string, ...path: string[]): string | undefined {
  return textAt(frontmatterIn(text) ?? "", path);
}

/**
 * Parses only the entry that is wanted. Agents are lenient about frontmatter, so
 * another may well be invalid YAML: an unquoted colon in a description is common.
 */
function textAt(yaml: string, path: string[]): string | undefined {
  const [entry, nested, indent = ""] =
    new RegExp(`^["']?${path[0]}["']?[ \\t]*:.*\\n((?=([ \\t]*))(?:(?:[ \\t#].*)?\\n)*)`, "m")
      .exec(yaml) ?? [];
  if (entry === undefined) return undefined;
  try {
    // The failsafe schema keeps `1.10` as it is written.
    const value = path.reduce(
      (value, key) => isObject(value) ? value[key] : undefined,
      parse(entry, { schema: "failsafe" }),
    );
    return typeof value === "string" ? value.trim() || undefined : undefined;
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    if (path.length === 1) return undefined;
    return textAt(nested.replace(new RegExp(`^${indent}`, "gm"), ""), path.slice(1));
  }
}
