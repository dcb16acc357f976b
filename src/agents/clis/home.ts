import { ensureDirSync } from "@std/fs/ensure-dir";
import { reasonOf } from "../../support/errors.ts";
import { entriesOf, isFile, readText, statOf } from "../../support/files.ts";
import { dirname, displayPath, join } from "../../support/paths.ts";
import { parseJson } from "../../support/validate.ts";
import { isObject, tryJson } from "../../support/values.ts";
import { FatalCallError } from "../model.ts";
import type { OfferedSkill } from "../offer.ts";

export type CliSettings = Record<string, unknown>;

/** The limit is high because claude keeps years of state in one file. */
const SETTINGS_BYTES = 256 << 20;

export function userHome(): string {
  return Deno.env.get(Deno.build.os === "windows" ? "USERPROFILE" : "HOME") ?? "";
}

/** A CLI's settings, from JSON with comments. A file that is missing or empty has none. */
export function readSettings(path: string): CliSettings {
  return isFile(path) ? parseSettings(path, () => readText(path, SETTINGS_BYTES)) : {};
}

/** Parses settings. A mistake stops the run: without them, a CLI might call another provider. */
export function parseSettings(source: string, read: () => string): CliSettings {
  try {
    const text = read().trim() || "{}";
    const settings = tryJson(text) ?? parseJson(source, text);
    return isObject(settings) ? settings : {};
  } catch (error) {
    throw new FatalCallError(reasonOf(error));
  }
}

/** Settings may hold keys, so only the user can read the file. */
export function writeSettings(path: string, settings: CliSettings): void {
  ensureDirSync(dirname(path));
  Deno.writeTextFileSync(path, JSON.stringify(settings), { mode: 0o600 });
}

/** Returns the paths in a CLI's folder. The list is empty if the folder does not exist. */
export function pathsIn(dir: string): string[] {
  return statOf(dir)?.isDirectory ? entriesOf(dir).map(({ name }) => join(dir, name)) : [];
}

/** Whether a skill is installed too deep for a CLI to find it. `folderFor` says when that is so. */
export function isNested({ name, folder }: OfferedSkill, skillHome: string): boolean {
  return folder !== `${skillHome}/${name}`;
}

/** Makes skills of the workspace appear in another folder, each under its name. */
export function linkSkills(skills: OfferedSkill[], workspace: string, dir: string): void {
  for (const { name, folder } of skills) {
    Deno.mkdirSync(dir, { recursive: true });
    // Windows lets any user make a junction.
    Deno.symlinkSync(join(workspace, folder), join(dir, name), { type: "junction" });
  }
}

/** Less than any CLI takes to start, so that the next trial finds a refreshed login. */
const CHECK_EVERY_MS = 25;

/**
 * Links the user's login file into a throwaway home. Call the result when the CLI has ended.
 *
 * A refresh token works only once, so a refreshed login must reach the user's file at once. The end
 * of the trial may be minutes later, or never come. If the CLI writes the file in place, the link
 * is enough. If it replaces the link with a new file, a timer copies that file back.
 */
export function shareLogin(usersFile: string, shared: string): () => void {
  if (!statOf(usersFile)) return () => {};
  // The user's file may itself be a link, for example into a repository of dot-files.
  const own = Deno.realPathSync(usersFile);
  link(own, shared);
  const timer = setInterval(() => {
    try {
      copyBack(own, shared);
    } catch {
      // The final attempt, below, reports the error.
    }
  }, CHECK_EVERY_MS);
  return () => {
    clearInterval(timer);
    try {
      copyBack(own, shared);
    } catch (error) {
      throw new FatalCallError(
        `Cannot save the refreshed login to ${displayPath(own)}: ${reasonOf(error)}. ` +
          "Make it writable, and log in again.",
      );
    }
  };
}

function link(own: string, shared: string): void {
  const draft = `${shared}.link`;
  try {
    Deno.symlinkSync(own, draft, { type: "file" });
  } catch {
    // On Windows most users cannot make links, so copy the file. The copy keeps the time of the
    // original, so that it does not look like a refreshed login.
    const { mtime } = Deno.statSync(own);
    Deno.copyFileSync(own, draft);
    Deno.utimeSync(draft, mtime!, mtime!);
  }
  Deno.renameSync(draft, shared);
}

function copyBack(own: string, shared: string): void {
  // If the CLI deleted its copy, do not log the user out. If the user logged out, do not undo it.
  const current = statOf(own);
  if (!current || !statOf(shared)) return;
  const { isFile, mtime } = Deno.lstatSync(shared);
  if (!isFile) return;
  const age = current.mtime!.getTime() - mtime!.getTime();
  const text = Deno.readTextFileSync(shared);
  if (age <= 0 && text !== Deno.readTextFileSync(own)) {
    // The CLI may still be writing the file. If so, try again later.
    if (!isObject(tryJson(text))) return;
    replacePrivately(own, text, mtime!);
  } else if (age === 0) return;
  link(own, shared);
}

/** Replaces the file, and keeps the time of the refresh so that the latest refresh wins. */
function replacePrivately(path: string, text: string, mtime: Date): void {
  // A temporary file is readable only by its owner, as a login must be.
  const draft = Deno.makeTempFileSync({ dir: dirname(path) });
  try {
    Deno.writeTextFileSync(draft, text);
    Deno.utimeSync(draft, mtime, mtime);
    Deno.renameSync(draft, path);
  } catch (error) {
    Deno.removeSync(draft);
    throw error;
  }
}
