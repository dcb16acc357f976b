import { isObject } from "../support/values.ts";

const FRONTMATTER = /^\s*---[ \t]*\n((?:.*\n)*?)---[ \t]*(?:\n|$)/;

// Agents are lenient about frontmatter, so nothing here fails.

/** The text of a SKILL.md after its frontmatter. */
export function bodyIn(text: string): string {
  return text.replace(FRONTMATTER, "").trim();
}

/** The frontmatter's `name`, which Agent Skills limits to one word. */
export function nameIn(text: string): string | undefined {
  return wordIn(entryIn(text, "name"));
}

/** The frontmatter's `version`, else its `metadata.version`, as it is written. */
export async function versionIn(text: string): Promise<string | undefined> {
  const [own, metadata] = [entryIn(text, "version"), entryIn(text, "metadata")];
  // Most skills have a plain version or none, and the parser is slow to load.
  const plain = wordIn(own);
  if (plain !== undefined || !(own + metadata).includes("version")) return plain;

  const { parse } = await import("@std/yaml/parse");
  const read = (yaml: string, ...path: string[]): string | undefined => {
    try {
      // The failsafe schema keeps `1.10` as it is written.
      const value = path.reduce(
        (value, key) => isObject(value) ? value[key] : undefined,
        parse(yaml, { schema: "failsafe" }),
      );
      return typeof value === "string" ? value.trim() || undefined : undefined;
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw error;
      // The fault may be in a sibling of the nested version.
      return wordIn(/^.*\n([ \t]+)(?:[^]*?\n\1)??(version:.*)/.exec(yaml)?.[2] ?? "");
    }
  };
  return read(own, "version") ?? read(metadata, "metadata", "version");
}

/**
 * One top-level entry, to be read on its own. Another may well be invalid YAML:
 * an unquoted colon in the description is common.
 */
function entryIn(text: string, key: string): string {
  const entry = new RegExp(`^["']?${key}["']?[ \\t]*:.*\\n(?:(?:[ \\t#].*)?\\n)*`, "m");
  return entry.exec(FRONTMATTER.exec(text)?.[1] ?? "")?.[0] ?? "";
}

/** The value of an entry, if that is a single word. */
function wordIn(entry: string): string | undefined {
  return /^[^:]*:\s+(["']?)([^\s"'#/\\[\]{}|>]+)\1(?:\s+#.*)?\s*$/.exec(entry)
    ?.[2];
}
