// The files that an agent must not get: answers, private files and our own reports.
import { parse } from "@std/jsonc";
import {
  encodingOf,
  entriesOf,
  isFile,
  readBytes,
  statOf,
  textOf,
  type TreeFile,
} from "../support/files.ts";
import { LIMITS } from "../support/limits.ts";
import { basename, dirname, isHidden, isInside, join, pathFrom } from "../support/paths.ts";
import { listed } from "../support/text.ts";
import { isObject } from "../support/values.ts";
import type { Skill } from "./skill.ts";

/** Why a file is withheld, in the words of the note that the user gets. */
export const WITHHELD_BECAUSE = {
  answers: "it is a suite, or lies in a suite's folder",
  untracked: "it is a dot-file that git does not track",
  private: "it is a dot-file outside the skill",
  ignored: "a rule of git's ignores it",
  generated: "it is generated or installed",
  outside: "it is outside the project",
  notLinked:
    "a skill at the project's root gets only the files that SKILL.md has a Markdown link to",
};

/** A path in one of the folders where a skill keeps what it needs. A suite there is a sample. */
const IN_RESOURCES = /(^|\/)(references|scripts|assets)\//;

/** The name of a JSON file, or of a copy of one, such as `evals.json.bak` or `evals.json~`. */
const JSON_NAME = /\.jsonc?([.~_-][^/]*)?$/i;

/**
 * How each of our own reports begins. They change with every run, so they are no part of a version.
 */
