// Keeps every version of a skill that was run, on this machine only. The store is laid out so:
//
//   files/<SHA-256>               each distinct file, once
//   versions/<versionHash>.json   the paths of a version, and the name of each one's content
//   projects/<hash>               the path to a project's histories, from here and in its worktree
import { equals } from "@std/bytes/equals";
import { ensureDirSync } from "@std/fs/ensure-dir";
import * as v from "valibot";
import { allFilesOf, type Skill, SKILL_FILE, skillOf } from "../skills/skill.ts";
import { unlessBadInput } from "../support/errors.ts";
import {
  type Bytes,
  encode,
  encodingOf,
  entriesOf,
  isFile,
  readBytes,
  readText,
  removeFile,
  statOf,
  type TreeFile,
} from "../support/files.ts";
import { repositoryAt } from "../support/git.ts";
import { hashOf, sha256Of } from "../support/hash.ts";
import { keepOutOfGit } from "../support/ignored.ts";
import { LIMITS } from "../support/limits.ts";
import { basename, dirname, join, pathFrom, resolve, staysInside } from "../support/paths.ts";
import type { Secrets } from "../support/secrets.ts";
import { tryJson } from "../support/values.ts";
import { HistoryFiles } from "./histories.ts";
import { gitFoldersOf, linkedWorktreesOf, type Project } from "./project.ts";

const Entry = { path: v.string(), executable: v.optional(v.boolean()) };

/** Format 2 names a file's content. Format 1 held the content itself, as text or in base64. */
const StoredFileSchema = v.union([
  v.object({ ...Entry, sha256: v.pipe(v.string(), v.regex(/^[0-9a-f]{64}$/)) }),
  v.object({ ...Entry, text: v.string() }),
  v.object({ ...Entry, base64: v.pipe(v.string(), v.base64()) }),
]);
type StoredFile = v.InferOutput<typeof StoredFileSchema>;

const SnapshotSchema = v.object({
  format: v.picklist([1, 2]),
  files: v.pipe(
    v.array(StoredFileSchema),
    v.everyItem(({ path }) => staysInside(path)),
    v.someItem(({ path }) => path === SKILL_FILE),
  ),
  linked: v.optional(
    v.pipe(
      v.array(StoredFileSchema),
      v.everyItem(({ path }) => staysInside(path.replace(/^(\.\.\/)+/, ""))),
    ),
    [],
  ),
});

/** A file of the skill that holds a known key. No key is copied, so that version is not stored. */
export function fileWithSecret(skill: Skill, secrets: Secrets): string | undefined {
  const holdsKey = ({ bytes }: TreeFile): boolean =>
    secrets.areIn(new TextDecoder(encodingOf(bytes)).decode(bytes));
  return allFilesOf(skill).find(holdsKey)?.path;
}

/** The stored versions of a project's skills, each under its `versionHash`. */
export class Snapshots {
  /** Where new snapshots go. */
  readonly folder: string;
  /** The store for a project with no git, or whose git folder cannot be written. */
  readonly #inProject: string;
  readonly #stores: string[];
  readonly #format1Folders: string[];
  readonly #historyDir: string;
  /** The same folder, from the top of its worktree. This path outlasts a move of the worktree. */
  readonly #historyInTree: string;

  constructor(project: Project) {
    const gitFolder = gitFoldersOf(project)?.shared;
    this.#inProject = join(project.snapshotsDir, "local");
    // Nothing in git's own folder is committed or removed by `git clean`, and worktrees share it.
    this.folder = gitFolder ? join(gitFolder, "skilltrack") : this.#inProject;
    this.#stores = [...new Set([this.folder, this.#inProject])];
    this.#format1Folders = [project.snapshotsDir, join(project.runsDir, ".snapshots")];
    this.#historyDir = project.historyDir;
    this.#historyInTree = pathFrom(repositoryAt(project.root) ?? project.root, project.historyDir);
  }

  /** Stores a version, or repairs its snapshot if that is damaged. */
  async save(skill: Skill, secrets: Secrets): Promise<void> {
    if (fileWithSecret(skill, secrets)) return;
    try {
      await this.#saveIn(this.folder, skill);
    } catch (error) {
      if (this.folder === this.#inProject) throw error;
      // Containers and sandboxes often make git's folder read-only.
      return await this.#saveIn(this.#inProject, skill);
    }
    if (this.folder !== this.#inProject) this.#moveIntoGitFolder();
  }

  /** Gives nothing if the snapshot is missing, or if its files no longer have this hash. */
  async load(hash: string): Promise<Skill | undefined> {
    if (!/^[0-9a-f]+$/.test(hash)) return undefined;
    for (const folder of this.#snapshotFolders()) {
      const skill = await unlessBadInput(() => readSnapshot(join(folder, `${hash}.json`)));
      // Release 0.1.0 named a snapshot by its content alone, even if a file was executable.
      if (skill?.versionHash === hash || (skill?.hash === hash && skill.linked.length === 0)) {
        return skill;
      }
    }
  }

  /**
   * Removes the versions that are not `needed` here and that no other project's history names,
   * and then the files that no version uses. Gives the number of versions removed. If some history
   * cannot be found, it may need any version, so none is removed.
   */
  prune(needed: Set<string>): number {
    const others = this.#otherHistoryDirs();
    if (!others) return 0;
    const kept = others
      .reduce((hashes, dir) => hashes.union(new HistoryFiles(dir).hashes()), needed);
    const unneeded = this.#snapshotFolders().flatMap(pathsBelow).filter((path) => {
      const hash = /^([0-9a-f]+)\.json$/.exec(basename(path))?.[1];
      return hash !== undefined && !kept.has(hash);
    });
    unneeded.forEach(removeFile);

    for (const store of this.#stores) {
      const used = new Set(
        pathsBelow(join(store, "versions"))
          .flatMap((path) => Deno.readTextFileSync(path).match(/[0-9a-f]{64}/g) ?? []),
      );
      const isUnused = (name: string): boolean => /^[0-9a-f]{64}/.test(name) && !used.has(name);
      pathsBelow(join(store, "files")).filter((path) => isUnused(basename(path)))
        .forEach(removeFile);
    }
    return unneeded.length;
  }

