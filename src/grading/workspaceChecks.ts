import { globToRegExp } from "@std/path/posix/glob-to-regexp";
import type { Meter } from "../agents/agent.ts";
import { callProgram, exitError } from "../agents/command.ts";
import { variablesFor, type Workspace } from "../agents/workspace.ts";
import type { Skill } from "../skills/skill.ts";
import type { Test } from "../suites/suite.ts";
import { readBytes, textOf } from "../support/files.ts";
import { LIMITS } from "../support/limits.ts";
import { inShell } from "../support/process.ts";
import { secretVariables } from "../support/secrets.ts";
import { writeTree } from "../support/tree.ts";
import { isFound } from "./search.ts";
import { entriesIn, type Entry, entryAt } from "./written.ts";

/** Whether a test holds, and if not, why. */
export interface Held {
  /** Nothing if there was nothing to test, which fails a negated check too. */
  holds: boolean | undefined;
  reason?: string;
}

export async function testFile(
  test: Extract<Test, { kind: "file" }>,
  workspace: Workspace,
): Promise<Held> {
  const { search, count = 1 } = test;
  const entries = test.paths.flatMap((path) => entriesMatching(path, workspace))
    .filter(({ isDirectory }) => test.entry === "folder" ? isDirectory : !(search && isDirectory));
  if (entries.length === 0) {
    return {
      holds: search ? undefined : false,
      reason: `${test.paths.join(" or ")} is not in the workspace`,
    };
  }
  let found = 0;
  for (const { real } of entries) {
    if (!search || await isFound(search, textOf(readBytes(real, LIMITS.skillBytes)) ?? "")) found++;
  }
  return { holds: found >= count };
}

function entriesMatching(path: string, workspace: Workspace): Entry[] {
  // A name such as `[id].ts` is a file before it is a glob.
  const exact = entryAt(workspace, path);
  if (exact || !/[*?[{]/.test(path)) return exact ? [exact] : [];
  const glob = globToRegExp(path);
  const isInstalled = (entry: Entry): boolean => entry.path.startsWith(`${workspace.skillFolder}/`);
  return entriesIn(workspace).filter((entry) => glob.test(entry.path) && !isInstalled(entry));
}

/** Runs a suite's command in the workspace, without the user's keys. */
export async function testCommand(
  command: string,
  taskId: string,
  workspace: Workspace,
  skill: Skill | undefined,
  meter: Meter,
): Promise<Held> {
  // Authors write `node --check scripts/x.js`, from the skill's own folder.
  const taken = new Set([...Deno.readDirSync(workspace.dir)].map(({ name }) => name));
  writeTree(workspace.dir, skill?.files.filter(({ path }) => !taken.has(path.split("/")[0])) ?? []);

  const hidden = Object.fromEntries(secretVariables().map((name) => [name, undefined]));
  const env = { ...hidden, ...variablesFor(workspace, taskId) };
  const exited = await callProgram(inShell(command), { stdin: "", cwd: workspace.dir, env }, meter);
  const failure = exitError("the check's command", exited);
  // The shell's code for a program that is not installed: no fault of the agent.
  if (exited.code === 127) throw failure;
  return exited.code === 0 ? { holds: true } : { holds: false, reason: failure.message };
}
