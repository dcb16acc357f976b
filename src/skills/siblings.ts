import { InputError } from "../support/errors.ts";
import { realPathOf } from "../support/ignored.ts";
import { basename, isInside } from "../support/paths.ts";
import { allSkills, type SkillLocation } from "./find.ts";
import { readSkill } from "./read.ts";
import { isSkillFile, type Skill } from "./skill.ts";

/**
 * The project's other skills by name, as an agent that is offered them would find them.
 * `skills` and `read` stand in for the work tree, to give those of another commit.
 */
export async function siblingsOf(
  member: SkillLocation,
  root: string,
  suitePath: string,
  warn: (message: string) => void,
  skills: SkillLocation[] = allSkills(root),
  read = (dir: string): Promise<Skill> => readSkill(dir, root, suitePath),
): Promise<Map<string, Skill>> {
  const siblings = new Map<string, Skill>();
  const ownDir = realPathOf(member.dir);
  for (const { name, dir } of skills) {
    if (dir === member.dir || name === member.name || isInside(suitePath, dir)) continue;
    try {
      const skill = await read(dir);
      // A copy would offer a skill twice, or put today's files in a trial of another version.
      const linked = skill.linked.filter(({ path, source }) =>
        !isSkillFile(basename(path)) && !isInside(ownDir, source!)
      );
      siblings.set(skill.name ?? name, { ...skill, linked });
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      warn(`The skill ${name} is not offered beside ${member.name}. ${error.message}`);
    }
  }
  return siblings;
}
