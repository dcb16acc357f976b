import * as v from "valibot";
import { allFilesOf, type Skill, SKILL_FILE, skillOf } from "../skills/skill.ts";
import { InputError } from "../support/errors.ts";
import {
  encode,
  encodingOf,
  entriesOf,
  readText,
  removeFile,
  replaceFile,
  statOf,
  textOf,
} from "../support/files.ts";
import { ignoredByGit, keepOutOfGit, realPathOf } from "../support/ignored.ts";
import { LIMITS } from "../support/limits.ts";
import { dirname, displayPath, join, staysInside } from "../support/paths.ts";
import type { Secrets } from "../support/secrets.ts";
import { listed } from "../support/text.ts";
import type { TreeFile } from "../support/tree.ts";
import { tryJson } from "../support/values.ts";
import type { Project } from "./project.ts";

const Entry = { path: v.string(), executable: v.optional(v.boolean()) };
const FileSchema = v.union([
  v.object({ ...Entry, text: v.string() }),
  v.object({ ...Entry, base64: v.pipe(v.string(), v.base64()) }),
]);
type StoredFile = v.InferOutput<typeof FileSchema>;

const SnapshotSchema = v.object({
  format: v.literal(1),
  files: v.pipe(
    v.array(FileSchema),
    v.everyItem(({ path }) => staysInside(path)),
    v.someItem(({ path }) => path === SKILL_FILE),
  ),
  linked: v.optional(
    v.pipe(
      v.array(FileSchema),
      v.everyItem(({ path }) => staysInside(path.replace(/^(\.\.\/)+/, ""))),
    ),
    [],
  ),
});

function stored({ path, bytes, executable }: TreeFile): StoredFile {
  return {
    path,
    ...(executable && { executable }),
    ...(textOf(bytes, "utf-8") === undefined ? { base64: bytes.toBase64() } : {
      text: new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes),
    }),
  };
}

function restored(file: StoredFile): TreeFile {
  const bytes = "text" in file ? encode(file.text) : Uint8Array.fromBase64(file.base64);
  return { path: file.path, executable: file.executable, bytes };
}

/** A file of the skill that holds a known key. Snapshots are committed, so it gets none. */
export function fileWithSecret(skill: Skill, secrets: Secrets): string | undefined {
  return allFilesOf(skill).find(({ bytes }) =>
    secrets.areIn(new TextDecoder(encodingOf(bytes)).decode(bytes))
  )
    ?.path;
}

/** Nothing if the snapshot is missing, or is no longer what its name says. */
async function readSnapshot(dir: string, hash: string): Promise<Skill | undefined> {
  if (!/^[0-9a-f]+$/.test(hash)) return undefined;
  try {
    const parsed = v.safeParse(
      SnapshotSchema,
      tryJson(readText(pathIn(dir, hash), LIMITS.resultsBytes)),
    );
    if (!parsed.success) return undefined;
    const { files, linked } = parsed.output;
    const skill = await skillOf(files.map(restored), linked.map(restored));
    // 0.1.0 named a snapshot by its content alone, whatever was executable.
    return skill.versionHash === hash || (skill.hash === hash && linked.length === 0)
      ? skill
      : undefined;
  } catch (error) {
    if (error instanceof InputError) return undefined;
    throw error;
  }
}

function writeSnapshot(dir: string, hash: string, { files, linked }: Skill): void {
  const snapshot = {
    format: 1,
    files: files.map(stored),
    linked: linked.length > 0 ? linked.map(stored) : undefined,
  };
  replaceFile(pathIn(dir, hash), `${JSON.stringify(snapshot, null, 2)}\n`);
}

const pathIn = (dir: string, hash: string): string => join(dir, `${hash}.json`);

/**
 * Every evaluated version of every skill, by its `versionHash`. Each is one JSON file,
 * so it is replaced in one step and no agent discovers it as a skill. A version
 * with a file that git ignores is kept with the answers, and never committed.
 */
export class Snapshots {
  readonly #root: string;
  readonly #shared: string;
  readonly #local: string;

  constructor({ root, snapshotsDir, runsDir }: Project) {
    this.#root = root;
    this.#shared = snapshotsDir;
    this.#local = join(runsDir, ".snapshots");
  }

  /**
   * Stores a version that was read from disk, or mends its snapshot if that is damaged.
   * Gives the reason if it has just been kept out of git.
   */
  async save(skill: Skill, secrets: Secrets): Promise<string | undefined> {
    const hash = skill.versionHash;
    if (await readSnapshot(this.#shared, hash) || fileWithSecret(skill, secrets)) return;
    const ignored = await ignoredByGit(allFilesOf(skill).map(({ source }) => source!), this.#root);
    if (ignored?.length === 0) return void writeSnapshot(this.#shared, hash, skill);
    const isNew = !await readSnapshot(this.#local, hash);
    this.#keepLocal(hash, skill);
    if (!isNew) return;
    return ignored
      ? `Git ignores ${listed(ignored.map(displayPath), 3)}`
      : "Git cannot say which files it ignores";
  }

  async load(hash: string): Promise<Skill | undefined> {
    return await readSnapshot(this.#shared, hash) ?? await readSnapshot(this.#local, hash);
  }

  /**
   * Moves a snapshot of the skill in `dir` out of git if it holds files that
   * git ignores, and gives their paths.
   */
  async withdraw(hash: string, dir: string): Promise<string[]> {
    const skill = await readSnapshot(this.#shared, hash);
    if (!skill) return [];
    const paths = allFilesOf(skill).map(({ path }) => realPathOf(join(dir, path)));
    const ignored = await ignoredByGit(paths, this.#root) ?? [];
    if (ignored.length > 0) this.#keepLocal(hash, skill);
    return ignored;
  }

  /** Removes every snapshot but the `needed`, and says how many went. */
  prune(needed: Set<string>): number {
    const unneeded = [this.#shared, this.#local].filter(statOf).flatMap((dir) =>
      entriesOf(dir).flatMap(({ name }) => /^([0-9a-f]+)\.json$/.exec(name)?.[1] ?? [])
        .filter((hash) => !needed.has(hash)).map((hash) => pathIn(dir, hash))
    );
    unneeded.forEach(removeFile);
    return unneeded.length;
  }

  #keepLocal(hash: string, skill: Skill): void {
    keepOutOfGit(dirname(this.#local));
    writeSnapshot(this.#local, hash, skill);
    removeFile(pathIn(this.#shared, hash));
  }
}
