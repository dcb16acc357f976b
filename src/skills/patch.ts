// The difference between two versions of a skill, for a reader or for `git apply`.
import { equals } from "@std/bytes/equals";
import { structuredPatch } from "diff";
import { textOf, writeTree } from "../support/files.ts";
import { runGit } from "../support/git.ts";
import { join } from "../support/paths.ts";
import { withTempDir } from "../support/tempDir.ts";
import { allFilesOf, filesByPath, type Skill, SKILL_FILE } from "./skill.ts";

/** Two unrelated large files take quadratic time to compare. */
const TIMEOUT_MS = 2000;

/** A unified diff of two versions. For a `hidden` path, it only says that the file differs. */
export function patchBetween(from: Skill, to: Skill, hidden: string[] = []): string[] {
  const [before, after] = [from, to].map(filesByPath);
  const modes = [...after.values()].filter(({ path, executable }) =>
    before.has(path) && !before.get(path)!.executable !== !executable
  ).map(({ path, executable }) => `${path} is ${executable ? "now" : "no longer"} executable`);
  const contents = [...new Set([...before.keys(), ...after.keys()])].sort().flatMap(
    (path) => {
      const [a, b] = [before, after].map((files) => files.get(path)?.bytes ?? new Uint8Array());
      const [old, text] = [textOf(a), textOf(b)];
      if (old === undefined || text === undefined) {
        return equals(a, b) ? [] : [`Binary file ${path} differs`];
      }
      if (old === text && before.has(path) === after.has(path)) return [];
      if (hidden.includes(path)) return [`${path} differs, and is not shown since git ignores it`];
      const patch = structuredPatch(path, path, old, text, "", "", {
        context: 3,
        timeout: TIMEOUT_MS,
      });
      if (!patch) return [`${path} differs too much to show`];
      return [
        `--- ${before.has(path) ? `a/${path}` : "/dev/null"}`,
        `+++ ${after.has(path) ? `b/${path}` : "/dev/null"}`,
        ...patch.hunks.flatMap((hunk) => [
          `@@ -${hunk.oldStart},${hunk.oldLines} +${hunk.newStart},${hunk.newLines} @@`,
          ...hunk.lines,
        ]),
      ];
    },
  );
  return [...modes, ...contents];
}

/** The first and last changed line in `to`. A removal counts as a change to the line before it. */
export function changedLines(from: Skill, to: Skill, path: string): [start: number, end: number] {
  const [old, text] = [from, to].map((skill) => {
    const file = filesByPath(skill).get(path);
    return (file && textOf(file.bytes)) ?? "";
  });
  const hunks =
    structuredPatch(path, path, old, text, "", "", { context: 0, timeout: TIMEOUT_MS })?.hunks ??
      [];
  const lines = hunks.flatMap((
    { newStart, newLines },
  ) => [newLines > 0 ? newStart : newStart - 1, newStart + newLines - 1]);
  return [Math.max(1, Math.min(...lines, lines.at(-1) ?? 1)), Math.max(1, ...lines)];
}

/**
 * A patch from one version to another, for `git apply`. `folder` is the skill's, from
 * the top of the repository. Git writes it, so that modes and binary files are right.
 */
export function gitPatchBetween(
  from: Skill,
  to: Skill,
  folder: string,
  mainFile: string,
): Promise<Uint8Array> {
  return withTempDir(async (temp) => {
    for (const [side, skill] of Object.entries({ a: from, b: to })) {
      const files = allFilesOf(skill).map((file) =>
        file.path === SKILL_FILE ? { ...file, path: mainFile } : file
      );
      writeTree(join(temp, side, folder), files);
    }
    const plain = [
      "--no-prefix",
      "--no-color",
      "--no-ext-diff",
      "--no-textconv",
      "--no-renames",
      "-U3",
    ];
    const args = [
      "-c",
      "core.autocrlf=false",
      "diff",
      "--no-index",
      "--binary",
      ...plain,
      "--output=patch",
      "a",
      "b",
    ];
    // It exits 1 when the two differ.
    if ((await runGit(temp, args))?.code !== 1) {
      throw new Error("git could not make it. Check that git is installed");
    }
    return Deno.readFileSync(join(temp, "patch"));
  });
}
