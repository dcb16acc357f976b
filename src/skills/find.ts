import { InputError } from "../support/errors.ts";
import { basename, dirname, displayPath, join, resolve } from "../support/paths.ts";
import { suggestion } from "../support/spelling.ts";
import { listed, quoted } from "../support/text.ts";
import { nameIn } from "./frontmatter.ts";
import { holdsSkill, isSkillFile, readSkillText, SKILL_FILE } from "./skill.ts";
import { skillFoldersIn } from "./walk.ts";

/** A skill's place on disk, and the name that its history is kept under. */
export interface SkillLocation {
  name: string;
  /** With symlinks resolved. */
  dir: string;
}

/** A name is looked for here before the whole project is searched. */
const SKILL_HOMES = ["skills", ".agents/skills", ".claude/skills"];

function skillAt(root: string, path: string): SkillLocation {
  const dir = Deno.realPathSync(path);
  if (dir !== root) return { name: basename(dir), dir };
  // A clone can be put in a folder of any name.
  const name = nameIn(readSkillText(dir));
  return { name: name ?? basename(dir), dir };
}

/** The skills of a name in the usual homes. */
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

/** The skill at a path, or of a name; nothing unless there is exactly one. */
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
