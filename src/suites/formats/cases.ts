// Case folders: the format of `claude plugin eval`, with one folder for each task.

import { parse } from "@std/yaml/parse";
import * as v from "valibot";
import type { Check } from "../../checks/registry.ts";
import { bodyIn, frontmatterIn } from "../../skills/skill.ts";
import { at, InputError, reasonOf } from "../../support/errors.ts";
import { entriesOf, isFile, readText, statOf } from "../../support/files.ts";
import { LIMITS } from "../../support/limits.ts";
import {
  basename,
  dirname,
  displayPath,
  isHidden,
  isInside,
  join,
  pathFrom,
  resolve,
} from "../../support/paths.ts";
import { excerpt, quoted } from "../../support/text.ts";
import { Count, exactObject, Text, validate } from "../../support/validate.ts";
import { isObject } from "../../support/values.ts";
import { IdSchema, isOnlySkill, readEach, type SuiteFormat } from "../format.ts";
import type { FileSpec, Suite, TaskSpec } from "../task.ts";
import { type CaseFields, readGrader, unsupported } from "./caseGraders.ts";

export const PROMPT_FILE = "prompt.md";
export const CASE_FILE = "case.yaml";
export const GRADERS = "graders";

const NOT_CASES = ["mocks", "results", "node_modules"];

export const casesFormat: SuiteFormat = {
  locations(place) {
    const { dir, plugin } = place;
    const isShared = plugin && caseFoldersIn(join(plugin, "evals")).length > 0 &&
      isOnlySkill(place, plugin);
    return { other: [join(dir, "evals"), ...isShared ? [join(plugin, "evals")] : []] };
  },
  detect: ({ path, isFolder }) => isFolder && caseFoldersIn(path).length > 0,
  read: ({ path }) => readCases(Deno.realPathSync(path)),
  // A case may use only files inside the suite's folder.
  inputs: () => [],
};

/** The case folders at or below `dir`, sorted by path. A case's own subfolders are not searched. */
function caseFoldersIn(dir: string, above: string[] = []): string[] {
  if (!statOf(dir)?.isDirectory) return [];
  if ([PROMPT_FILE, CASE_FILE].some((name) => isFile(join(dir, name)))) return [dir];
  const real = Deno.realPathSync(dir);
  if (above.some((folder) => isInside(real, folder))) return [];
  return entriesOf(dir).map(({ name }) => name)
    .filter((name) => !name.startsWith(".") && !NOT_CASES.includes(name))
    .flatMap((name) => caseFoldersIn(join(dir, name), [...above, real]));
}

/** A suite may come from a stranger, so there is a limit to how much it can make a run cost. */
const MOST_RUNS = 50;
const MOST_SECONDS = 3600;

const About = {
  schema_version: v.optional(v.pipe(IdSchema, v.regex(/^1(\.|$)/, "only version 1 is known."))),
  name: v.optional(IdSchema),
  description: v.optional(v.string()),
  expected_outcome: v.optional(v.string()),
  tags: v.optional(v.array(IdSchema)),
  plugins: v.optional(v.array(Text)),
  runs: v.optional(v.pipe(Count, v.maxValue(MOST_RUNS))),
};

const Execution = {
  model: v.optional(v.string()),
  max_turns: v.optional(Count),
  timeout_seconds: v.optional(v.pipe(v.number(), v.gtValue(0), v.maxValue(MOST_SECONDS))),
  allowed_tools: v.optional(v.union([v.array(v.string()), v.string()])),
  append_system_prompt: v.optional(v.string()),
  env: v.optional(
    v.record(
      v.string(),
      v.pipe(v.union([v.string(), v.number(), v.boolean()]), v.transform(String)),
    ),
  ),
};

const PromptSchema = exactObject({ ...About, ...Execution });
const CaseSchema = exactObject({
  ...About,
  execution: v.optional(exactObject({ ...Execution, prompt: v.optional(v.string()) })),
  graders: v.optional(v.array(v.record(v.string(), v.unknown())), []),
  context: v.optional(
    exactObject({
      scaffold_script: v.optional(Text),
      history_file: v.optional(Text),
      add_dirs: v.optional(v.array(Text), []),
    }),
    {},
  ),
});

/** Reads a folder of Claude's cases, whose path has its symlinks resolved. */
function readCases(dir: string): Suite<TaskSpec> {
  const ignored = new Set<string>();
  const tasks = readEach(
    caseFoldersIn(dir).map((folder) => [
      `case ${quoted(pathFrom(dir, folder) || basename(dir))}`,
      () => readCase(locate(folder, dir), dir, ignored),
    ]),
  );
  if (tasks.length === 0) {
    throw new InputError(
      `no folder in it has a ${PROMPT_FILE} or ${CASE_FILE}. Add a case, or give --suite a file.`,
    );
  }
  const notes = [
    ignored.has("model") && 'A case\'s "model" is not used: you choose the agent.',
    ignored.has("allowed_tools") &&
    'A case\'s "allowed_tools" grants nothing. For the shell, give --allow-shell.',
  ].filter((note) => note !== false);
  // The suite in an evals.json is already named "evals", and the two must not share a history.
  const name = basename(dir) === "evals" ? "cases" : basename(dir).normalize();
  return { name, tasks, notes };
}

