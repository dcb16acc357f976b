import { InputError } from "../support/errors.ts";
import { isInside } from "../support/paths.ts";
import { allSkills, type SkillLocation } from "./find.ts";
import { readSkill } from "./read.ts";
import type { Skill } from "./skill.ts";

/** The project's other skills by name, as an agent that is offered them would find them. */
export async function siblingsOf(
  member: SkillLocation,
  root: string,
  suitePath: string,
  warn: (message: string) => void,
): Promise<Map<string, Skill>> {
  const siblings = new Map<string, Skill>();
  for (const { name, dir } of allSkills(root)) {
    if (dir === member.dir || name === member.name || isInside(suitePath, dir)) continue;
    try {
      const skill = await readSkill(dir, root, suitePath);
      siblings.set(skill.name ?? name, skill);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      warn(`The skill ${name} is not offered beside ${member.name}. ${error.message}`);
    }
  }
  return siblings;
}
