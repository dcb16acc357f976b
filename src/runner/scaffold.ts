import type { Meter } from "../agents/model.ts";
import { callProgram, exitError } from "../agents/program.ts";
import type { Workspace } from "../agents/workspace.ts";
import { entriesIn, NOT_ENTERED } from "../agents/workspaceFiles.ts";
import type { Scaffold } from "../evals/task.ts";
import { onlyAllowedVariables } from "../support/environment.ts";
import { readBytes } from "../support/files.ts";
import { LIMITS } from "../support/limits.ts";
import { basename } from "../support/paths.ts";
import type { TreeFile } from "../support/tree.ts";

/** Runs a case's script in an empty workspace, without the user's keys. Gives what it made. */
export async function runScaffold(
  { script }: Scaffold,
  workspace: Workspace,
  meter: Meter,
): Promise<TreeFile[]> {
  const options = { stdin: "", cwd: workspace.dir, env: onlyAllowedVariables() };
  const exited = await callProgram({ file: "bash", args: [script] }, options, meter);
  if (exited.code !== 0) throw exitError("the scaffold script", exited);
  // A tool's own folder is not looked into, and so stands for all that it holds.
  return entriesIn(workspace)
    .filter(({ path, isDirectory }) => !isDirectory || NOT_ENTERED.includes(basename(path)))
    .map(({ path, real, isDirectory, isUnreadable }) => ({
      path,
      bytes: isDirectory || isUnreadable ? new Uint8Array() : readBytes(real, LIMITS.skillBytes),
    }));
}
