import type { SkillLocation } from "../skills/find.ts";
import { InputError } from "../support/errors.ts";
import { isFile, statOf } from "../support/files.ts";
import { displayPath, isInside, join, resolve } from "../support/paths.ts";

/** Where a member's suite is looked for, in order. */
export function defaultSuitePaths(root: string, { dir, name }: SkillLocation): string[] {
  return [join(dir, "evals", "evals.json"), join(root, "evals", "benchmarks", `${name}.json`)];
}

/** The suite's file, with symlinks resolved. */
export function findSuite(root: string, member: SkillLocation, chosen?: string): string {
  if (chosen !== undefined) {
    if (statOf(chosen)) return Deno.realPathSync(resolve(chosen));
    throw new InputError(`Cannot find the suite ${chosen}. Check the path given to --suite.`);
  }
  const places = defaultSuitePaths(root, member);
  const found = places.find(isFile);
  if (!found) {
    throw new InputError(
      `${member.name} has no suite at ${places.map(displayPath).join(" or ")}. ` +
        `Give --suite FILE, or write one with: skilltrack init ${displayPath(member.dir)}`,
    );
  }
  const real = Deno.realPathSync(found);
  if (isInside(root, real) || isInside(member.dir, real)) return real;
  throw new InputError(
    `${
      displayPath(found)
    } links to a place outside the project. Copy it in, or give it with --suite.`,
  );
}