function readCase(folder: string, suiteDir: string, ignored: Set<string>): TaskSpec {
  const [yamlPath, promptPath] = [join(folder, CASE_FILE), join(folder, PROMPT_FILE)];
  const { execution, graders, context, ...about } = at(
    CASE_FILE,
    () => validate(CaseSchema, isFile(yamlPath) ? readYaml(yamlPath, suiteDir) : {}),
  );
  const overrides = !isFile(promptPath) ? {} : at(PROMPT_FILE, () => {
    const { fields, body } = readMarkdown(promptPath, suiteDir);
    return { ...validate(PromptSchema, fields), ...body && { prompt: body } };
  });
  const settings = { ...about, ...execution, ...overrides };

  if (context.history_file) throw unsupported('"history_file"');
  if (settings.append_system_prompt?.trim()) throw unsupported('"append_system_prompt"');
  if ((settings.plugins?.length ?? 0) > 1) throw unsupported('several "plugins" in one case');
  if (hasMocks(folder, suiteDir)) throw unsupported("MCP mocks (mocks/)");
  const variable = Object.keys(settings.env ?? {}).find((name) => !/^EVAL_\w*$/.test(name));
  if (variable !== undefined) {
    throw new InputError(`"env" may not set ${quoted(variable)}. Start its name with EVAL_.`);
  }
  if (settings.model) ignored.add("model");
  if (settings.allowed_tools?.length) ignored.add("allowed_tools");

  const input = settings.prompt?.trim();
  if (!input) throw new InputError(`there is no prompt. Write one in ${PROMPT_FILE}.`);
  const checks = readGraders(graders, folder, suiteDir);
  if (checks.length === 0) {
    throw new InputError(`there is nothing to judge. Add a grader to ${GRADERS}/.`);
  }
  const script = context.scaffold_script;
  return {
    id: settings.name || basename(folder),
    input,
    tags: settings.tags ?? [],
    files: context.add_dirs.map((path) => at("add_dirs", () => addedDir(path, folder, suiteDir))),
    checks,
    metrics: [],
    offered: "whole",
    scaffold: script === undefined ? undefined : {
      script: at("scaffold_script", () => locate(resolve(folder, script), suiteDir)),
      folder,
    },
    env: settings.env,
    runs: settings.runs,
    timeout: settings.timeout_seconds,
    maxTurns: settings.max_turns,
  };
}

function readGraders(inline: CaseFields[], folder: string, suiteDir: string): Check[] {
  const dir = join(folder, GRADERS);
  const names = statOf(dir)?.isDirectory ? entriesOf(dir).map(({ name }) => name) : [];
  return [
    ...inline.map((fields, i) => at(`${CASE_FILE}: graders[${i}]`, () => readGrader(fields))),
    ...names.filter((name) => /^[^.].*\.md$/i.test(name)).map((name) =>
      at(`${GRADERS}/${name}`, () => {
        const { fields, body } = readMarkdown(join(dir, name), suiteDir);
        return readGrader({ name: name.slice(0, -".md".length), ...fields }, body);
      })
    ),
  ];
}

/** Whether there is a mocks/ folder in a case, or in a folder above it, which its cases share. */
function hasMocks(folder: string, suiteDir: string): boolean {
  const mocks = join(folder, "mocks");
  if (statOf(mocks)?.isDirectory && entriesOf(mocks).some(({ name }) => !name.startsWith("."))) {
    return true;
  }
  // --suite may name a subfolder of evals/, so shared mocks can be above the suite's folder.
  const parent = dirname(folder);
  const isShared = isInside(suiteDir, parent) || parent.split(/[\\/]/).includes("evals");
  return isShared && basename(folder) !== "evals" && hasMocks(parent, suiteDir);
}

function addedDir(path: string, folder: string, suiteDir: string): FileSpec {
  const real = locate(resolve(folder, path), suiteDir);
  const isAnswers = real === folder || isInside(join(folder, GRADERS), real);
  if (isAnswers || !isInside(folder, real) || isFile(real)) {
    throw new InputError(
      `${quoted(path)} must be a folder inside the case, apart from its graders. Move it there.`,
    );
  }
  return { path: pathFrom(folder, real), folder: real };
}

/** The real path of a file that a case names. A link to a file outside the suite is refused. */
function locate(path: string, suiteDir: string): string {
  if (path.includes("\0") || !statOf(path)) {
    throw new InputError(`${displayPath(path)} is missing. Add it, or take it out of the case.`);
  }
  const real = Deno.realPathSync(path);
  if (isInside(suiteDir, real) && (real === suiteDir || !isHidden(pathFrom(suiteDir, real)))) {
    return real;
  }
  throw new InputError(
    `${
      displayPath(path)
    } leads out of the suite's folder, or to a dot-file. Copy it into the case.`,
  );
}

function readYaml(path: string, suiteDir: string): CaseFields {
  return fieldsIn(readText(locate(path, suiteDir), LIMITS.suiteBytes));
}

function readMarkdown(path: string, suiteDir: string): { fields: CaseFields; body: string } {
  const text = readText(locate(path, suiteDir), LIMITS.suiteBytes);
  const frontmatter = frontmatterIn(text);
  // Without this error, the settings would be sent to the agent as part of the prompt.
  if (frontmatter === undefined && /^\s*---[ \t]*\n/.test(text)) {
    throw new InputError('the frontmatter is not closed. End it with a line of "---".');
  }
  return { fields: fieldsIn(frontmatter ?? ""), body: bodyIn(text) };
}

/** Parses YAML, and leaves out the keys that have no value. */
function fieldsIn(yaml: string): CaseFields {
  let fields: unknown;
  try {
    fields = parse(yaml, { schema: "core" }) ?? {};
  } catch (error) {
    throw new InputError(
      `not valid YAML: ${excerpt(reasonOf(error).split("\n")[0], 160)} Mend it.`,
    );
  }
  if (!isObject(fields)) throw new InputError('expected lines of "key: value". Change it.');
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== null));
}
