import { ensureDirSync } from "@std/fs/ensure-dir";
import { reasonOf } from "../../support/errors.ts";
import { entriesOf, isFile, readText, statOf } from "../../support/files.ts";
import { parseJson } from "../../support/json.ts";
import { dirname, join } from "../../support/paths.ts";
import { isObject, tryJson } from "../../support/values.ts";
import { FatalCallError } from "../errors.ts";

export type Settings = Record<string, unknown>;

/** claude keeps years of state in one file. */
const SETTINGS_BYTES = 256 << 20;

export function userHome(): string {
  return Deno.env.get(Deno.build.os === "windows" ? "USERPROFILE" : "HOME") ?? "";
}

/** A CLI's settings, from JSON with comments. A file that is missing or empty has none. */
export function readSettings(path: string): Settings {
  return isFile(path) ? parseSettings(path, () => readText(path, SETTINGS_BYTES)) : {};
}

/** Stops the run on a mistake: without its settings, a CLI may call another provider. */
export function parseSettings(source: string, read: () => string): Settings {
  try {
    const text = read().trim() || "{}";
    const settings = tryJson(text) ?? parseJson(source, text);
    return isObject(settings) ? settings : {};
  } catch (error) {
    throw new FatalCallError(reasonOf(error));
  }
}

/** Settings may hold keys, so only the user can read the file. */
export function writeSettings(path: string, settings: Settings): void {
  ensureDirSync(dirname(path));
  Deno.writeTextFileSync(path, JSON.stringify(settings), { mode: 0o600 });
}

/** What is in a CLI's folder; nothing if there is no such folder. */
export function pathsIn(dir: string): string[] {
  return statOf(dir)?.isDirectory ? entriesOf(dir).map(({ name }) => join(dir, name)) : [];
}
