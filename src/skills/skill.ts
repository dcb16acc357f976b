// One version of a skill: its files, its hashes and its frontmatter.
import { parse } from "@std/yaml/parse";
import {
  entriesOf,
  isFile,
  readText,
  requireText,
  statOf,
  type TreeFile,
} from "../support/files.ts";
import { hashOf, hashOfContent } from "../support/hash.ts";
import { LIMITS } from "../support/limits.ts";
import { isHidden, join } from "../support/paths.ts";
import { isObject } from "../support/values.ts";

export const SKILL_FILE = "SKILL.md";
export const NO_VERSION = "0.0.0";

/** One version of a skill: exactly what an agent gets to see of it. */
export interface Skill {
  /**
   * From its frontmatter. An agent that chooses among skills sees only the name and description.
   */
  name?: string;
  description?: string;
  version: string;
  /** The text of SKILL.md after its frontmatter. */
  body: string;
  files: TreeFile[];
  /** Files elsewhere in the project that it links to, by their paths from its folder. */
  linked: TreeFile[];
  /** The files that the skill names but the agent does not get. Only `readSkill` sets this. */
  withheld?: WithheldFile[];
  /** Covers the content of `files`, except the dot-files. */
  hash: string;
  /** Also covers dot-files, `linked` and executable bits. With none of these, it equals `hash`. */
  versionHash: string;
}

export interface WithheldFile {
  /** The file's path, relative to the skill's folder. */
  path: string;
  /** One of `WITHHELD_BECAUSE`. */
  reason: string;
}

export const isSkillFile = (name: string): boolean => /^skill\.md$/i.test(name);

/**
 * Returns the name of a folder's SKILL.md, in whatever mix of upper and lower case it has. Returns
 * undefined if there is no such file.
 */
export function skillFileIn(dir: string): string | undefined {
  if (!statOf(dir)?.isDirectory) return undefined;
  // Capitals sort first, so SKILL.md wins where there are two.
  return entriesOf(dir).find(({ name }) => isSkillFile(name) && isFile(join(dir, name)))?.name;
}

export const holdsSkill = (dir: string): boolean => skillFileIn(dir) !== undefined;

export function readSkillText(dir: string): string {
  return readText(join(dir, skillFileIn(dir) ?? SKILL_FILE), LIMITS.skillBytes);
}

/** `files` must hold a SKILL.md. */
export async function skillOf(own: TreeFile[], elsewhere: TreeFile[] = []): Promise<Skill> {
  const [files, linked] = [own, elsewhere]
    .map((files) => files.toSorted((a, b) => a.path < b.path ? -1 : 1));
  const text = requireText(SKILL_FILE, files.find(({ path }) => path === SKILL_FILE)!.bytes);
  // Dot-files count only in `versionHash`, so that `hash` stays what earlier releases recorded.
  const dotFiles = files.filter(({ path }) => isHidden(path));
  const hash = await hashOfFiles(files.filter(({ path }) => !isHidden(path)));
  const others = [...dotFiles, ...linked];
  const executables = [...files, ...linked].filter(({ executable }) => executable)
    .map(({ path }) => path.normalize());
  const versionHash = others.length + executables.length === 0
    ? hash
    : await hashOf([hash, await hashOfFiles(others), executables]);
  const version = versionIn(text) ?? NO_VERSION;
  return {
    name: nameIn(text),
    description: descriptionIn(text),
    version,
    body: bodyIn(text),
    files,
    linked,
    hash,
    versionHash,
  };
}

async function hashOfFiles(files: TreeFile[]): Promise<string> {
  // macOS and Linux spell one accented file name in different forms.
  const entries = files
    .map(async ({ path, bytes }) => [path.normalize(), await hashOfContent(bytes)]);
  return hashOf(await Promise.all(entries));
}

export function allFilesOf({ files, linked }: Skill): TreeFile[] {
  return [...files, ...linked];
}

export function filesByPath(skill: Skill): Map<string, TreeFile> {
  return new Map(allFilesOf(skill).map((file) => [file.path, file]));
}

const SCRIPT = /^scripts\/|\.(sh|bash|zsh|py|[cm]?[jt]s|rb|pl|php|ps1|bat|cmd)$/;

/** The paths of the files that a skill may ask an agent to run. */
export function scriptsOf(skill: Skill): string[] {
  return allFilesOf(skill).filter(({ path, executable }) =>
    !path.endsWith(".md") && (executable || SCRIPT.test(path))
  ).map(({ path }) => path);
}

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
    // YAML's failsafe schema reads values as text, so that `1.10` does not become the number 1.1.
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
