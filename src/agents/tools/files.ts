import { textOf } from "../../support/files.ts";
import { inMib, LIMITS } from "../../support/limits.ts";
import { basename, dirname, isInside, join, resolve } from "../../support/paths.ts";
import { quoted } from "../../support/text.ts";
import type { Workspace } from "../workspace.ts";
import { entriesIn } from "../workspaceFiles.ts";
import { ToolError } from "./toolError.ts";

/** What a model's choice of path can cause. Any other error, such as a full disk, is not its doing. */
const BAD_PATHS: Record<string, string> = {
  ENOENT: "leads nowhere",
  ENOTDIR: "has a file in place of a folder",
  ELOOP: "is a loop of links",
  ENAMETOOLONG: "is too long",
  EACCES: "may not be opened",
};

export function listFiles(workspace: Workspace): string {
  return entriesIn(workspace).map(({ path, isDirectory }) => isDirectory ? `${path}/` : path)
    .join("\n");
}

/** Looks for `path` in the workspace `dir`, and then in each of its `folders`. */
export function readFile(dir: string, path: string, folders: string[] = []): string {
  return explained(path, () => {
    const places = [".", ...folders].map((folder) => resolve(dir, folder, path))
      .filter((place) => isInside(dir, place));
    if (places.length === 0) throw outside(path);
    const place = places.find(entryAt);
    if (!place) throw new ToolError(`there is no file ${quoted(path)}. list_files shows them all.`);
    const real = confined(dir, place, path);
    const { isFile, size } = Deno.statSync(real);
    if (!isFile) throw notFile(path);
    if (size > LIMITS.skillBytes) {
      throw new ToolError(`${quoted(path)} is over the limit of ${inMib(LIMITS.skillBytes)}.`);
    }
    const text = textOf(Deno.readFileSync(real));
    if (text === undefined) throw new ToolError(`${quoted(path)} is not text (${size} bytes).`);
    return text;
  });
}

export function writeFile(dir: string, path: string, content: string): string {
  return explained(path, () => {
    const real = confined(dir, resolve(dir, path), path);
    // To open a pipe would wait for ever.
    if (entryAt(real)?.isFile === false) throw notFile(path);
    Deno.mkdirSync(dirname(real), { recursive: true });
    Deno.writeTextFileSync(real, content);
    return `Wrote ${path}.`;
  });
}

/** Where `place` really is, or would be if it were made. It throws if that is outside `dir`. */
function confined(dir: string, place: string, path: string): string {
  if (!isInside(dir, place)) throw outside(path);
  // A link that leads nowhere is an entry too, so nothing is ever made at its far end.
  const real = entryAt(place)
    ? Deno.realPathSync(place)
    : join(confined(dir, dirname(place), path), basename(place));
  if (!isInside(dir, real)) throw outside(path);
  return real;
}

function entryAt(place: string): Deno.FileInfo | undefined {
  try {
    return Deno.lstatSync(place);
  } catch (error) {
    if (error instanceof Deno.errors.NotFound) return undefined;
    throw error;
  }
}

function explained(path: string, work: () => string): string {
  if (path.includes("\0")) throw new ToolError("a path cannot hold a NUL.");
  try {
    return work();
  } catch (error) {
    const reason = BAD_PATHS[(error as { code?: string }).code ?? ""];
    throw reason ? new ToolError(`${quoted(path)} ${reason}.`) : error;
  }
}

function outside(path: string): ToolError {
  return new ToolError(`${quoted(path)} is outside the workspace.`, "denied");
}

function notFile(path: string): ToolError {
  return new ToolError(`${quoted(path)} is not a file. list_files shows them all.`);
}
