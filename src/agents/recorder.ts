import {
  addUsage,
  NO_USAGE,
  type ToolCall,
  type Transcript,
  type Usage,
} from "../evals/transcript.ts";
import { LIMITS } from "../support/limits.ts";
import type { Secrets } from "../support/secrets.ts";
import { copyOf, cut } from "../support/text.ts";
import { isObject } from "../support/values.ts";
import { CallError } from "./errors.ts";

/** The agents' names for each kind of tool, in lower case. */
const TOOL_NAMES = {
  read: ["read", "read_file", "read_many_files"],
  write: [
    "write",
    "write_file",
    "edit",
    "multiedit",
    "notebookedit",
    "replace",
    "apply_patch",
    "file_change",
  ],
  shell: ["shell", "bash", "powershell", "run_shell", "run_shell_command", "command_execution"],
  skill: ["skill", "load_skill", "activate_skill"],
};
const TARGET_KEYS = ["command", "file_path", "filePath", "path", "skill", "name"];

/** A text is kept up to the first length, and to the second once the total is reached. */
const TEXT_CHARS = { roomy: 10_000, tight: 500, total: 200_000 };

export function kindOfTool(name: string): ToolCall["kind"] {
  const kinds = Object.keys(TOOL_NAMES) as (keyof typeof TOOL_NAMES)[];
  return kinds.find((kind) => TOOL_NAMES[kind].includes(name.toLowerCase()));
}

export interface ToolResult {
  output?: string;
  status?: ToolCall["status"];
}

/** Takes down what happens in one trial. All text is redacted, and then bounded. */
export class Recorder {
  readonly transcript: Transcript = { steps: [], reportsTools: true, files: [] };
  usage: Usage = NO_USAGE;
  /** Set if the agent was hindered, as by a sandbox that did not start. A failure is then unjudged. */
  hindrance?: string;
  readonly #secrets: Secrets;
  readonly #open = new Map<string, ToolCall>();
  #kept = 0;

  constructor(secrets: Secrets) {
    this.#secrets = secrets;
  }

  /** Something that the agent said. */
  say(text: string): void {
    if (text.trim() !== "") this.#add({ type: "message", text: this.#keep(text) });
  }

  /** A tool call. If its result comes later, give an `id` for `settle`. */
  call(tool: string, input: unknown, { id, ...result }: ToolResult & { id?: string } = {}): void {
    const kind = kindOfTool(tool);
    const target = isObject(input)
      ? TARGET_KEYS.map((key) => input[key]).find((value) => typeof value === "string")
      : input;
    const call: ToolCall = {
      type: "tool",
      tool: this.#keep(tool),
      kind,
      target: kind && typeof target === "string" ? this.#keep(target) : undefined,
      input: this.#keep(JSON.stringify(input ?? {})),
      status: "ok",
    };
    this.#add(call);
    this.#apply(call, result);
    if (id !== undefined) this.#open.set(id, call);
  }

  /** The result of an earlier call. Gives false if there was none with that id. */
  settle(id: string, result: ToolResult): boolean {
    const call = this.#open.get(id);
    if (call) this.#apply(call, result);
    return call !== undefined;
  }

  spend(usage: Partial<Usage>): void {
    this.usage = addUsage(this.usage, usage);
  }

  /** Adds a line of stderr. */
  log(line: string): void {
    const { transcript } = this;
    const all = `${transcript.stderr ?? ""}${this.#secrets.redact(line)}\n`;
    // The cause of a failure is usually at the end.
    transcript.stderr = all.length <= TEXT_CHARS.roomy
      ? all
      : copyOf(`[cut]\n${all.slice(-TEXT_CHARS.roomy / 2)}`);
  }

  #apply(call: ToolCall, { output, status }: ToolResult): void {
    if (output) call.output = this.#keep(output);
    // An agent may report a denial, and then the same call as an error.
    if (status && call.status !== "denied") call.status = status;
  }

  #add(step: Transcript["steps"][number]): void {
    // To drop a call could hide it from a check that forbids it.
    if (this.transcript.steps.push(step) > LIMITS.toolCalls) {
      throw new CallError(`the agent took more than the limit of ${LIMITS.toolCalls} steps`);
    }
  }

  #keep(text: string): string {
    const length = this.#kept < TEXT_CHARS.total ? TEXT_CHARS.roomy : TEXT_CHARS.tight;
    const kept = cut(this.#secrets.redact(text), length);
    this.#kept += kept.length;
    return kept;
  }
}
