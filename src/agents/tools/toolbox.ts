import * as v from "valibot";
import type { ToolCall } from "../../evals/trial.ts";
import { bodyIn, scriptsOf, SKILL_FILE } from "../../skills/skill.ts";
import { encode, textOf } from "../../support/files.ts";
import { inMib, LIMITS } from "../../support/limits.ts";
import { basename, dirname, isInside, join, resolve } from "../../support/paths.ts";
import { onlyAllowedVariables, runProcess } from "../../support/process.ts";
import { inShell } from "../../support/shell.ts";
import { TooLong } from "../../support/streams.ts";
import { cut, quoted } from "../../support/text.ts";
import type { AgentRequest } from "../agent.ts";
import type { Meter, ToolSpec } from "../model.ts";
import type { OfferedSkill } from "../offer.ts";
import { kindOfTool } from "../recorder.ts";
import { entriesIn, type Workspace } from "../workspace.ts";

/** A tool call that failed through the model's own mistake. The model is told, and may go on. */
class ToolError extends Error {
  override name = "ToolError";

  constructor(message: string, readonly status: "error" | "denied" = "error") {
    super(message);
  }
}

/** About 50,000 tokens. Outputs are cut because every later call of the trial sends them again. */
const OUTPUT_CHARS = 200_000;

interface Tool {
  name: string;
  description: string;
  /** The description of each parameter, by its name. All parameters are required strings. */
  parameters: Record<string, string>;
  run(input: Record<string, string>): string | Promise<string>;
}

/** The tools of one trial. */
export class Toolbox {
  readonly #tools: Tool[];
  readonly #workspace: Workspace;
  readonly #allowShell: boolean;
  /** The folders of the skills in use, latest first. A skill's paths are relative to its folder. */
  readonly #skillFolders: string[];

  constructor({ workspace, skill, offer }: AgentRequest, allowShell: boolean, meter: Meter) {
    const { dir, skillFolder } = this.#workspace = workspace!;
    const path = "The file's path from the working folder";
    this.#allowShell = allowShell;
    this.#skillFolders = skillFolder && !offer ? [skillFolder] : [];
    this.#tools = [{
      name: "read_file",
      description: "Read a text file.",
      parameters: { path },
      run: ({ path }) => readFile(dir, path, this.#skillFolders),
    }, {
      name: "list_files",
      description: "List every file in the working folder and below it.",
      parameters: {},
      run: () => listFiles(this.#workspace),
    }, {
      name: "write_file",
      description: "Create or replace a text file. Missing folders are made.",
      parameters: { path, content: "The whole text of the file" },
      run: ({ path, content }) => writeFile(dir, path, content),
    }];
    if (offer) {
      this.#tools.push({
        name: "load_skill",
        description: "Get the instructions of one of the listed skills.",
        parameters: { name: "The skill's name" },
        run: ({ name }) => this.#load(name, offer.skills),
      });
    }
    // Show the shell even when it is denied. The model's attempt to use it is the only sign that
    // the task needed one of the skill's scripts.
    const mayNeedScript = skill && !offer?.untilLoaded && scriptsOf(skill).length > 0;
    if (allowShell || mayNeedScript) {
      this.#tools.push({
        name: "run_shell",
        description: "Run a shell command. Each starts in the working folder.",
        parameters: { command: "The command line" },
        run: ({ command }) => {
          if (!allowShell) throw shellDeniedError();
          return runShell(workspace!, command, meter);
        },
      });
    }
  }

  get specs(): ToolSpec[] {
    return this.#tools.map(({ name, description, parameters }) => ({
      name,
      description,
      parameters: {
        type: "object",
        properties: Object.fromEntries(
          Object.entries(parameters).map((
            [key, description],
          ) => [key, { type: "string", description }]),
        ),
        required: Object.keys(parameters),
      },
    }));
  }

  /** A model's mistake comes back as an output for it to read. Only our own failures throw. */
  async use(name: string, input: unknown): Promise<Required<Pick<ToolCall, "output" | "status">>> {
    try {
      // Some servers refuse an empty output.
      const output = await this.#run(name, input) || "(empty)";
      return { output: cut(output, OUTPUT_CHARS), status: "ok" };
    } catch (error) {
      if (!(error instanceof ToolError)) throw error;
      return { output: cut(`Error: ${error.message}`, OUTPUT_CHARS), status: error.status };
    }
  }

  #run(name: string, input: unknown): string | Promise<string> {
    const tool = this.#tools.find((tool) => tool.name === name);
    if (!tool) {
      const next = `Use one of: ${this.#tools.map(({ name }) => name).join(", ")}.`;
      throw kindOfTool(name) === "shell" && !this.#allowShell
        ? shellDeniedError()
        : new ToolError(`there is no tool ${quoted(name)}. ${next}`);
    }
    const keys = Object.keys(tool.parameters);
    const schema = v.object(v.entriesFromList(keys, v.string()));
    if (v.is(schema, input)) return tool.run(input);
    const form = JSON.stringify(Object.fromEntries(keys.map((key) => [key, "text"])));
    throw new ToolError(`the arguments of ${name} must be a JSON object of the form ${form}.`);
  }

  #load(name: string, skills: OfferedSkill[]): string {
    const folder = skills.find((skill) => skill.name === name)?.folder;
    if (folder === undefined) {
      throw new ToolError(`there is no skill ${quoted(name)}. Give a name from the list.`);
    }
    const body = bodyIn(readFile(this.#workspace.dir, `${folder}/${SKILL_FILE}`));
    this.#skillFolders.unshift(folder);
    return `${body}\n\nThe files of this skill are in ${folder}/.`;
  }
}

