import { readText, requireText } from "../support/files.ts";
import { hashOf, hashOfContent } from "../support/hash.ts";
import { LIMITS } from "../support/limits.ts";
import { join } from "../support/paths.ts";
import type { TreeFile } from "../support/tree.ts";
import { bodyIn, versionIn } from "./frontmatter.ts";

export const SKILL_FILE = "SKILL.md";
export const NO_VERSION = "0.0.0";

/** One version of a skill: exactly what an agent gets to see of it. */
export interface Skill {
  version: string;
  /** The text of SKILL.md after its frontmatter. */
  body: string;
  files: TreeFile[];
  hash: string;
}

export function readSkillText(dir: string): string {
  return readText(join(dir, SKILL_FILE), LIMITS.skillBytes);
}

/** `files` must hold a SKILL.md. */
export async function skillOf(files: TreeFile[]): Promise<Skill> {
  const sorted = files.toSorted((a, b) => a.path < b.path ? -1 : 1);
  const main = sorted.find((file) => file.path === SKILL_FILE)!;
  const text = requireText(SKILL_FILE, main.bytes);
  // macOS and Linux spell one accented file name in different forms.
  const entries = sorted
    .map(async ({ path, bytes }) => [path.normalize(), await hashOfContent(bytes)]);
  return {
    version: versionIn(text) ?? NO_VERSION,
    body: bodyIn(text),
    files: sorted,
    hash: await hashOf(await Promise.all(entries)),
  };
}

const SCRIPT = /^scripts\/|\.(sh|bash|zsh|py|[cm]?[jt]s|rb|pl|php|ps1|bat|cmd)$/;

/** The paths of the files that a skill may ask an agent to run. */
export function scriptsOf({ files }: Skill): string[] {
  return files.filter(({ path, executable }) =>
    !path.endsWith(".md") && (executable || SCRIPT.test(path))
  ).map(({ path }) => path);
}
