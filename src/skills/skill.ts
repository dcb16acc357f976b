import { entriesOf, isFile, readText, requireText, statOf } from "../support/files.ts";
import { hashOf, hashOfContent } from "../support/hash.ts";
import { LIMITS } from "../support/limits.ts";
import { join } from "../support/paths.ts";
import type { TreeFile } from "../support/tree.ts";
import { bodyIn, descriptionIn, nameIn, versionIn } from "./frontmatter.ts";

export const SKILL_FILE = "SKILL.md";
export const NO_VERSION = "0.0.0";

/** One version of a skill: exactly what an agent gets to see of it. */
export interface Skill {
  /** From its frontmatter. An agent that is offered it sees only these two. */
  name?: string;
  description?: string;
  version: string;
  /** The text of SKILL.md after its frontmatter. */
  body: string;
  files: TreeFile[];
  /** Files elsewhere in the project that it links to, by their paths from its folder. */
  linked: TreeFile[];
  /** Covers the content of `files`. */
  hash: string;
  /** Also covers `linked` and executable bits. With neither, it equals `hash`. */
  versionHash: string;
}

export const isSkillFile = (name: string): boolean => /^skill\.md$/i.test(name);

/** The name of a folder's SKILL.md, which may be in another case; nothing if it has none. */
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
  const hash = await hashOfFiles(files);
  const executables = [...files, ...linked].filter(({ executable }) => executable)
    .map(({ path }) => path.normalize());
  const versionHash = linked.length + executables.length === 0
    ? hash
    : await hashOf([hash, await hashOfFiles(linked), executables]);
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
