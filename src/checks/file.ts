import { globToRegExp } from "@std/path/posix/glob-to-regexp";
import { entriesIn, entryAt, type Workspace, type WorkspaceEntry } from "../agents/workspace.ts";
import { InputError } from "../support/errors.ts";
import { type Bytes, readBytes, withLf } from "../support/files.ts";
import { LIMITS } from "../support/limits.ts";
import { isAt, staysInside } from "../support/paths.ts";
import { listed, quoted } from "../support/text.ts";
import { type CheckKind, type CheckResult, requiredKey, type TrialEvidence } from "./kind.ts";
import {
  describeSearch,
  frozenSearch,
  invisibleCause,
  isFound,
  regexesIn,
  type TextSearch,
} from "./search.ts";

/** A package manager fills these folders, so their files are not the agent's own work. */
const PACKAGE_FOLDERS = ["node_modules", ".venv"];

/** The last entry in a transcript's list of changed files, if there were too many to list. */
export const MORE_FILES = "…";

export interface FileCheckSpec {
  /** Paths or globs. A match of any of them counts. */
  paths: string[];
  /** What may match. A `new` entry is a file that the agent made. */
  entry: "any" | "folder" | "new";
  /** What a file must contain in order to count. */
  search?: TextSearch;
  /** How many files must match, if more than one. */
  count?: number;
}

/** A file or folder is in the workspace. */
export const fileCheck: CheckKind<FileCheckSpec> = {
  parse: {
    file_exists: {
      alsoTakes: "path",
      read: (assertion) => ({
        paths: [
          workspacePath(assertion.path ?? assertion.target ?? requiredKey(assertion, "path")),
        ],
        entry: "any",
      }),
    },
    file_contains: {
      alsoTakes: "path",
      read: (assertion) => ({
        paths: [workspacePath(requiredKey(assertion, "path"))],
        entry: "any",
        search: { patterns: [{ literal: requiredKey(assertion, "target") }] },
      }),
    },
  },
  label({ paths, search }, negated) {
    const exists = negated ? "does not exist" : "exists";
    return `${paths.join(" or ")} ${search ? describeSearch(search, negated) : exists}`;
  },
  frozen: ({ paths, entry, search, count }) => ({
    paths,
    entry,
    search: search && frozenSearch(search),
    count,
  }),
  needs: (spec) => ({
    files: {
      paths: spec.paths,
      content: spec.search ? "whole" : "none",
      folders: wantsFiles(spec) ? undefined : spec.entry === "folder" ? "only" : "also",
    },
    regexes: regexesIn(spec.search),
  }),
  run: testFile,
};

function wantsFiles({ search, count, entry }: FileCheckSpec): boolean {
  return search !== undefined || count !== undefined || entry === "new";
}

async function testFile(
  spec: FileCheckSpec,
  trial: TrialEvidence,
  negated: boolean,
): Promise<CheckResult> {
  const { search, count = 1 } = spec;
  const workspace = trial.workspace!;
  // Installed packages are left out, except when the check says that a path must not exist.
  const closed = negated && !search ? [".git"] : [".git", ...PACKAGE_FOLDERS];
  const matches = spec.paths.flatMap((path) => entriesMatching(path, workspace, closed))
    .filter(({ path }) =>
      spec.entry !== "new" || !workspace.files.some((old) => isAt(path, old.path))
    );
  const unreadable = matches.filter(({ isUnreadable }) => isUnreadable).map(({ path }) => path);
  const entries = matches.filter(({ isDirectory, isUnreadable }) =>
    !isUnreadable && (spec.entry === "folder" ? isDirectory : !(wantsFiles(spec) && isDirectory))
  );
  if (entries.length === 0 && unreadable.length === 0) {
    const written = trial.transcript.files.filter(({ change }) => change !== "deleted").map((
      { path },
    ) => path);
    return {
      holds: search ? undefined : false,
      reason:
        `${spec.paths.join(" or ")} is not ${
          spec.entry === "new" ? "among the new files" : "in the workspace"
        }; ` +
        `the agent wrote ${listed(written) || "no file"}`,
    };
  }
  let found = 0;
  let reason: string | undefined;
  for (const { path, real } of entries) {
    const text = search ? searchableText(real) : "";
    if (!search || await isFound(search, text)) found++;
    else if (!negated) reason ??= await invisibleCause(path, text, (seen) => isFound(search, seen));
  }
  if (negated && !search && found >= count) {
    reason = `the workspace has ${listed(entries.map(({ path }) => path), 3)}`;
  } else if (found >= count) reason = undefined;
  // An unreadable file might have matched, so the result is unknown. Otherwise an agent could pass
  // "does not contain" by making the file unreadable.
  return found < count && unreadable.length > 0
    ? { holds: undefined, reason: `the agent left ${listed(unreadable)} unreadable` }
    : { holds: found >= count, reason };
}

/** Decodes even invalid UTF-8, so that one bad byte cannot make a file pass "does not contain". */
function searchableText(path: string): string {
  return withLf(new TextDecoder().decode(readBytes(path, LIMITS.skillBytes)));
}

/**
 * The entries that a path or glob matches. Folders with a name in `closed` are not entered, unless
 * the glob itself names them.
 */
export function entriesMatching(
  path: string,
  workspace: Workspace,
  closed: string[],
): WorkspaceEntry[] {
  // A name such as `[id].ts` looks like a glob, so it is first tried as a plain path.
  const exact = entryAt(workspace, path);
  if (exact) return [exact];
  // A name with an accent is searched for like a glob, because the disk may spell the accent
  // differently.
  if (!/[*?[{]|\P{ASCII}/u.test(path)) return [];
  const wanted = path.normalize();
  const glob = globToRegExp(wanted);
  const isMatch = (name: string): boolean => name === wanted || glob.test(name);
  const named = path.split(/[/{},]/);
  // The skill, its linked files and the folders that lead to them are not the agent's work.
  const home = workspace.skillFolder;
  const isInstalled = ({ path }: WorkspaceEntry): boolean =>
    home !== undefined &&
    (isAt(path, home) || [home, ...workspace.linked].some((own) => isAt(own, path)));
  // An unreadable folder is included if a match could be inside it.
  const start = path.slice(0, path.search(/[*?[{]/));
  const mayHide = ({ path, isUnreadable, isDirectory }: WorkspaceEntry): boolean =>
    Boolean(isUnreadable) && isDirectory &&
    (path === "." || path.startsWith(start) || start.startsWith(`${path}/`));
  return entriesIn(workspace, closed.filter((name) => !named.includes(name))).filter((entry) =>
    (isMatch(entry.path.normalize()) || mayHide(entry)) && !isInstalled(entry)
  );
}

/** Reads a file from the workspace. Undefined if it is missing or unreadable. */
export function fileIn(workspace: Workspace, path: string): Bytes | undefined {
  const entry = entryAt(workspace, path);
  if (!entry || entry.isDirectory || entry.isUnreadable) return undefined;
  return readBytes(entry.real, LIMITS.skillBytes);
}

/** Normalises a path in a trial's workspace, and refuses one that leads outside it. */
export function workspacePath(path: string): string {
  if (!staysInside(path)) {
    throw new InputError(
      `the path ${quoted(path)} leads out of the workspace. Use a relative path with no "..".`,
    );
  }
  return path.split(/[\\/]/).filter((part) => part !== "" && part !== ".").join("/");
}
