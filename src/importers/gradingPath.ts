import { resolve } from "../support/paths.ts";

/** What the path of a grading.json says of it. */
export interface Place {
  /** The eval's name. */
  name: string;
  variant: string;
  /** Set if nothing marks the name as an eval's: it is only the nearest one. */
  isGuess?: boolean;
}

const WITH_SKILL = "with_skill";
const EVAL = /^eval-(?!(results|workspace|runs|outputs)$)/;
const VARIANT = /^((with|without|no|old)[_-]skill([_-].+)?|new[_-]skill|baseline)$/i;
/** An eval and its variant in one name, as in `eval-1-without_skill`. */
const JOINED = /^(.+)[._-](with(?:out)?[_-]skill|(?:no|old|new)_skill)$/i;
/** These set apart neither evals nor variants. */
const REPEAT = /^((run|trial|attempt|repeat)[_-]?\d+|outputs?|)$/i;
const NUMBER = /^\d+$/;
const CONTAINER = /^iteration[_-]?\d+$|(workspace|results|runs|evals)$/i;

/** Reads the eval and the variant from the folders, which people nest in either order. */
export function placeOf(path: string): Place {
  const parts = resolve(path).split(/[\\/]/);
  const stem = parts.pop()!.replace(/\.json$/i, "").replace(/[._-]?grading[._-]?/i, "");
  const all = [...parts, NUMBER.test(stem) ? "" : stem].filter((name) => !REPEAT.test(name));
  // What lies above the iteration, or far above the file, is only where the project is kept.
  const top = all.slice(0, -1).findLastIndex((name) => CONTAINER.test(name) && !EVAL.test(name));
  let names = all.slice(top + 1).slice(-3);
  if (!names.some((name) => VARIANT.test(name))) {
    names = names.flatMap((name) => JOINED.exec(name)?.slice(1) ?? name);
  }

  const variantAt = names.findLastIndex((name) => VARIANT.test(name));
  const labelledAt = names.findLastIndex((name) => EVAL.test(name));
  if (variantAt < 0 && labelledAt < 0) {
    return { name: names.at(-1) ?? "grading", variant: WITH_SKILL, isGuess: true };
  }
  const below = names[variantAt + 1];
  const isBelow = below !== undefined && (variantAt === 0 || !NUMBER.test(below));
  const evalAt = labelledAt >= 0 ? labelledAt : variantAt + (isBelow ? 1 : -1);
  const start = Math.min(...[evalAt, variantAt].filter((i) => i >= 0));
  const variant = names.filter((name, i) => i >= start && i !== evalAt && !NUMBER.test(name))
    .join("/").replace(/with-skill/i, WITH_SKILL);
  return { name: names[evalAt] ?? "grading", variant: variant || WITH_SKILL, isGuess: evalAt < 0 };
}
