import { equals } from "@std/bytes/equals";
import { structuredPatch } from "diff";
import { textOf } from "../support/files.ts";
import { filesByPath, type Skill } from "./skill.ts";

/** Two unrelated large files take quadratic time to compare. */
const TIMEOUT_MS = 2000;

/** The lines of a unified diff from one version of a skill to another, less the text of `hidden` paths. */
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

/** The first and last line that differ in `to`. Where lines were only removed, the one before. */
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
