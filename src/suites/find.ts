import type { SkillLocation } from "../skills/find.ts";
import { holdsSkill } from "../skills/skill.ts";
import { holdsTriggers, TRIGGER_FILES } from "../skills/triggerFiles.ts";
import { skillFoldersIn } from "../skills/walk.ts";
import { InputError } from "../support/errors.ts";
import { isFile, statOf } from "../support/files.ts";
import { readJson } from "../support/json.ts";
import { basename, dirname, displayPath, isInside, join, resolve } from "../support/paths.ts";
import { isObject } from "../support/values.ts";
import { isSuite } from "./cases/folders.ts";

/** Folders that hold a folder of tests for each skill. */
const TEST_FOLDERS = ["testing", "tests", "test", "evals"];

const suitesIn = (
  dir: string,
): string[] => [join(dir, "evals", "evals.json"), join(dir, "evals.json")];

/** Where a member's suite is looked for, in order. The first two are the usual places. */
export function defaultSuitePaths(root: string, member: SkillLocation): string[] {
  const [own, beside] = suitesIn(member.dir);
  const plugin = pluginOf(root, member.dir);
  return [
    own,
    join(root, "evals", "benchmarks", `${member.name}.json`),
    beside,
    ...[...new Set([plugin ?? root, root])].flatMap((base) =>
      TEST_FOLDERS.flatMap((folder) => suitesIn(join(base, folder, member.name)))
    ),
    ...plugin ? suitesIn(plugin).filter((path) => isFile(path) && isFor(member, path, plugin)) : [],
    // Folders of Claude's cases.
    join(member.dir, "evals"),
    ...plugin && isSuite(join(plugin, "evals")) && isAlone(member, plugin)
      ? [join(plugin, "evals")]
      : [],
  ];
}

/** A member's trigger files, in order of preference. They lie where its suite may. */
export function triggerFilesOf(root: string, member: SkillLocation): string[] {
  const plugin = pluginOf(root, member.dir);
  const homes = [
    member.dir,
    ...TEST_FOLDERS.map((folder) => join(member.dir, folder)),
    ...[...new Set([plugin ?? root, root])].flatMap((base) =>
      TEST_FOLDERS.map((folder) => join(base, folder, member.name))
    ),
    ...plugin && isAlone(member, plugin) ? [plugin] : [],
  ];
  const named = homes.flatMap((home) => [join(home, "evals"), home])
    .flatMap((dir) => TRIGGER_FILES.map((name) => join(dir, name)));
  // Other suites go by the vaguer names too. A broken file is kept, so that its fault is told.
  return [...named, ...defaultSuitePaths(root, member)].filter(isFile).filter((path) => {
    if (basename(path).startsWith("trigger")) return true;
    const json = jsonIn(path);
    return json === undefined ? named.includes(path) : holdsTriggers(json);
  });
}

/** Where a skill's usual suite is, or its trigger suite; nothing if it has none. */
export function suitePathOf(
  root: string,
  member: SkillLocation,
  triggers: boolean,
): string | undefined {
  return (triggers ? triggerFilesOf : defaultSuitePaths)(root, member).find(isSuite);
}

/** The folder whose `skills/` a skill is in, which may be the project's root. */
function pluginOf(root: string, dir: string): string | undefined {
  const parent = dirname(dir);
  if (dir === root || !isInside(root, parent)) return undefined;
  return basename(dir) === "skills" && !holdsSkill(parent) ? parent : pluginOf(root, parent);
}

/** Whether a plugin's suite can only be this skill's: it says so, or there is no other. */
function isFor(member: SkillLocation, suitePath: string, plugin: string): boolean {
  const json = jsonIn(suitePath);
  return isObject(json) && json.skill_name === member.name || isAlone(member, plugin);
}

function isAlone({ name }: SkillLocation, plugin: string): boolean {
  const isOther = (dir: string): boolean => basename(dir) !== name;
  return !skillFoldersIn(plugin, isOther).some(isOther);
}

function jsonIn(suitePath: string): unknown {
  try {
    return readJson(suitePath);
  } catch (error) {
    // One broken file must not stop the skills that have suites of their own.
    if (error instanceof InputError) return undefined;
    throw error;
  }
}

/** The suite's file or folder, with symlinks resolved. */
export function findSuite(root: string, member: SkillLocation, chosen?: string): string {
  if (chosen !== undefined) {
    if (statOf(chosen)) return Deno.realPathSync(resolve(chosen));
    throw new InputError(`Cannot find the suite ${chosen}. Check the path given to --suite.`);
  }
  const places = defaultSuitePaths(root, member);
  const found = places.find(isSuite);
  if (!found) {
    const shared = join(pluginOf(root, member.dir) ?? member.dir, "evals");
    if (isSuite(shared)) {
      throw new InputError(
        `The cases in ${displayPath(shared)} may be for any of the plugin's skills. ` +
          `Give --suite with the folder that holds those for ${member.name}.`,
      );
    }
    const hint = triggerFilesOf(root, member).length > 0 ? "--triggers or " : "";
    throw new InputError(
      `${member.name} has no suite at ${places.slice(0, 2).map(displayPath).join(" or ")}. ` +
        `Give ${hint}--suite FILE, or write one with: skilltrack init ${displayPath(member.dir)}`,
    );
  }
  return realPathInProject(root, member, found);
}

/** The trigger suite's file, with symlinks resolved. */
export function findTriggers(root: string, member: SkillLocation): string {
  const [found] = triggerFilesOf(root, member);
  if (found) return realPathInProject(root, member, found);
  throw new InputError(
    `${member.name} has no trigger suite. Write ` +
      `${displayPath(join(member.dir, "evals", TRIGGER_FILES[0]))}, like this: ` +
      '[{"query": "...", "should_trigger": true}]',
  );
}

function realPathInProject(root: string, member: SkillLocation, found: string): string {
  const real = Deno.realPathSync(found);
  if (isInside(root, real) || isInside(member.dir, real)) return real;
  throw new InputError(
    `${
      displayPath(found)
    } links to a place outside the project. Copy it in, or give it with --suite.`,
  );
}
