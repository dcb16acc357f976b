import type { Scaffold } from "../../evals/task.ts";
import { readBytes } from "../../support/files.ts";
import { hashOf, hashOfContent } from "../../support/hash.ts";
import { LIMITS } from "../../support/limits.ts";
import { basename, isInside } from "../../support/paths.ts";
import { readTree } from "../../support/tree.ts";
import { CASE_FILE, GRADERS, PROMPT_FILE } from "./folders.ts";

/** Covers the script, and the fixtures beside it that it may copy. */
export async function hashOfScaffold({ script, folder }: Scaffold): Promise<string> {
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
