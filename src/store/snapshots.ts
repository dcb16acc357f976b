import * as v from "valibot";
import { allFilesOf, type Skill, SKILL_FILE, skillOf } from "../skills/skill.ts";
import { InputError } from "../support/errors.ts";
import { encode, readText, replaceFile, textOf } from "../support/files.ts";
import { LIMITS } from "../support/limits.ts";
import { join, staysInside } from "../support/paths.ts";
import type { Secrets } from "../support/secrets.ts";
import type { TreeFile } from "../support/tree.ts";
import { tryJson } from "../support/values.ts";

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
    ...(textOf(bytes) === undefined ? { base64: bytes.toBase64() } : {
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
  return allFilesOf(skill).find(({ bytes }) => secrets.areIn(new TextDecoder().decode(bytes)))
    ?.path;
}

/**
 * Every evaluated version of every skill, by its `versionHash`. Each is one JSON file,
 * so it is replaced in one step and no agent discovers it as a skill.
 */
export class Snapshots {
  readonly #dir: string;

  constructor(dir: string) {
    this.#dir = dir;
  }

  /** Stores a version, or mends its snapshot if that is damaged. */
  async save(skill: Skill, secrets: Secrets): Promise<void> {
    if (await this.load(skill.versionHash) || fileWithSecret(skill, secrets)) return;
    const snapshot = {
      format: 1,
      files: skill.files.map(stored),
      linked: skill.linked.length > 0 ? skill.linked.map(stored) : undefined,
    };
    replaceFile(this.#path(skill.versionHash), `${JSON.stringify(snapshot, null, 2)}\n`);
  }

  /** Nothing if the snapshot is missing, or is no longer what its name says. */
  async load(hash: string): Promise<Skill | undefined> {
    if (!/^[0-9a-f]+$/.test(hash)) return undefined;
    try {
      const parsed = v.safeParse(
        SnapshotSchema,
        tryJson(readText(this.#path(hash), LIMITS.resultsBytes)),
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

  #path(hash: string): string {
    return join(this.#dir, `${hash}.json`);
  }
}
