// A history identifies a task by its fingerprint. So the form that is hashed must never change: not
// its keys, not their order, and not the way that absent values are left out. Add a new part only
// to the tasks that use it, so that all other tasks keep their fingerprints.

import { frozenCheck } from "../checks/registry.ts";
import { readBytes, readTree } from "../support/files.ts";
import { hashOf, hashOfContent } from "../support/hash.ts";
import { LIMITS } from "../support/limits.ts";
import { basename, isInside } from "../support/paths.ts";
import { CASE_FILE, GRADERS, PROMPT_FILE } from "./formats/cases.ts";
import type { Scaffold, Task } from "./task.ts";

/**
 * Hashes a task's input and everything that grades it. Ids, tags, labels and weights are left out.
 */
export async function fingerprintOf(task: Omit<Task, "fingerprint">): Promise<string> {
  const { files, more } = await frozenSetup(task);
  const checks = task.checks.map(frozenCheck);
  const { input, reference, skillPaths, metrics } = task;
  return hashOf([input, reference, files, skillPaths, checks, metrics, ...more]);
}

/** Hashes what the agent is given apart from the prompt. The result is "" if there is nothing. */
export async function setupHashOf(task: Task): Promise<string> {
  const { files, more } = await frozenSetup(task);
  const parts = [files, task.skillPaths, more];
  return parts.some((part) => part.length > 0) ? hashOf(parts) : "";
}

async function frozenSetup(
  task: Omit<Task, "fingerprint">,
): Promise<Record<"files" | "more", unknown[]>> {
  const files = await Promise.all(
    task.attachments.map(async ({ path, bytes }) => [path, await hashOfContent(bytes)]),
  );
  const { offered, followUps } = task;
  const turns = offered || followUps ? [{ offered, followUps }] : [];
  const scaffold = task.scaffold && await hashOfScaffold(task.scaffold);
  const env = task.env && Object.entries(task.env).sort();
  return { files, more: [...turns, ...scaffold || env ? [{ scaffold, env }] : []] };
}

/** Hashes a scaffold's script, and the other files of its case, which the script may copy. */
async function hashOfScaffold({ script, folder }: Scaffold): Promise<string> {
  const fixtures = await readTree(
    folder,
    "",
    ({ path, real }) =>
      isInside(folder, real) && ![CASE_FILE, PROMPT_FILE, GRADERS].includes(path) &&
      ![".DS_Store", "__pycache__"].includes(basename(path)),
  );
  const files = [{ path: "", bytes: readBytes(script, LIMITS.skillBytes) }, ...fixtures];
  return hashOf(
    await Promise.all(files.map(async ({ path, bytes }) => [path, await hashOfContent(bytes)])),
  );
}
