import * as v from "valibot";
import type { ToolCall } from "../../evals/transcript.ts";
import { bodyIn } from "../../skills/frontmatter.ts";
import { scriptsOf, SKILL_FILE } from "../../skills/skill.ts";
import { cut, quoted } from "../../support/text.ts";
import type { Request } from "../agent.ts";
import type { Meter, ToolSpec } from "../model.ts";
import type { OfferedSkill } from "../offer.ts";
import { kindOfTool } from "../toolKinds.ts";
import type { Workspace } from "../workspace.ts";
import { listFiles, readFile, writeFile } from "./files.ts";
import { runShell } from "./shell.ts";
import { ToolError } from "./toolError.ts";

/** About 50,000 tokens. Every later call of the trial pays for an output again. */
const OUTPUT_CHARS = 200_000;

interface Tool {
  name: string;
  description: string;
  /** What each one means. All are text, and all are required. */
  parameters: Record<string, string>;
  run(input: Record<string, string>): string | Promise<string>;
}

/** The tools of one trial. */
export class Toolbox {
  readonly #tools: Tool[];
  readonly #workspace: Workspace;
  readonly #allowShell: boolean;
  /** The folders of the skills in use, the latest first. A skill names its files from its own. */
  readonly #skillFolders: string[];

  constructor({ workspace, skill, offer }: Request, allowShell: boolean, meter: Meter) {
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
    // A model asks only for a tool that it is shown, and its asking tells that a script was needed.
    const mayNeedScript = skill && !offer?.untilLoaded && scriptsOf(skill).length > 0;
    if (allowShell || mayNeedScript) {
      this.#tools.push({
        name: "run_shell",
        description: "Run a shell command. Each starts in the working folder.",
        parameters: { command: "The command line" },
        run: ({ command }) => {
          if (!allowShell) throw noShell();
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
        ? noShell()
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

function noShell(): ToolError {
  return new ToolError("shell commands are not allowed. Use the other tools.", "denied");
}
