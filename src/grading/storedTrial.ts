// A journal keeps only part of a trial: long texts are cut, secrets are redacted, and the workspace
// is gone. This file finds the "gap", if any, that stops a check from being graded on what is left.

import { NOT_ENTERED, type Workspace } from "../agents/workspace.ts";
import { earlierReplies } from "../checks/answer.ts";
import { entriesMatching, MORE_FILES } from "../checks/file.ts";
import type { CheckNeeds, FilesNeeded } from "../checks/kind.ts";
import { isTool } from "../checks/toolCalls.ts";
import { type FileChange, toolCallsIn, type Transcript } from "../evals/trial.ts";
import { encode, statOf, writeTree } from "../support/files.ts";
import { basename, isAt, isInside, join } from "../support/paths.ts";
import { REDACTED } from "../support/secrets.ts";
import { keptParts } from "../support/text.ts";

/**
 * Why a check could give another result on the stored transcript than it would have on the trial.
 * Steps that were cut are not reported here, because the check notices those when it runs.
 */
export function gapInTranscript(
  needs: CheckNeeds,
  answer: string,
  transcript: Transcript,
): string | undefined {
  if (needs.command) return "a command needs the workspace, which was not kept";
  if ((needs.answer || needs.judge) && keptParts(answer).length > 1) {
    return "the answer was too long to keep whole";
  }
  // The judge always sees redacted text, so a redaction matters only to a machine check.
  if (needs.answer && answer.includes(REDACTED)) return "a secret in the answer was redacted";
  const texts = [
    ...needs.earlierReplies ? earlierReplies(transcript) : [],
    ...needs.steps ? [JSON.stringify(transcript.steps)] : [],
    ...needs.fileNames ? transcript.files.map(({ path }) => path) : [],
    ...(needs.calls ?? []).filter(({ input }) => input).flatMap(({ tool }) =>
      toolCallsIn(transcript).filter((call) => isTool(tool, call)).map(({ input }) => input)
    ),
  ];
  if (texts.some((text) => text.includes(REDACTED))) {
    return "a secret in the transcript was redacted";
  }
}

/**
 * Whether a change's real path was kept. Anyone can edit a journal, so a path outside the workspace
 * is not accepted.
 */
function hasUsablePath({ path }: FileChange, { dir }: Workspace): boolean {
  return path !== MORE_FILES && !path.includes(REDACTED) && join(dir, path) !== dir &&
    isInside(dir, join(dir, path));
}

const hasUnknownContent = ({ path, note }: FileChange): boolean =>
  path.endsWith("/") || note === "unreadable";

/** Repeats the agent's changes in a fresh workspace, as far as the journal kept them. */
export function replayChanges(workspace: Workspace, changes: FileChange[]): void {
  const known = changes.filter((file) =>
    hasUsablePath(file, workspace) && !hasUnknownContent(file)
  );
  for (const { path } of known) {
    const old = join(workspace.dir, path);
    if (statOf(old)) Deno.removeSync(old, { recursive: true });
  }
  const written = known.filter(({ change }) => change !== "deleted");
  writeTree(workspace.dir, written.map(({ path, text = "" }) => ({ path, bytes: encode(text) })));
}

/** Why a check could give another result in a rebuilt workspace than in the agent's own. */
export function gapInFiles(
  { paths, content, folders }: FilesNeeded,
  workspace: Workspace,
  changes: FileChange[],
): string | undefined {
  if (!changes.every((file) => hasUsablePath(file, workspace))) {
    return "not every file's name was kept";
  }
  for (const path of paths) {
    const hidden = path.split(/[/{},]/).find((part) => NOT_ENTERED.includes(part)) ??
      changes.find((file) => hasUnknownContent(file) && mayReach(path, file.path))?.path;
    if (hidden) return `what is in ${hidden} was not kept`;

    const entries = entriesMatching(path, workspace, []);
    const partial = changes.find((file) =>
      entries.some((entry) => entry.path === file.path) && !hasContent(file, content)
    );
    if (partial) return `${partial.path} was not kept whole (${partial.note ?? "redacted"})`;

    // The journal lists files and not folders, so an empty folder leaves no trace in it.
    if (!folders) continue;
    const isThere = entries.some(({ path, isDirectory }) =>
      isDirectory ? holdsFile(path, workspace, changes) : folders === "also"
    );
    if (!isThere && (folders === "only" || !/.\.\w/.test(basename(path)))) {
      return `${path} may have been an empty folder, which is not kept`;
    }
  }
}

function hasContent({ text, note }: FileChange, content: FilesNeeded["content"]): boolean {
  if (content === "none") return true;
  if (content === "start") return text !== undefined;
  return text !== undefined && note === undefined && !text.includes(REDACTED);
}

/** Whether a glob could match `place`, or something inside it. */
function mayReach(glob: string, place: string): boolean {
  const [start] = glob.split(/[*?[{]/);
  const folder = place.replace(/\/$/, "");
  return isAt(start, folder) || (start !== glob && folder.startsWith(start));
}

function holdsFile(folder: string, { files }: Workspace, changes: FileChange[]): boolean {
  const gone = new Set(
    changes.filter(({ change }) => change === "deleted").map(({ path }) => path),
  );
  const name = folder.replace(/\/$/, "");
  return [...files, ...changes].some(({ path }) => isAt(path, name) && !gone.has(path));
}
