// Each function of @std/path is imported by itself, because the whole module adds 4 ms to start-up.
import { basename } from "@std/path/basename";
import { dirname } from "@std/path/dirname";
import { isAbsolute } from "@std/path/is-absolute";
import { join } from "@std/path/join";
import { relative } from "@std/path/relative";
import { resolve } from "@std/path/resolve";

export { basename, dirname, join, resolve };

export const IS_WINDOWS = Deno.build.os === "windows";

/**
 * Turns backslashes into slashes on Windows. On other systems a backslash can be part of a name.
 */
export function withSlashes(path: string): string {
  return IS_WINDOWS ? path.replaceAll("\\", "/") : path;
}

/** `path` as seen from `dir`, with forward slashes on every system. */
export function pathFrom(dir: string, path: string): string {
  return withSlashes(relative(dir, path));
}

/** Whether `path` is `dir` or lies below it. Resolve symlinks first. */
export function isInside(dir: string, path: string): boolean {
  const result = pathFrom(dir, path);
  return !isAbsolute(result) && result.split("/")[0] !== "..";
}

/** Whether `path` is `fileOrFolder` or lies below it. Both are relative, with forward slashes. */
export function isAt(path: string, fileOrFolder: string): boolean {
  return fileOrFolder === "" || path === fileOrFolder || path.startsWith(`${fileOrFolder}/`);
}

/** Whether a relative path stays below its folder, on every system. */
export function staysInside(path: string): boolean {
  return !/^([\\/]|[a-z]:)|\0/i.test(path) && !path.split(/[\\/]/).includes("..");
}

/** Whether a relative path leads through a dot-file or dot-folder. */
export function isHidden(path: string): boolean {
  return path.split("/").some((part) => part.startsWith("."));
}

/** The short form of a path, for a message. */
export function displayPath(path: string): string {
  const cwd = Deno.cwd();
  return isInside(cwd, path) ? pathFrom(cwd, path) || "." : path;
}
