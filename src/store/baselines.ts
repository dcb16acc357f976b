import { at, InputError } from "../support/errors.ts";
import { statOf } from "../support/files.ts";
import { dirname, displayPath, isInside, join, resolve } from "../support/paths.ts";
import { quoted } from "../support/text.ts";
import { readJson, validate } from "../support/validate.ts";
import { type Baseline, BaselineSchema } from "../verdict/baseline.ts";
import type { Project } from "./project.ts";

export interface BaselineOptions {
  /** The baseline's file, if not the suite's or the member's own. */
  baseline?: string;
  /** Stores the run as the baseline. */
  updateBaseline?: boolean;
}

export interface BaselineFile {
  path: string;
  stored?: Baseline;
}

/** The baseline that was chosen, else the one that the suite names, else the member's. */
export function baselinePath(
  project: Project,
  member: string,
  options: BaselineOptions,
  inSuite?: string,
): string {
  if (options.baseline !== undefined) return resolve(options.baseline);
  if (inSuite !== undefined) return pathInSuite(project, inSuite, options);
  return join(project.baselinesDir, `${member}.json`);
}

/**
 * Reads the baseline. A corrupt one is an error, since to ignore it would let a regression pass.
 */
export function readBaseline(path: string, options: BaselineOptions): BaselineFile {
  if (options.updateBaseline) return { path };
  if (!statOf(path)) {
    if (options.baseline === undefined) return { path };
    throw new InputError(
      `Cannot find the baseline ${options.baseline}. Check the path, or create it with --update-baseline.`,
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

/** A suite may come from anyone, so the path that it names must not overwrite any other file. */
function pathInSuite(
  { root, configPath }: Project,
  text: string,
  options: BaselineOptions,
): string {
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
  if (options.updateBaseline && existing === path) {
    at("The suite's baseline is some other file", () => parse(path));
  }
  return path;
}
