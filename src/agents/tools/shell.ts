import { onlyAllowedVariables } from "../../support/environment.ts";
import { encode } from "../../support/files.ts";
import { runProcess } from "../../support/process.ts";
import { inShell } from "../../support/shell.ts";
import { TooLong } from "../../support/streams.ts";
import type { Meter } from "../model.ts";
import type { Workspace } from "../workspace.ts";
import { ToolError } from "./toolError.ts";

/** Linux takes no longer argument. */
const COMMAND_BYTES = 128 * 1024 - 1;

/** Runs a model's command, with no sandbox. It has the time of a call, but does not count as one. */
export async function runShell(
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
  // The output goes to the provider, and a command can read any file of the user's.
  const output = meter.secrets.redact([stdout, stderr].filter(Boolean).join("\n"));
  if (code !== 0) throw new ToolError(`the command exited with code ${code}.\n${output}`);
  return output;
}
