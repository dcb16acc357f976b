import type { ToolCall } from "../evals/transcript.ts";
import { isObject } from "../support/values.ts";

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

const TARGET_KEYS = ["file_path", "filePath", "path", "skill", "name"];

export function kindOfTool(name: string): ToolCall["kind"] {
  const kinds = Object.keys(TOOL_NAMES) as (keyof typeof TOOL_NAMES)[];
  return kinds.find((kind) => TOOL_NAMES[kind].includes(name.toLowerCase()));
}

/** Whether a call may run something: a shell's does, and an unknown tool's might. */
export function mayRunCommand(kind: ToolCall["kind"]): boolean {
  return kind === "shell" || kind === undefined;
}

export function targetOf(kind: ToolCall["kind"], input: unknown): string | undefined {
  if (kind === undefined) return undefined;
  const keys = kind === "shell" ? ["command"] : TARGET_KEYS;
  const values = isObject(input) ? keys.map((key) => input[key]) : [input];
  return values.find((value): value is string => typeof value === "string");
}
