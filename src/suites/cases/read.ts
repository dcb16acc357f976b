import * as v from "valibot";
import type { Check, FileSpec, Suite, TaskSpec } from "../../evals/task.ts";
import { at, InputError } from "../../support/errors.ts";
import { entriesOf, isFile, statOf } from "../../support/files.ts";
import { basename, dirname, isInside, join, pathFrom, resolve } from "../../support/paths.ts";
import { quoted } from "../../support/text.ts";
import { Count, exactObject, Text, validate } from "../../support/validate.ts";
import { IdSchema } from "../checks.ts";
import { readEach } from "../readEach.ts";
import { type Fields, locate, readMarkdown, readYaml, unsupported } from "./files.ts";
import { CASE_FILE, caseFoldersIn, GRADERS, PROMPT_FILE } from "./folders.ts";
import { readGrader } from "./graders.ts";

/** A suite is not trusted to choose how much is spent without bound. */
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
export function readCases(dir: string): Suite<TaskSpec> {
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
  // An evals.json goes by "evals", and must not share a history with these.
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

function readGraders(inline: Fields[], folder: string, suiteDir: string): Check[] {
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

/** Mocks are a case's own, or are shared by all the cases below them. */
function hasMocks(folder: string, suiteDir: string): boolean {
  const mocks = join(folder, "mocks");
  if (statOf(mocks)?.isDirectory && entriesOf(mocks).some(({ name }) => !name.startsWith("."))) {
    return true;
  }
  // --suite may name a part of evals/.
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
