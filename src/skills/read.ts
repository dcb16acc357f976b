import { InputError } from "../support/errors.ts";
import { encode, encodingOf, isFile, readText } from "../support/files.ts";
import { realPathOf } from "../support/ignored.ts";
import { LIMITS } from "../support/limits.ts";
import { displayPath, isHidden, isInside, join, pathFrom } from "../support/paths.ts";
import { type Found, readTree, type TreeFile } from "../support/tree.ts";
import { isOwnOutput, isPrivate } from "./excluded.ts";
import { versionIn } from "./frontmatter.ts";
import { linkedFiles, markdownLinksIn, type Place } from "./links.ts";
import {
  NO_VERSION,
  readSkillText,
  type Skill,
  SKILL_FILE,
  skillFileIn,
  skillOf,
} from "./skill.ts";
import { isTriggerFile } from "./triggerFiles.ts";

const ROOT_SKILL_FOLDERS = ["references", "scripts", "assets"];

/**
 * Reads the skill in `dir`, and the files that it links to. That leaves out its
 * answers (`evals/`, trigger files and `suitePath`), dot-files, ignored files and our own reports.
 */
export async function readSkill(
  dir: string,
  root: string,
  suitePath?: string,
  checkOut?: Place["checkOut"],
  os: typeof Deno.build.os = Deno.build.os,
): Promise<Skill> {
  const text = readSkillText(dir);
  const main = skillFileIn(dir);
  const belongs = dir === root ? partOfRootSkill(text) : () => true;
  const isIgnored = ignoreRules(dir);

  const files = await readTree(dir, "", async (found) => {
    const { path, real } = found;
    if (path !== main) {
      const isAnswers = (suitePath !== undefined && isInside(suitePath, real)) ||
        isInside(join(dir, "evals"), real) || isEvalsFolder(dir, found);
      if (isAnswers || isHidden(path) || path.endsWith("__pycache__")) return false;
      if (!belongs(found) || await isIgnored(found)) return false;
    }
    const home = [dir, root].find((home) => isInside(home, real));
    if (home === undefined || isPrivate(pathFrom(home, real))) {
      throw new InputError(
        `${displayPath(join(dir, path))} links to ` +
          `${home ? "a dot-file" : "a place outside the project"}. ` +
          "Copy what it points at into the skill, or remove the link.",
      );
    }
    return true;
  });
  const own = files.flatMap((file) => {
    if (file.path !== main) return isOwnOutput(file) || isTriggerFile(file) ? [] : [file];
    // An agent looks for this name alone, and reads it as UTF-8.
    const bytes = encodingOf(file.bytes) === "utf-8" ? file.bytes : encode(text);
    return [{ ...file, path: SKILL_FILE, bytes }];
  });
  const linked = await linkedFiles(own, { dir, root, suitePath, checkOut });
  if (os === "windows") await takeModesFromGit([...own, ...linked], checkOut);
  return skillOf(own, linked);
}

/** Windows has no executable bit, and a version must have one hash on every system. */
async function takeModesFromGit(files: TreeFile[], checkOut: Place["checkOut"]): Promise<void> {
  const ask = checkOut ?? (await import("../support/executables.ts")).executableInGit;
  const executables = new Set(await ask(files.map(({ source }) => source!)));
  for (const file of files) file.executable = executables.has(file.source!);
}

/** On a disk that ignores case, a suite is found in `Evals/` too. */
function isEvalsFolder(dir: string, { path, real }: Found): boolean {
  return path.toLowerCase() === "evals" && real === realPathOf(join(dir, "evals"));
}

/** A skill at the project's root is not the whole project. */
function partOfRootSkill(text: string): (found: Found) => boolean {
  const links = markdownLinksIn(text);
  return ({ path, isDirectory }) =>
    ROOT_SKILL_FOLDERS.includes(path.split("/")[0]) ||
    links.some((link) => isDirectory ? link.startsWith(`${path}/`) : link === path);
}

/** Applies each .gitignore inside the skill; the deepest that has a say decides. */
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
