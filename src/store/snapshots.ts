import * as v from "valibot";
import { type Skill, SKILL_FILE, skillOf } from "../skills/skill.ts";
import { InputError } from "../support/errors.ts";
import { encode, readText, replaceFile, textOf } from "../support/files.ts";
import { LIMITS } from "../support/limits.ts";
import { join, staysInside } from "../support/paths.ts";
import type { Secrets } from "../support/secrets.ts";
import { tryJson } from "../support/values.ts";

const Entry = {
  path: v.pipe(v.string(), v.check(staysInside)),
  executable: v.optional(v.boolean()),
};
const SnapshotSchema = v.object({
  format: v.literal(1),
  files: v.pipe(
    v.array(
      v.union([
        v.object({ ...Entry, text: v.string() }),
        v.object({ ...Entry, base64: v.pipe(v.string(), v.base64()) }),
      ]),
    ),
    v.someItem(({ path }) => path === SKILL_FILE),
  ),
});

/** A file of the skill that holds a known key. Snapshots are committed, so it gets none. */
export function fileWithSecret({ files }: Skill, secrets: Secrets): string | undefined {
  return files.find(({ bytes }) => secrets.areIn(new TextDecoder().decode(bytes)))?.path;
}

/**
 * Every evaluated version of every skill, by its hash. Each is one JSON file,
 * so it is replaced in one step and no agent discovers it as a skill.
 */
export class Snapshots {
  readonly #dir: string;

  constructor(dir: string) {
    this.#dir = dir;
  }

  /** Stores a version, or mends its snapshot if that is damaged. */
  async save(skill: Skill, secrets: Secrets): Promise<void> {
    if (await this.load(skill.hash) || fileWithSecret(skill, secrets)) return;
    const files = skill.files.map(({ path, bytes, executable }) => ({
      path,
      ...(executable && { executable }),
      ...(textOf(bytes) === undefined ? { base64: bytes.toBase64() } : {
        text: new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes),
      }),
    }));
    replaceFile(this.#path(skill.hash), `${JSON.stringify({ format: 1, files }, null, 2)}\n`);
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
      const skill = await skillOf(parsed.output.files.map((file) => ({
        path: file.path,
        executable: file.executable,
        bytes: "text" in file ? encode(file.text) : Uint8Array.fromBase64(file.base64),
      })));
      return skill.hash === hash ? skill : undefined;
    } catch (error) {
      if (error instanceof InputError) return undefined;
      throw error;
    }
  }

  #path(hash: string): string {
    return join(this.#dir, `${hash}.json`);
  }
}
