import type { Workspace } from "../agents/workspace.ts";
import { NOT_ENTERED } from "../agents/workspaceFiles.ts";
import type { Test } from "../evals/task.ts";
import type { FileChange } from "../evals/transcript.ts";
import { encode, statOf } from "../support/files.ts";
import { basename, isAt, isInside, join } from "../support/paths.ts";
import { REDACTED } from "../support/secrets.ts";
import { writeTree } from "../support/tree.ts";
import { MORE_FILES } from "./exhibits.ts";
import { entriesMatching } from "./workspaceChecks.ts";

/** A journal is a file like any other, so its paths may lead anywhere. */
function isNamed({ path }: FileChange, { dir }: Workspace): boolean {
  return path !== MORE_FILES && !path.includes(REDACTED) && join(dir, path) !== dir &&
    isInside(dir, join(dir, path));
}

const isOpaque = ({ path, note }: FileChange): boolean =>
  path.endsWith("/") || note === "unreadable";

/** Does to a fresh workspace what the agent did to its own, as far as that was kept. */
export function replayChanges(workspace: Workspace, changes: FileChange[]): void {
  const known = changes.filter((file) => isNamed(file, workspace) && !isOpaque(file));
  for (const { path } of known) {
    const old = join(workspace.dir, path);
    if (statOf(old)) Deno.removeSync(old, { recursive: true });
  }
  const written = known.filter(({ change }) => change !== "deleted");
  writeTree(workspace.dir, written.map(({ path, text = "" }) => ({ path, bytes: encode(text) })));
}

/** The paths in the workspace that a test looks at. */
export function pathsOf(test: Test): string[] {
  if (test.kind === "file") return test.paths;
  if (test.kind === "prose" && test.file !== undefined) return [test.file];
  return test.kind === "match" && typeof test.source === "object" ? [test.source.path] : [];
}

/** Why a test could come out otherwise in a replayed workspace than in the agent's own. */
export function gapInFiles(
  test: Test,
  workspace: Workspace,
  changes: FileChange[],
): string | undefined {
  if (!changes.every((file) => isNamed(file, workspace))) return "not every file's name was kept";
  for (const path of pathsOf(test)) {
    const hidden = path.split(/[/{},]/).find((part) => NOT_ENTERED.includes(part)) ??
      changes.find((file) => isOpaque(file) && mayReach(path, file.path))?.path;
    if (hidden) return `what is in ${hidden} was not kept`;

    const entries = entriesMatching(path, workspace, []);
    const partial = changes.find((file) =>
      entries.some((entry) => entry.path === file.path) && !servesFor(test, file)
    );
    if (partial) return `${partial.path} was not kept whole (${partial.note ?? "redacted"})`;

    // Only files are recorded, so a folder is known only by one that is still in it.
    if (test.kind !== "file" || test.search || test.count || test.entry === "new") continue;
    const isThere = entries.some(({ path, isDirectory }) =>
      isDirectory ? holdsFile(path, workspace, changes) : test.entry !== "folder"
    );
    if (!isThere && (test.entry === "folder" || !/.\.\w/.test(basename(path)))) {
      return `${path} may have been an empty folder, which is not kept`;
    }
  }
}

function servesFor(test: Test, { text, note }: FileChange): boolean {
  if (test.kind === "file" && !test.search) return true;
  // A judge is never shown more than a transcript keeps.
  if (test.kind === "prose") return text !== undefined;
  return text !== undefined && note === undefined && !text.includes(REDACTED);
}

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