const OWN_OUTPUT =
  /^(<!-- skilltrack -->|<\?xml.*\s*<testsuites name="skilltrack"|\{\s*("results": \[\s*\{\s*)?"(report": \{\s*"suiteName"|shard": \{|member": ".*",\s*"suite(Name)?":))/;

/** The dot-folders that hold skills, such as `.claude/skills/` and `skills/.curated/`. */
const HIDDEN_HOME =
  /(?<=^|\/)(\.[^/]+\/(?=skills?\/)|(?<=skills\/)\.(curated|experimental|system)\/)/g;

/** Whether a path leads through a dot-file, which may hold keys. Folders of skills do not count. */
export function isPrivate(path: string): boolean {
  return isHidden(path.replace(HIDDEN_HOME, ""));
}

export function isOwnOutput({ path, bytes }: TreeFile): boolean {
  // With `--json > out.json`, the shell makes an empty file before the skill is read.
  if (bytes.length === 0) return path.endsWith(".json");
  return OWN_OUTPUT.test(new TextDecoder(encodingOf(bytes)).decode(bytes.subarray(0, 800)));
}

/** The names that a trigger file is looked for under, the usual one first. */
export const TRIGGER_FILES = [
  "trigger-evals.json",
  "trigger-eval.json",
  "trigger-queries.json",
  "trigger-cases.json",
  "eval_queries.json",
  "eval_set.json",
];

/** The keys of the form that has a list of queries for each outcome. */
export const QUERY_LISTS = ["should_trigger", "should_not_trigger"] as const;

/** The keys that a list of `{query, should_trigger}` may be under, if it is not bare. */
export const ENTRY_LISTS = ["evals", "cases", "queries"];

/** A case with one of these tests more than whether the skill loads. */
const TESTS_MORE =
  /^(expect|assert|ground_truth|must|forbidden|required_|should_(?!trigger$)|files$|input_file|follow_ups$)/;

export const hasTriggerName = (path: string): boolean => TRIGGER_FILES.includes(basename(path));

/** Whether a JSON document says only which queries should load a skill. */
export function holdsTriggers(json: unknown): boolean {
  if (isObject(json) && "tasks" in json) return false;
  const entries = (isObject(json) ? ENTRY_LISTS.flatMap((key) => json[key] ?? []) : [json].flat())
    .filter(isObject);
  if (entries.length === 0) {
    return isObject(json) && QUERY_LISTS.some((key) => Array.isArray(json[key]));
  }
  return entries.some((entry) => "should_trigger" in entry) &&
    entries.every((entry) =>
      "query" in entry && !("prompt" in entry) ||
      !Object.keys(entry).some((key) => TESTS_MORE.test(key))
    );
}

/**
 * Whether a file holds a trigger suite's answers, which no agent may see. In a resource folder only
 * the usual names count, since a file with another name there is a sample that the skill needs.
 */
function isTriggerFile({ path, bytes }: TreeFile): boolean {
  const isNamed = hasTriggerName(path);
  if (!isNamed && (!JSON_NAME.test(path) || IN_RESOURCES.test(path))) {
    return false;
  }
  const text = new TextDecoder(encodingOf(bytes)).decode(bytes);
  if (!QUERY_LISTS.some((key) => text.includes(`"${key}"`))) return false;
  try {
    // A file with a trigger file's name gives the answers away even if it is malformed.
    return isNamed || holdsTriggers(parse(text));
  } catch {
    return false;
  }
}

/** The keys under which the suite formats keep a task's checks or its expected answer. */
const ANSWER_KEYS = ["assertions", "expectations", "expected_output", "expectedOutput"];

/** Whether a file is a suite of any kind. It need not be the suite that is being run. */
export function isSuiteFile(file: TreeFile): boolean {
  if (isTriggerFile(file)) return true;
  if (!JSON_NAME.test(file.path) || IN_RESOURCES.test(file.path)) return false;
  const text = textOf(file.bytes) ?? "";
  if (!ANSWER_KEYS.some((key) => text.includes(`"${key}"`))) return false;
  // A suite with a syntax error still gives the answers away.
  if (basename(file.path) === "evals.json") return true;
  try {
    const json = parse(text);
    const tasks = isObject(json) ? json.evals ?? json.tasks ?? json.cases : json;
    return Array.isArray(tasks) && tasks.some(isTaskWithAnswer);
  } catch {
    return false;
  }
}

function isTaskWithAnswer(task: unknown): boolean {
  return isObject(task) && ("prompt" in task || "input" in task) &&
    ANSWER_KEYS.some((key) => key in task);
}

/** Where a skill and its suite are. Every path has its symlinks resolved. */
export interface SkillFolders {
  dir: string;
  root: string;
  suitePath?: string;
}

/** The folders around `path` that may belong to a suite: those that do not hold the skill too. */
function foldersAround(path: string, place: SkillFolders): string[] {
  const { dir, root } = place;
  if (isInside(path, dir) || !(isInside(root, path) || isInside(dir, path))) return [];
  const isResource = IN_RESOURCES.test(`${pathFrom(dir, path)}/`);
  return [...isResource ? [] : [path], ...foldersAround(dirname(path), place)];
}

/** The folders around `path` that are a suite's own if they hold one: those meant for tests. */
function testFoldersAround(path: string, place: SkillFolders): string[] {
  return foldersAround(path, place)
    .filter((folder) => /(^|\/)(tests?|testing|evals?)(\/|$)/.test(pathFrom(place.dir, folder)));
}

/** The paths that show a folder to be one case of a suite, wherever it is. */
const GRADED_CASE = ["prompt.md", "graders"];

/** What must be on disk before `suiteFolderTest` can judge `path`. */
export function suiteSignsAround(path: string, place: SkillFolders): string[] {
  const cases = foldersAround(path, place)
    .flatMap((folder) => GRADED_CASE.map((name) => join(folder, name)));
  return [...testFoldersAround(path, place), ...cases];
}

function holdsSuite(folder: string, place: SkillFolders): boolean {
  if (!statOf(folder)?.isDirectory) return false;
  if (GRADED_CASE.every((name) => statOf(join(folder, name)))) return true;
  if (!testFoldersAround(folder, place).includes(folder)) return false;
  return entriesOf(folder).some(({ name }) => {
    const path = join(folder, name);
    if (["evals.json", "case.yaml", ...TRIGGER_FILES].includes(name)) return isFile(path);
    const info = JSON_NAME.test(name) && !isHidden(name) ? statOf(path) : undefined;
    if (!info?.isFile || info.size > LIMITS.suiteBytes) return false;
    return isSuiteFile({ path: name, bytes: readBytes(path, LIMITS.suiteBytes) });
  });
}

/**
 * Gives a test of whether a path is the suite, or lies in any suite's own folder, where expected
 * outputs are kept. The test reads each folder only once. A task still gets the files from there
 * that it attaches, since those are read with the suite.
 */
export function suiteFolderTest(place: SkillFolders): (path: string) => boolean {
  const { dir, suitePath } = place;
  const known = new Map<string, boolean>();
  if (suitePath && /\.jsonc?$/i.test(suitePath)) known.set(dirname(suitePath), true);
  return (path) =>
    isInside(join(dir, "evals"), path) || (suitePath !== undefined && isInside(suitePath, path)) ||
    foldersAround(path, place).some((folder) => {
      if (!known.has(folder)) known.set(folder, holdsSuite(folder, place));
      return known.get(folder);
    });
}

/** Takes the answers out of a stored version. Earlier releases let some into their snapshots. */
export function withoutAnswers(skill: Skill, place: SkillFolders): Skill {
  const isInSuiteFolder = suiteFolderTest(place);
  const isSafe = (file: TreeFile): boolean =>
    !isSuiteFile(file) && !isInSuiteFolder(join(place.dir, file.path));
  return { ...skill, files: skill.files.filter(isSafe), linked: skill.linked.filter(isSafe) };
}

/** A note for each reason that keeps from the agent some files which the skill names. */
export function notesOnWithheld({ withheld = [] }: Skill): string[] {
  return [...Map.groupBy(withheld, ({ reason }) => reason)].map(([reason, files]) =>
    `The skill names ${listed(files.map(({ path }) => path), 3)}, ` +
    `which the agent does not get: ${reason}.`
  );
}
