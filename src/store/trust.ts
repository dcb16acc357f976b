import { ensureDirSync } from "@std/fs/ensure-dir";
import { isAbsolute } from "@std/path/is-absolute";
import { InputError } from "../support/errors.ts";
import { isFile, statOf, unwritable } from "../support/files.ts";
import { fullHashOf } from "../support/hash.ts";
import { IS_WINDOWS, isInside, join } from "../support/paths.ts";

/**
 * What the user has consented to in one project. Each consent is an empty file named by a hash, so
 * no value is stored, and two processes cannot undo each other's work.
 */
export class Consents {
  readonly #dir: string | undefined;

  private constructor(dir: string | undefined) {
    this.#dir = dir;
  }

  static async of(root: string): Promise<Consents> {
    const state = stateFolder();
    // If this folder were inside the project, a cloned project could bring its own consent.
    const isOutside = state !== undefined &&
      !isInside(root, statOf(state) ? Deno.realPathSync(state) : state);
    return new Consents(
      isOutside ? join(state, "skilltrack", "trust", await fullHashOf([root])) : undefined,
    );
  }

  async has(subject: unknown[]): Promise<boolean> {
    return this.#dir !== undefined && isFile(join(this.#dir, await fullHashOf(subject)));
  }

  async add(subject: unknown[]): Promise<void> {
    if (this.#dir === undefined) {
      throw new InputError(
        "There is no folder outside the project to keep consent in. " +
          "Set XDG_STATE_HOME to one, or give --trust-config on each run.",
      );
    }
    const path = join(this.#dir, await fullHashOf(subject));
    try {
      ensureDirSync(this.#dir);
      Deno.writeTextFileSync(path, "");
    } catch (error) {
      throw unwritable(this.#dir, error);
    }
  }

  clear(): void {
    if (this.#dir && statOf(this.#dir)) Deno.removeSync(this.#dir, { recursive: true });
  }
}

function stateFolder(): string | undefined {
  const home = Deno.env.get("HOME");
  const usual = IS_WINDOWS ? Deno.env.get("LOCALAPPDATA") : home && join(home, ".local", "state");
  return [Deno.env.get("XDG_STATE_HOME"), usual].find((path) => path && isAbsolute(path));
}
