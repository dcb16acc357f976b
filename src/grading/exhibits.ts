import type { WorkspaceChange } from "../agents/workspace.ts";
import { MORE_FILES } from "../checks/file.ts";
import type { FileChange } from "../evals/trial.ts";
import type { Task } from "../suites/task.ts";
import { type Bytes, readBytes, textOf } from "../support/files.ts";
import { LIMITS } from "../support/limits.ts";
import { basename } from "../support/paths.ts";
import type { Secrets } from "../support/secrets.ts";

/** A file as the judge sees it. */
export type Exhibit = Omit<FileChange, "change">;

/**
 * Files that build tools generate. They are shown last, so that they do not use up the judge's
 * room.
 */
const BUILD_OUTPUT =
  /(^|\/)(dist|build|bin|obj|target|coverage|vendor|\.next|\.cache)\/|[.-]lock(\.\w+)?$|\.(map|min\.\w+)$/;
const MOST_FILES = 5_000;

/**
 * Makes a function that prepares files for the judge. All the files share one limit on their
 * length.
 */
export function exhibitor(secrets: Secrets): (path: string, read: () => Bytes) => Exhibit {
  let budget: number = LIMITS.judgedFilesChars;
  return (name, read) => {
    const path = secrets.redact(name);
    if (budget === 0) return { path, note: "not shown, for lack of room" };
    const bytes = read();
    const raw = textOf(bytes);
    if (raw === undefined) return { path, note: `not text, ${bytes.length} bytes` };
    const whole = secrets.redact(raw);
    const text = whole.slice(0, Math.min(LIMITS.judgedFileChars, budget)).toWellFormed();
    budget -= text.length;
    const left = whole.length - text.length;
    return left === 0
      ? { path, text }
      : { path, text, note: `cut: ${left} more characters are not shown` };
  };
}

/** The changed files: those that the task or its checks name first, and build output last. */
export function exhibitChanges(
  changes: WorkspaceChange[],
  task: Task,
  secrets: Secrets,
): FileChange[] {
  const wording = JSON.stringify([task.input, task.reference, task.checks]).toLowerCase();
  const rankOf = (path: string): number =>
    Number(BUILD_OUTPUT.test(path)) + (wording.includes(basename(path).toLowerCase()) ? 0 : 2);
  const ranked = changes.map((change) => ({ ...change, rank: rankOf(change.path) }))
    .sort((a, b) => a.rank - b.rank || (a.entry?.size ?? 0) - (b.entry?.size ?? 0));

  const exhibit = exhibitor(secrets);
  const files = ranked.slice(0, MOST_FILES).map(({ path, change, entry }): FileChange => {
    if (entry?.isUnreadable) return { path: secrets.redact(path), change, note: "unreadable" };
    if (entry && !entry.isDirectory && entry.size <= LIMITS.replyBytes) {
      return { change, ...exhibit(path, () => readBytes(entry.real, LIMITS.replyBytes)) };
    }
    const note = entry && (entry.isDirectory ? "a folder" : `too large, ${entry.size} bytes`);
    return { path: secrets.redact(path), change, note };
  });
  const more = ranked.length - files.length;
  return more > 0
    ? [...files, { path: MORE_FILES, change: "made", note: `${more} more files` }]
    : files;
}
