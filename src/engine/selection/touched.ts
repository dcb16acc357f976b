import type { SkillLocation } from "../../skills/find.ts";
import { linkTargetsIn } from "../../skills/links.ts";
import { defaultSuitePaths, triggerFilesOf } from "../../suites/find.ts";
import { entriesOf, readBytes, statOf } from "../../support/files.ts";
import { listedByGit, type MergeBase } from "../../support/gitChanges.ts";
import { realPathOf } from "../../support/ignored.ts";
import { LIMITS } from "../../support/limits.ts";
import { basename, dirname, join, pathFrom, resolve } from "../../support/paths.ts";

/**
 * Patterns for `git grep` that find `../` in UTF-8, and in UTF-16, which has a NUL by each
 * character.
 */
const UPWARD = ["-e", "\\.\\./", "-e", "\\.[^ -~]\\.[^ -~]/"];

function upFrom(path: string): string[] {
  const parent = dirname(path);
  return parent === path ? [path] : [path, ...upFrom(parent)];
}

/** Tells whether a path is one of `paths`, holds one, or lies in one, as in a submodule. */
function overlapWith(paths: string[]): (path: string) => boolean {
  const [own, holders] = [new Set(paths), new Set(paths.flatMap(upFrom))];
  return (path) => holders.has(path) || upFrom(path).some((folder) => own.has(folder));
}

/**
 * The skills that the changed files may affect. It may give too many, but never too few. For speed,
 * it has git search the files, and reads no skill itself.
 */
export async function touchedSkills(
  root: string,
  skills: SkillLocation[],
  { top, changed }: MergeBase,
): Promise<SkillLocation[]> {
  if (changed.length === 0) return [];
  const paths = await withSymlinks(top, changed);
  const dirs = new Set(skills.map(({ dir }) => dir));
  const [suites, linkers] = await Promise.all([
    suitesNaming(top, paths),
    skillsLinkingTo(overlapWith(paths), top, root, dirs),
  ]);
  const inputs = [...paths, ...suites];

  const isTouched = overlapWith(inputs);
  const outsideSkills = inputs.filter((path) =>
    !upFrom(path).some((up) => up !== root && dirs.has(up))
  );
  // A deleted suite cannot be looked up, so it is recognized by a folder with the skill's name.
  const folders = new Set(
    outsideSkills.flatMap((path) => pathFrom(root, dirname(path)).split("/")),
  );
  // Looking up every skill's suite is slow. It is skipped if no changed path could be a suite's.
  const mayBeSuite = outsideSkills.some((path) => /eval|trigger/.test(path.slice(top.length)));
  const hasTouchedSuite = (skill: SkillLocation): boolean =>
    folders.has(skill.name) ||
    mayBeSuite &&
      [...defaultSuitePaths(root, skill), ...triggerFilesOf(root, skill)].some(isTouched);
  return skills.filter((skill) =>
    isTouched(skill.dir) || linkers.has(skill.dir) || hasTouchedSuite(skill)
  );
}

/** The paths, and the symlinks that lead to them. */
async function withSymlinks(top: string, changed: string[]): Promise<string[]> {
  const links = (await listedByGit(top, ["ls-files", "-z", "--stage"]))
    .filter((entry) => entry.startsWith("120000"))
    .map((entry) => resolve(top, entry.slice(entry.indexOf("\t") + 1)))
    .filter((link) => !changed.includes(link) && isSymlink(link))
    .map((link) => ({ link, target: resolve(dirname(link), Deno.readLinkSync(link)) }));
  const paths = new Set(changed);
  for (let size = 0; size < paths.size;) {
    size = paths.size;
    const isChanged = overlapWith([...paths]);
    for (const { link, target } of links) if (isChanged(target)) paths.add(link);
  }
  return [...paths];
}

/** What git lists as a symlink may be a plain file on Windows, or missing in a sparse checkout. */
function isSymlink(path: string): boolean {
  try {
    return Deno.lstatSync(path).isSymlink;
  } catch (error) {
    if (error instanceof Deno.errors.NotFound) return false;
    throw error;
  }
}

/**
 * The JSON files with a string that ends in the name of a changed file, or of a folder above one.
 */
async function suitesNaming(top: string, paths: string[]): Promise<string[]> {
  const names = new Set(
    paths.flatMap(upFrom).filter((path) => path.length > top.length).map((path) => basename(path)),
  );
  // Each character may be escaped in JSON, or have a NUL beside it in UTF-16.
  const patterns = [...names].map((name) =>
    [...name].map((char) => /[\w-]/.test(char) ? char : char === "." ? "\\." : '[^"]*')
      .join("[^ -~]?") + '([/\\]|[^ -~])*"'
  );
  const suites = ["*.json", ":!*.agenthood/*"];
  return await filesMatching(top, ["-E", "-f", "-", "--", ...suites], patterns.join("\n"));
}

async function filesMatching(top: string, args: string[], stdin?: string): Promise<string[]> {
  const grep = ["grep", "-lz", "--no-color", "--recurse-submodules"];
  const found = await listedByGit(top, [...grep, ...args], stdin);
  return found.map((path) => resolve(top, path));
}

/**
 * The folders of the skills whose links lead to a changed path, directly or through other files.
 */
async function skillsLinkingTo(
  isChanged: (path: string) => boolean,
  top: string,
  root: string,
  dirs: Set<string>,
): Promise<Set<string>> {
  // A skill's own file can link out of it only with `../`.
  const upward = await filesMatching(top, ["-G", ...UPWARD]);
  const targetsOf = (path: string, skillDir?: string): string[] => {
    const info = statOf(path);
    if (info?.isDirectory) {
      const isLoop = upFrom(realPathOf(dirname(path))).includes(realPathOf(path));
      return isLoop ? [] : entriesOf(path).map(({ name }) => join(path, name));
    }
    if (!info?.isFile || info.size > LIMITS.skillBytes) return [];
    return linkTargetsIn({ path, bytes: readBytes(path, LIMITS.skillBytes) }, path, skillDir);
  };

  // Skills share what they link to, so each such file is read once.
  const known = new Map<string, string[]>();
  const linkers = new Set<string>();
  for (const file of upward) {
    for (const dir of upFrom(file).filter((up) => dirs.has(up) && !linkers.has(up))) {
      const above = upFrom(dir);
      const reached = new Set(targetsOf(file, dir));
      for (const path of reached) {
        const ups = upFrom(path);
        if (above.includes(path) || ups.includes(dir) || !ups.includes(root)) continue;
        if (isChanged(path)) {
          linkers.add(dir);
          break;
        }
        if (!known.has(path)) known.set(path, targetsOf(path));
        for (const target of known.get(path)!) reached.add(target);
      }
    }
  }
  return linkers;
}
