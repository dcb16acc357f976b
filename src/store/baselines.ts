import type { Flags } from "../cli/flags.ts";
import { at, InputError } from "../support/errors.ts";
import { statOf } from "../support/files.ts";
import { readJson } from "../support/json.ts";
import { dirname, displayPath, isInside, join, resolve } from "../support/paths.ts";
import { quoted } from "../support/text.ts";
import { validate } from "../support/validate.ts";
import { type Baseline, BaselineSchema } from "../verdict/baseline.ts";
import type { Project } from "./project.ts";

export interface BaselineFile {
  path: string;
  stored?: Baseline;
}

/** The flag's baseline, else the one that the suite names, else the member's. */
export function baselinePath(
  project: Project,
  member: string,
  flags: Flags,
  inSuite?: string,
): string {
  if (flags.baseline !== undefined) return resolve(flags.baseline);
  if (inSuite !== undefined) return pathInSuite(project, inSuite, flags);
  return join(project.baselinesDir, `${member}.json`);
}

/** Reads the baseline. One that is corrupt is refused, never taken for absent. */
export function readBaseline(path: string, flags: Flags): BaselineFile {
  if (flags.updateBaseline) return { path };
  if (!statOf(path)) {
    if (flags.baseline === undefined) return { path };
    throw new InputError(
      `Cannot find the baseline ${flags.baseline}. Check the path, or create it with --update-baseline.`,
    );
  }
  try {
    return { path, stored: parse(path) };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    throw new InputError(`${error.message} Or replace this baseline with --update-baseline.`);
  }
}

function parse(path: string): Baseline {
  const json = readJson(path);
  return at(displayPath(path), () => validate(BaselineSchema, json));
}

/** A suite is not trusted to point a write at anything but a baseline. */
function pathInSuite({ root, configPath }: Project, text: string, flags: Flags): string {
  const path = resolve(root, text);
  let existing = path;
  while (!statOf(existing)) existing = dirname(existing);
  if (
    !isInside(root, Deno.realPathSync(existing)) || !path.endsWith(".json") ||
    path === configPath
  ) {
    throw new InputError(
      `The suite's baseline ${quoted(text)} must be a .json file in the project. ` +
        "Change it, or give --baseline.",
    );
  }
  if (flags.updateBaseline && existing === path) {
    at("The suite's baseline is some other file", () => parse(path));
  }
  return path;
}
