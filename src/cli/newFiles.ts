import { replaceFile, unwritable } from "../support/files.ts";
import { displayPath } from "../support/paths.ts";

/** Paths, as they are shown. */
export interface NewFiles {
  written: string[];
  kept: string[];
}

/** Writes each file that is not there yet. */
export function writeNewFiles(files: [path: string, text: string][]): NewFiles {
  const result: NewFiles = { written: [], kept: [] };
  for (const [path, text] of files) {
    const isKept = isTaken(path);
    try {
      if (!isKept) replaceFile(path, text);
    } catch (error) {
      throw unwritable(path, error);
    }
    result[isKept ? "kept" : "written"].push(displayPath(path));
  }
  return result;
}

/** A link that leads nowhere is the user's too. */
export function isTaken(path: string): boolean {
  try {
    Deno.lstatSync(path);
    return true;
  } catch {
    // Any fault but absence is reported when the path is tried for writing.
    return false;
  }
}
