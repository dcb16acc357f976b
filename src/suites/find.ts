import type { SkillLocation } from "../skills/find.ts";
import { holdsSkill } from "../skills/skill.ts";
import { holdsTriggers, TRIGGER_FILES } from "../skills/withheld.ts";
import { InputError } from "../support/errors.ts";
import { isFile, statOf } from "../support/files.ts";
import { basename, dirname, displayPath, isInside, join, resolve } from "../support/paths.ts";
import { jsonIfValid, type SuiteLocations } from "./format.ts";
import { isSuite, SUITE_FORMATS } from "./registry.ts";

/** Where a skill's suite is looked for, in order. The first two are the usual places. */
export function defaultSuitePaths(root: string, member: SkillLocation): string[] {
  const all = locationsOf(root, member);
  return [...all.flatMap(({ usual = [] }) => usual), ...all.flatMap(({ other = [] }) => other)];
}

/** The trigger files that a skill has, in order of preference. */
export function triggerFilesOf(root: string, member: SkillLocation): string[] {
  const named = locationsOf(root, member).flatMap(({ triggers }) => triggers?.() ?? []);
  return [...named, ...defaultSuitePaths(root, member)].filter(isFile).filter((path) => {
    if (basename(path).startsWith("trigger")) return true;
    // Other suites also have names such as eval_set.json, so the content decides. A broken file
    // with such a name is kept in the list, so that the user is told what is wrong with it.
    const json = jsonIfValid(path);
    return json === undefined ? named.includes(path) : holdsTriggers(json);
  });
}

function locationsOf(root: string, member: SkillLocation): SuiteLocations[] {
  const place = { ...member, root, plugin: pluginOf(root, member.dir) };
  return SUITE_FORMATS.map((format) => format.locations(place));
}

/** The path of a skill's suite, or of its trigger suite. Undefined if it has none. */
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
