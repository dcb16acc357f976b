import { InputError } from "../support/errors.ts";
import { entriesOf, isFile, statOf } from "../support/files.ts";
import { basename, dirname, join, resolve } from "../support/paths.ts";
import { suggestion } from "../support/spelling.ts";
import { quoted } from "../support/text.ts";
import { nameIn } from "./frontmatter.ts";
import { readSkillText, SKILL_FILE } from "./skill.ts";

/** A skill's place on disk, and the name that its history is kept under. */
export interface SkillLocation {
  name: string;
  /** With symlinks resolved. */
  dir: string;
}

const SKILL_HOMES = ["skills", ".agents/skills", ".claude/skills"];
const HIDDEN_HOMES = [".agents", ".claude"];
const NOT_SEARCHED = ["node_modules", "evals"];

const holdsSkill = (dir: string): boolean => isFile(join(dir, SKILL_FILE));

function skillAt(root: string, path: string): SkillLocation {
  const dir = Deno.realPathSync(path);
  if (dir !== root) return { name: basename(dir), dir };
  // A clone can be put in a folder of any name.
  const name = nameIn(readSkillText(dir));
  return { name: name ?? basename(dir), dir };
}

/** The skills that a name refers to in this project. */
export function skillsNamed(root: string, name: string): SkillLocation[] {
  if (/^\.*$|[\\/\0]/.test(name)) return [];
  const housed = SKILL_HOMES.map((home) => join(root, home, name)).filter(holdsSkill);
  const atRoot = holdsSkill(root) ? [skillAt(root, root)] : [];
  return [
    ...housed.map((dir) => skillAt(root, dir)),
    ...atRoot.filter((member) => member.name === name),
  ];
}

/** The skill at a path, or of a name; nothing if there is none. */
export function lookUpSkill(root: string, target: string): SkillLocation | undefined {
  const path = resolve(target);
  const dir = basename(path) === SKILL_FILE ? dirname(path) : path;
  return holdsSkill(dir) ? skillAt(root, dir) : skillsNamed(root, target)[0];
}

export function findSkill(root: string, target: string): SkillLocation {
  const member = lookUpSkill(root, target);
  if (member) return member;
  const names = SKILL_HOMES.map((home) => join(root, home)).filter((home) =>
    statOf(home)?.isDirectory
  )
    .flatMap((home) =>
      entriesOf(home).map(({ name }) => name).filter((name) => holdsSkill(join(home, name)))
    );
  const next = suggestion(
    target,
    names,
    `Give the path of the folder that holds its ${SKILL_FILE}.`,
  );
  throw new InputError(
    `Cannot find the skill ${quoted(target)}: there is no ${SKILL_FILE} at that path, ` +
      `or under that name in ${SKILL_HOMES.map((home) => `${home}/`).join(", ")}. ${next}`,
  );
}

/** Every skill in the project, each once. */
export function allSkills(root: string): SkillLocation[] {
  const found = new Map<string, SkillLocation>();
  const visit = (dir: string, descend: boolean): void => {
    if (holdsSkill(dir)) {
      const member = skillAt(root, dir);
      found.set(member.dir, member);
    }
    if (!descend) return;
    for (const { name, isDirectory, isSymlink } of entriesOf(dir)) {
      if (
        NOT_SEARCHED.includes(name) ||
        (name.startsWith(".") && !HIDDEN_HOMES.includes(name))
      ) continue;
      // A folder with its own .git is another project, or a worktree of this one.
      const isOwn = isDirectory && !statOf(join(dir, name, ".git"));
      if (isDirectory || isSymlink) visit(join(dir, name), isOwn);
    }
  };
  visit(root, true);
  return [...found.values()];
}