  #snapshotFolders(): string[] {
    return [...this.#stores.map((store) => join(store, "versions")), ...this.#format1Folders];
  }

  /**
   * Other worktrees, and other projects in this repository, use the same store. Gives nothing if
   * one of them has gone to a place that git does not know.
   */
  #otherHistoryDirs(): string[] | undefined {
    const tops = linkedWorktreesOf(dirname(this.folder));
    if (!tops.every((top) => statOf(join(top, ".git")))) return undefined;
    const projects = pathsBelow(join(this.folder, "projects")).map((path) => {
      const [fromStore, inTree = this.#historyInTree] = Deno.readTextFileSync(path).split("\n");
      // The main worktree holds git's folder, so it cannot move away from the store.
      const inEachTree = [resolve(this.folder, "../.."), ...tops].map((top) => join(top, inTree));
      return [resolve(this.folder, fromStore), ...inEachTree]
        .filter((dir) => dir === this.#historyDir || statOf(dir));
    });
    if (projects.some((dirs) => dirs.length === 0)) return undefined;
    return [...new Set(projects.flat())].filter((dir) => dir !== this.#historyDir);
  }

  async #saveIn(store: string, skill: Skill): Promise<void> {
    if (store === this.#inProject) {
      // Make git ignore the store before writing to it, so that `git add` never stages a snapshot.
      keepOutOfGit(store);
    } else {
      const histories = `${pathFrom(store, this.#historyDir)}\n${this.#historyInTree}`;
      ensureContent(join(store, "projects", await hashOf(histories)), encode(histories));
    }
    async function saveFile({ path, bytes, executable }: TreeFile): Promise<StoredFile> {
      const sha256 = await sha256Of(bytes);
      ensureContent(join(store, "files", sha256), bytes);
      return { path, ...(executable && { executable }), sha256 };
    }
    const files = await Promise.all(skill.files.map(saveFile));
    const linked = await Promise.all(skill.linked.map(saveFile));
    const snapshot = `${JSON.stringify({ format: 2, files, linked })}\n`;
    ensureContent(join(store, "versions", `${skill.versionHash}.json`), encode(snapshot));
  }

  /** What was stored before `git init` would now be deleted by `git clean`. */
  #moveIntoGitFolder(): void {
    if (!statOf(this.#inProject)) return;
    try {
      for (const part of ["files", "versions"]) {
        for (const path of pathsBelow(join(this.#inProject, part))) {
          const target = join(this.folder, part, basename(path));
          if (!isFile(target)) ensureContent(target, Deno.readFileSync(path));
        }
      }
      Deno.removeSync(this.#inProject, { recursive: true });
    } catch (error) {
      // Another process has just moved them.
      if (statOf(this.#inProject) && !(error instanceof Deno.errors.NotFound)) throw error;
    }
  }
}

function pathsBelow(folder: string): string[] {
  if (!statOf(folder)?.isDirectory) return [];
  return entriesOf(folder).filter(({ isFile }) => isFile).map(({ name }) => join(folder, name));
}

/**
 * Writes a file unless it already has this content. It is not synced to disk, since a snapshot
 * that a crash damaged fails its hash, and is repaired when that version next runs.
 */
function ensureContent(path: string, bytes: Bytes): void {
  if (statOf(path)?.size === bytes.length && equals(Deno.readFileSync(path), bytes)) return;
  ensureDirSync(dirname(path));
  const draft = `${path}.${Deno.pid}.tmp`;
  try {
    // A skill may hold credentials, so only the user may read the copy.
    Deno.writeFileSync(draft, bytes, { mode: 0o600 });
    Deno.renameSync(draft, path);
  } catch (error) {
    removeFile(draft);
    throw error;
  }
}

/**
 * Reads a snapshot of format 1 or 2. Returns undefined if the snapshot is missing or malformed.
 * Throws an `InputError` if a file that it refers to is missing.
 */
async function readSnapshot(path: string): Promise<Skill | undefined> {
  if (!isFile(path)) return undefined;
  const parsed = v.safeParse(SnapshotSchema, tryJson(readText(path, LIMITS.resultsBytes)));
  if (!parsed.success) return undefined;
  function contentOf(file: StoredFile): Bytes {
    if ("text" in file) return encode(file.text);
    if ("base64" in file) return Uint8Array.fromBase64(file.base64);
    return readBytes(join(dirname(path), "..", "files", file.sha256), LIMITS.skillBytes);
  }
  const restore = (file: StoredFile): TreeFile => (
    { path: file.path, executable: file.executable, bytes: contentOf(file) }
  );
  return await skillOf(parsed.output.files.map(restore), parsed.output.linked.map(restore));
}
