// Reads a version of a skill from a folder.
import { InputError } from "../support/errors.ts";
import {
  encode,
  encodingOf,
  type Found,
  isFile,
  readText,
  readTree,
  type TreeFile,
} from "../support/files.ts";
import { executableInGit, repositoryAt } from "../support/git.ts";
import { ignoredByGit, realPathOf, trackedByGit } from "../support/ignored.ts";
import { LIMITS } from "../support/limits.ts";
import {
  basename,
  dirname,
  displayPath,
  isAt,
  isHidden,
  isInside,
  join,
  pathFrom,
  resolve,
} from "../support/paths.ts";
import { allSkills, type SkillLocation } from "./find.ts";
import {
  isOnDisk,
  linkedFiles,
  markdownLinksIn,
  ownPathsNamedIn,
  type ReadingPlace,
} from "./links.ts";
import {
  allFilesOf,
  isSkillFile,
  NO_VERSION,
  readSkillText,
  type Skill,
  SKILL_FILE,
  skillFileIn,
  skillOf,
  versionIn,
  type WithheldFile,
} from "./skill.ts";
import {
  isOwnOutput,
  isPrivate,
  isSuiteFile,
  suiteFolderTest,
  WITHHELD_BECAUSE,
} from "./withheld.ts";

const ROOT_SKILL_FOLDERS = ["references", "scripts", "assets"];

/**
 * Reads the skill in `dir`, and the files that it links to. It leaves out suites and their folders,
 * dot-files that git does not track, ignored files and our own reports.
 */
export async function readSkill(
  dir: string,
  root: string,
  suitePath?: string,
  checkOut?: ReadingPlace["checkOut"],
  os: typeof Deno.build.os = Deno.build.os,
): Promise<Skill> {
  const place = { dir, root, suitePath, checkOut };
  const { files, leftOut } = await readOwnFiles(place);
  // Links in dot-files are not followed. Such files usually hold a tool's settings, and the paths
  // in them are not meant for the agent.
  const visible = files.filter(({ path }) => !isHidden(path));
  const withheld = namedAmong(leftOut, visible, dir);
  const linked = await linkedFiles(visible, place, (file) => withheld.push(file));
  if (os === "windows") await takeModesFromGit([...files, ...linked], checkOut);
  return { ...await skillOf(files, linked), withheld };
}

async function readOwnFiles(
  place: ReadingPlace,
): Promise<{ files: TreeFile[]; leftOut: WithheldFile[] }> {
  const { dir, root } = place;
  const text = readSkillText(dir);
  const main = skillFileIn(dir);
  const belongs = dir === root ? partOfRootSkill(text) : () => true;
  const isIgnored = ignoreRules(dir);
  const isTracked = trackedDotFiles(place);
  const isInSuiteFolder = suiteFolderTest(place);

  async function reasonToLeaveOut(found: Found): Promise<string | undefined> {
    const { path, real } = found;
    if (isInSuiteFolder(real) || isEvalsFolder(dir, found)) return WITHHELD_BECAUSE.answers;
    if (/__pycache__$|(^|\/)\.(git|agenthood)$/.test(path)) return WITHHELD_BECAUSE.generated;
    if (!belongs(found)) return WITHHELD_BECAUSE.notLinked;
    if (await isIgnored(found)) return WITHHELD_BECAUSE.ignored;
    if (isHidden(path) && !await isTracked(found)) return WITHHELD_BECAUSE.untracked;
  }

  const leftOut: WithheldFile[] = [];
  const all = await readTree(dir, "", async (found) => {
    const reason = found.path === main ? undefined : await reasonToLeaveOut(found);
    if (reason) leftOut.push({ path: found.path, reason });
    else if (!isHidden(found.path)) refuseUnsafeSymlink(found, place);
    return !reason;
  });

  const files: TreeFile[] = [];
  for (const file of all) {
    const { path, bytes } = file;
    if (path === main) {
      // An agent looks only for the name SKILL.md, and reads that file as UTF-8.
      const utf8 = encodingOf(bytes) === "utf-8" ? bytes : encode(text);
      files.push({ ...file, path: SKILL_FILE, bytes: utf8 });
    } else if (isSuiteFile(file)) leftOut.push({ path, reason: WITHHELD_BECAUSE.answers });
    else if (isOwnOutput(file)) leftOut.push({ path, reason: WITHHELD_BECAUSE.generated });
    else files.push(file);
  }
  return { files, leftOut };
}

