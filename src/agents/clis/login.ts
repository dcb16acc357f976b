import { reasonOf } from "../../support/errors.ts";
import { statOf } from "../../support/files.ts";
import { dirname, displayPath } from "../../support/paths.ts";
import { isObject, tryJson } from "../../support/values.ts";
import { FatalCallError } from "../errors.ts";

/** Less than any CLI takes to start, so that the next trial finds a refreshed login. */
const CHECK_EVERY_MS = 25;

/**
 * Lends the user's login file to a CLI in a throwaway home, until the result is called.
 *
 * A refresh token works once, so a refreshed login must reach the user's file at once: not when
 * the trial ends, which may be minutes later or never. A write in place goes through the link.
 * A CLI that renames a new file over the link has that file carried back.
 */
export function lendLogin(usersFile: string, lent: string): () => void {
  if (!statOf(usersFile)) return () => {};
  // It may itself be a link, such as into a repository of dot-files.
  const own = Deno.realPathSync(usersFile);
  link(own, lent);
  const timer = setInterval(() => {
    try {
      carryBack(own, lent);
    } catch {
      // The last try, below, reports it.
    }
  }, CHECK_EVERY_MS);
  return () => {
    clearInterval(timer);
    try {
      carryBack(own, lent);
    } catch (error) {
      throw new FatalCallError(
        `Cannot save the refreshed login to ${displayPath(own)}: ${reasonOf(error)}. ` +
          "Make it writable, and log in again.",
      );
    }
  };
}

function link(own: string, lent: string): void {
  const draft = `${lent}.link`;
  try {
    Deno.symlinkSync(own, draft, { type: "file" });
  } catch {
    // Windows lets few users make links. A copy of the same age is not carried back.
    const { mtime } = Deno.statSync(own);
    Deno.copyFileSync(own, draft);
    Deno.utimeSync(draft, mtime!, mtime!);
  }
  Deno.renameSync(draft, lent);
}

function carryBack(own: string, lent: string): void {
  // A CLI that drops its login does not log the user out, nor is one who logged out put back in.
  const current = statOf(own);
  if (!current || !statOf(lent)) return;
  const { isFile, mtime } = Deno.lstatSync(lent);
  if (!isFile) return;
  const age = current.mtime!.getTime() - mtime!.getTime();
  const text = Deno.readTextFileSync(lent);
  if (age <= 0 && text !== Deno.readTextFileSync(own)) {
    // It may be half written.
    if (!isObject(tryJson(text))) return;
    replacePrivately(own, text, mtime!);
  } else if (age === 0) return;
  link(own, lent);
}

/** Keeps the time of the refresh, so that the latest of several wins. */
function replacePrivately(path: string, text: string, mtime: Date): void {
  // Only its owner can read a temporary file.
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
