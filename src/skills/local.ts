import { ignoredByGit, realPathOf } from "../support/ignored.ts";
import { resolve } from "../support/paths.ts";
import { allFilesOf, type Skill, SKILL_FILE, skillFileIn, skillOf } from "./skill.ts";

/**
 * The paths of a skill's files that git ignores, such as its credentials.
 * None if git ignores the skill as a whole.
 */
export async function localPathsOf(skill: Skill, dir: string, root: string): Promise<string[]> {
  const main = skillFileIn(dir) ?? SKILL_FILE;
  const placeOf = (path: string): string =>
    realPathOf(resolve(dir, path === SKILL_FILE ? main : path));
  const paths = allFilesOf(skill).map(({ path }) => path);
  const ignored = new Set(await ignoredByGit(paths.map(placeOf), root));
  return ignored.has(placeOf(SKILL_FILE)) ? [] : paths.filter((path) => ignored.has(placeOf(path)));
}

/** No commit has the files that git ignores, and a version that lacked them would look worse. */
export async function withLocalFiles(
  committed: Skill,
  current: Skill,
  dir: string,
  root: string,
): Promise<Skill> {
  const missing = new Set(await localPathsOf(current, dir, root));
  for (const { path } of allFilesOf(committed)) missing.delete(path);
  const [files, linked] = (["files", "linked"] as const)
    .map((kind) => [...committed[kind], ...current[kind].filter(({ path }) => missing.has(path))]);
  return skillOf(files, linked);
}