function refuseUnsafeSymlink({ path, real }: Found, { dir, root }: ReadingPlace): void {
  const home = [dir, root].find((home) => isInside(home, real));
  if (home !== undefined && !isPrivate(pathFrom(home, real))) return;
  throw new InputError(
    `${displayPath(join(dir, path))} links to ` +
      `${home ? "a dot-file" : "a place outside the project"}. ` +
      "Copy what it points at into the skill, or remove the link.",
  );
}

/** Tells whether git tracks a dot-file, or some file in a dot-folder. */
function trackedDotFiles({ dir, checkOut }: ReadingPlace): (found: Found) => Promise<boolean> {
  // Git is asked only when a dot-file is met, and then once for each repository.
  const lists = new Map<string, string[]>();
  return async ({ path, real }) => {
    // A tracked symlink could lead to an untracked file of keys, so none is followed.
    if (real !== join(dir, path)) return false;
    if (checkOut) return true;
    const top = repositoryAt(dirname(real));
    if (top === undefined) return false;
    const folder = isInside(dir, top) ? top : dir;
    if (!lists.has(folder)) lists.set(folder, await trackedByGit(folder));
    const name = pathFrom(folder, real).normalize();
    return lists.get(folder)!.some((tracked) => isAt(tracked, name));
  };
}

/** The files that were left out, and that the skill's text names. */
function namedAmong(leftOut: WithheldFile[], files: TreeFile[], dir: string): WithheldFile[] {
  if (leftOut.length === 0) return [];
  return ownPathsNamedIn(files, leftOut.map(({ path }) => path), dir).flatMap((named) => {
    const match = leftOut.find(({ path }) => isAt(named, path));
    return match && isOnDisk(join(dir, named)) ? [{ path: named, reason: match.reason }] : [];
  });
}

/** Windows has no executable bit, and a version must have one hash on every system. */
async function takeModesFromGit(
  files: TreeFile[],
  checkOut: ReadingPlace["checkOut"],
): Promise<void> {
  const ask = checkOut ?? executableInGit;
  const executables = new Set(await ask(files.map(({ source }) => source!)));
  for (const file of files) file.executable = executables.has(file.source!);
}

/** On a disk that ignores case, a suite is found in `Evals/` too. */
function isEvalsFolder(dir: string, { path, real }: Found): boolean {
  return path.toLowerCase() === "evals" && real === realPathOf(join(dir, "evals"));
}

/** A skill at the project's root has only its resource folders and the files that it links to. */
function partOfRootSkill(text: string): (found: Found) => boolean {
  const links = markdownLinksIn(text);
  return ({ path, isDirectory }) =>
    ROOT_SKILL_FOLDERS.includes(path.split("/")[0]) ||
    links.some((link) => isDirectory ? link.startsWith(`${path}/`) : link === path);
}

/** Applies each .gitignore inside the skill; the deepest one with a matching rule decides. */
function ignoreRules(dir: string): (found: Found) => Promise<boolean> {
  type Rules = { test(path: string): { ignored: boolean; unignored: boolean } };
  const cache = new Map<string, Rules | undefined>();

  async function rulesIn(folder: string): Promise<Rules | undefined> {
    if (!cache.has(folder)) {
      const path = join(dir, folder, ".gitignore");
      // Loading the library takes 20 ms, and most skills have no rules.
      const ignore = isFile(path) ? (await import("ignore")).default : undefined;
      cache.set(folder, ignore?.({ ignoreCase: false }).add(readText(path, LIMITS.skillBytes)));
    }
    return cache.get(folder);
  }

  return async ({ path, isDirectory }) => {
    const parts = path.split("/");
    for (let depth = parts.length - 1; depth >= 0; depth--) {
      const rules = await rulesIn(parts.slice(0, depth).join("/"));
      const result = rules?.test(parts.slice(depth).join("/") + (isDirectory ? "/" : ""));
      if (result?.ignored || result?.unignored) return result.ignored;
    }
    return false;
  };
}

/** The version in a skill's frontmatter, without reading the rest of it. */
export function readVersion(dir: string): string {
  return versionIn(readSkillText(dir)) ?? NO_VERSION;
}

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
      // A linked SKILL.md would offer a skill twice. A link into the skill under test would put
      // today's files into a trial of an older version.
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

/**
 * Adds today's ignored files, such as credentials, to a committed version. No commit has them, and
 * without them that version would fail for a reason that has nothing to do with an edit.
 */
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
