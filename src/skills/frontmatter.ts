import { parse } from "@std/yaml/parse";
import { isObject } from "../support/values.ts";

export interface SkillText {
  name?: string;
  version?: string;
  body: string;
}

const FRONTMATTER = /^\s*---[ \t]*\n((?:.*\n)*?)---[ \t]*(?:\n|$)/;

/** Splits a SKILL.md. Agents are lenient about frontmatter, so this never fails. */
export function splitFrontmatter(text: string): SkillText {
  const match = FRONTMATTER.exec(text);
  if (!match) return { body: text.trim() };
  const metadata = entry(match[1], "metadata");
  return {
    name: asText(entry(match[1], "name")),
    version: asText(entry(match[1], "version")) ??
      (isObject(metadata) ? asText(metadata.version) : undefined),
    body: text.slice(match[0].length).trim(),
  };
}

/**
 * Parses one top-level entry on its own. Another may well be invalid YAML: an
 * unquoted colon in the description is common.
 */
function entry(yaml: string, key: string): unknown {
  const source = new RegExp(
    `^["']?${key}["']?[ \\t]*:.*\\n(?:(?:[ \\t#].*)?\\n)*`,
    "m",
  ).exec(yaml)?.[0];
  if (source === undefined) return undefined;
  try {
    // The failsafe schema keeps `1.10` as it is written.
    const parsed = parse(source, { schema: "failsafe" });
    return isObject(parsed) ? parsed[key] : undefined;
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    // The fault may be in a sibling of the nested version.
    return key === "metadata"
      ? { version: entry(source.replace(/^[ \t]+/gm, ""), "version") }
      : undefined;
  }
}

function asText(value: unknown): string | undefined {
  return typeof value === "string" ? value.trim() || undefined : undefined;
}
