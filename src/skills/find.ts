// Finds the skills of a project, by path or by name.
import { InputError } from "../support/errors.ts";
import { entriesOf, statOf } from "../support/files.ts";
import { isSubmodule } from "../support/git.ts";
import { basename, dirname, displayPath, isInside, join, resolve } from "../support/paths.ts";
import { listed, quoted } from "../support/text.ts";
import { suggestion } from "../support/validate.ts";
import { holdsSkill, isSkillFile, nameIn, readSkillText, SKILL_FILE } from "./skill.ts";

/** A skill's place on disk, and the name that its history is kept under. */
export interface SkillLocation {
  name: string;
  /** The skill's folder, with symlinks resolved. */
  dir: string;
}

/** A name is looked for here before the whole project is searched. */
const SKILL_HOMES = ["skills", ".agents/skills", ".claude/skills"];

function skillAt(root: string, path: string): SkillLocation {
  const dir = Deno.realPathSync(path);
  if (dir !== root) return { name: basename(dir), dir };
  // The root folder of a clone can have any name, so the frontmatter's name is used.
  const name = nameIn(readSkillText(dir));
  return { name: name ?? basename(dir), dir };
}

/** The skills of this name in `SKILL_HOMES`, or at the project's root. */
export function skillsNamed(root: string, name: string): SkillLocation[] {
  if (/^\.*$|[\\/\0]/.test(name)) return [];
  const housed = SKILL_HOMES.map((home) => join(root, home, name)).filter(holdsSkill);
  const atRoot = holdsSkill(root) ? [skillAt(root, root)] : [];
  return [
    ...housed.map((dir) => skillAt(root, dir)),
    ...atRoot.filter((member) => member.name === name),
  ];
}

function matchesOf(root: string, target: string): SkillLocation[] {
  const path = resolve(target);
  const dir = isSkillFile(basename(path)) ? dirname(path) : path;
  if (holdsSkill(dir)) return [skillAt(root, dir)];
  const [housed] = skillsNamed(root, target);
  return housed ? [housed] : allSkills(root).filter(({ name }) => name === target);
}

/** Finds a skill by its path or name. Returns undefined unless exactly one skill matches. */
export function lookUpSkill(root: string, target: string): SkillLocation | undefined {
  const matches = matchesOf(root, target);
  return matches.length === 1 ? matches[0] : undefined;
}

export function findSkill(root: string, target: string): SkillLocation {
  const matches = matchesOf(root, target);
  if (matches.length === 1) return matches[0];
  if (matches.length > 1) {
    throw new InputError(
      `Several skills are named ${quoted(target)}: ` +
        `${listed(matches.map(({ dir }) => displayPath(dir)))}. Give the path of one.`,
    );
  }
  const next = suggestion(
    target,
    allSkills(root).map(({ name }) => name),
    `Give the path of the folder that holds its ${SKILL_FILE}.`,
  );
  throw new InputError(
    `Cannot find the skill ${quoted(target)}: there is no ${SKILL_FILE} at that path, ` +
      `or in a folder of that name in the project. ${next}`,
  );
}

/** Every skill in the project, each once. */
export function allSkills(root: string): SkillLocation[] {
  return skillFoldersIn(root).map((dir) => skillAt(root, dir));
}

/**
 * The subfolders in which an agent's dot-folder holds skills. The others hold settings and caches.
 */
const HOME = /^(skills?|plugins|extensions)$/;
const SEARCHED_WHOLE = [".agents", ".claude"];
const INSTALLED = ["node_modules", "site-packages", ".git"];
const OWN_WORKSPACE = /^skilltrack-[0-9a-f]{8,}$/;

/** Whether a folder is where skill-creator keeps a skill's trials, and old copies of it. */
function isCreatorWorkspace(dir: string): boolean {
  const original = dir.replace(/-workspace$/, "");
  if (original === dir) return false;
  // The suffix alone proves nothing: a real skill can be called google-workspace.
  if (holdsSkill(dir)) {
    return holdsSkill(original) && nameIn(readSkillText(dir)) === basename(original);
  }
  return holdsSkill(original) ||
    entriesOf(dir).some(({ name }) => /^(iteration-\d+|skill-snapshot)/.test(name));
}

/**
 * The folders at or below `top` that hold a skill, each once, with symlinks resolved.
 * The search stops early once `isLast` is true of a folder that it found.
 */
export function skillFoldersIn(top: string, isLast?: (dir: string) => boolean): string[] {
  let isDone = false;
  const found = new Set<string>();
  const searched = new Set<string>();

  function search(dir: string, onlyHomes: boolean): void {
    if (searched.has(dir)) return;
    searched.add(dir);
    const entries = entriesOf(dir);
    // A folder with its own .git is another project or a worktree, unless it is a submodule.
    if (dir !== top && entries.some(({ name }) => name === ".git") && !isSubmodule(dir)) return;
    for (const { name, isFile, isDirectory, isSymlink } of entries) {
      if (isDone) return;
      if (isFile || INSTALLED.includes(name) || (onlyHomes && !HOME.test(name))) continue;
      const path = join(dir, name);
      if (!isDirectory && !statOf(path)?.isDirectory) continue;
      const isDotFolder = name.startsWith(".") && !SEARCHED_WHOLE.includes(name) &&
        !HOME.test(basename(dir));
      if (OWN_WORKSPACE.test(name) || isCreatorWorkspace(path)) continue;
      const real = isSymlink ? Deno.realPathSync(path) : path;
      if (!isDotFolder && holdsSkill(real)) {
        found.add(real);
        isDone = isLast?.(real) ?? false;
      }
      // Skills below evals/ are fixtures.
      if (name === "evals") continue;
      if (!isSymlink || (HOME.test(name) && isInside(top, real))) search(real, isDotFolder);
    }
  }

  if (holdsSkill(top)) found.add(top);
  search(top, false);
  return [...found];
}
