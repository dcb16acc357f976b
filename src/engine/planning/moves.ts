// Which skill another one used to be, going by git's detection of renamed files.
import type { SkillLocation } from "../../skills/find.ts";
import { isSkillFile } from "../../skills/skill.ts";
import { defaultSuitePaths } from "../../suites/find.ts";
import { git, repositoryAt } from "../../support/git.ts";
import { highest } from "../../support/numbers.ts";
import { basename, dirname, isInside, pathFrom } from "../../support/paths.ts";
import { type Rename, renamesSince } from "../../support/renamedFiles.ts";

/** Unrelated skills often have the same copy of such a file. */
const BOILERPLATE = /^(licen[cs]e|copying|notice|\.git)/i;

/** The repository that sees a skill move. If the skill is a submodule, that is the outer one. */
export function repositoryAround(root: string, dir: string): string | undefined {
  return repositoryAt(dir === root ? dir : dirname(dir));
}

/** The one of the skills that are `gone` whose files were most clearly renamed to `member`'s. */
export function movedFrom(
  root: string,
  member: SkillLocation,
  gone: SkillLocation[],
  renames: Rename[],
): SkillLocation | undefined {
  const ownerOf = (skill: SkillLocation): (path: string) => boolean => {
    // A skill at the project's root does not own every file below it.
    const places = [...skill.dir === root ? [] : [skill.dir], ...defaultSuitePaths(root, skill)];
    return (path) => dirname(path) === skill.dir || places.some((place) => isInside(place, path));
  };
  const isOwn = ownerOf(member);
  const received = renames.filter(({ to }) => isOwn(to) && !BOILERPLATE.test(basename(to)));
  return highest(gone, (skill) => {
    const files = received.map(({ from }) => from).filter(ownerOf(skill));
    if (files.length === 0) return undefined;
    // SKILL.md counts for more than all other files together.
    return files.length + (files.some((path) => isSkillFile(basename(path))) ? received.length : 0);
  });
}

/** Whether git shows that the skill that lay in `former.dir`, at any time, became `member`. */
export async function wasRenamed(
  root: string,
  former: SkillLocation,
  member: SkillLocation,
): Promise<boolean> {
  const top = repositoryAround(root, member.dir);
  if (!top || !isInside(top, former.dir)) return false;
  const folder = `:(literal)${pathFrom(top, former.dir)}`;
  const isInHead = await git(top, ["ls-tree", "HEAD", "--", folder]);
  // The last commit that touched a folder that is gone is the one that took it away.
  const removal = isInHead ? undefined : await git(top, ["rev-list", "-1", "HEAD", "--", folder]);
  const renames = await renamesSince(top, removal ? `${removal}^` : "HEAD");
  return movedFrom(root, member, [former], renames) !== undefined;
}