function shellDeniedError(): ToolError {
  return new ToolError("shell commands are not allowed. Use the other tools.", "denied");
}

/**
 * The errors that a model can cause with a bad path. It is not told of others, such as a full disk.
 */
const BAD_PATHS: Record<string, string> = {
  ENOENT: "leads nowhere",
  ENOTDIR: "has a file in place of a folder",
  ELOOP: "is a loop of links",
  ENAMETOOLONG: "is too long",
  EACCES: "may not be opened",
};

function listFiles(workspace: Workspace): string {
  return entriesIn(workspace).map(({ path, isDirectory }) => isDirectory ? `${path}/` : path)
    .join("\n");
}

/** Looks for `path` in the workspace `dir`, and then in each of its `folders`. */
function readFile(dir: string, path: string, folders: string[] = []): string {
  return withPathErrors(path, () => {
    const places = [".", ...folders].map((folder) => resolve(dir, folder, path))
      .filter((place) => isInside(dir, place));
    if (places.length === 0) throw outsideError(path);
    const place = places.find(lstatOf);
    if (!place) throw new ToolError(`there is no file ${quoted(path)}. list_files shows them all.`);
    const real = realPathInside(dir, place, path);
    const { isFile, size } = Deno.statSync(real);
    if (!isFile) throw notFileError(path);
    if (size > LIMITS.skillBytes) {
      throw new ToolError(`${quoted(path)} is over the limit of ${inMib(LIMITS.skillBytes)}.`);
    }
    const text = textOf(Deno.readFileSync(real));
    if (text === undefined) throw new ToolError(`${quoted(path)} is not text (${size} bytes).`);
    return text;
  });
}

export function writeFile(dir: string, path: string, content: string): string {
  return withPathErrors(path, () => {
    const real = realPathInside(dir, resolve(dir, path), path);
    // Only regular files may be replaced: opening a named pipe would block for ever.
    if (lstatOf(real)?.isFile === false) throw notFileError(path);
    Deno.mkdirSync(dirname(real), { recursive: true });
    Deno.writeTextFileSync(real, content);
    return `Wrote ${path}.`;
  });
}

/** Where `place` really is, or would be if it were made. It throws if that is outside `dir`. */
function realPathInside(dir: string, place: string, path: string): string {
  if (!isInside(dir, place)) throw outsideError(path);
  // A broken link counts as existing, so `realPath` throws and nothing is created at its target.
  const real = lstatOf(place)
    ? Deno.realPathSync(place)
    : join(realPathInside(dir, dirname(place), path), basename(place));
  if (!isInside(dir, real)) throw outsideError(path);
  return real;
}

function lstatOf(place: string): Deno.FileInfo | undefined {
  try {
    return Deno.lstatSync(place);
  } catch (error) {
    if (error instanceof Deno.errors.NotFound) return undefined;
    throw error;
  }
}

function withPathErrors(path: string, work: () => string): string {
  if (path.includes("\0")) throw new ToolError("a path cannot hold a NUL.");
  try {
    return work();
  } catch (error) {
    const reason = BAD_PATHS[(error as { code?: string }).code ?? ""];
    throw reason ? new ToolError(`${quoted(path)} ${reason}.`) : error;
  }
}

function outsideError(path: string): ToolError {
  return new ToolError(`${quoted(path)} is outside the workspace.`, "denied");
}

function notFileError(path: string): ToolError {
  return new ToolError(`${quoted(path)} is not a file. list_files shows them all.`);
}

/** The longest argument that Linux accepts. */
const COMMAND_BYTES = 128 * 1024 - 1;

/**
 * Runs a model's command, with no sandbox. It has a call's timeout, but is not counted as a call.
 */
async function runShell(
  { dir: cwd, env }: Workspace,
  command: string,
  meter: Meter,
): Promise<string> {
  if (command.includes("\0") || encode(command).length > COMMAND_BYTES) {
    throw new ToolError("the command is too long, or holds a NUL. Put it in a file, and run that.");
  }
  const options = { stdin: "", cwd, env: { ...onlyAllowedVariables(), ...env } };
  const { code, stdout, stderr } = await meter
    .call((signal) => runProcess(inShell(command), { ...options, signal }), true)
    .catch((error) => {
      throw error instanceof TooLong ? new ToolError("the command printed too much.") : error;
    });
  // Redact the output: it is sent to the provider, and a command can read any of the user's files.
  const output = meter.secrets.redact([stdout, stderr].filter(Boolean).join("\n"));
  if (code !== 0) throw new ToolError(`the command exited with code ${code}.\n${output}`);
  return output;
}
