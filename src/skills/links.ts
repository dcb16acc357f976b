import { InputError } from "../support/errors.ts";
import { entriesOf, statOf, textOf } from "../support/files.ts";
import { ignoredByGit } from "../support/ignored.ts";
import { inMib, LIMITS } from "../support/limits.ts";
import { dirname, displayPath, isInside, join, pathFrom } from "../support/paths.ts";
import { readTree, type TreeFile } from "../support/tree.ts";
import type { CheckOut } from "./checkout.ts";
import { isOwnOutput, isPrivate } from "./excluded.ts";
import { isTriggerFile } from "./triggerFiles.ts";

/** Where a skill lives. Every path has its symlinks resolved. */
export interface Place {
  dir: string;
  root: string;
  suitePath?: string;
  /** Set if this is a copy of a git ref, where a path is on disk only once it is asked for. */
  checkOut?: CheckOut;
}

const MARKDOWN_LINK = /\]\(\s*(?:<([^>\n]+)>|([^)\s]+))|^ {0,3}\[[^\]\n]+\]:[ \t]*(\S+)/gm;
const WORD = /[\p{L}\p{M}\p{N}_.@+/-]+/gu;
const QUOTED_PATH = /[`"](\.\.\/[^`"\n]+)[`"]/g;

/** Where the links of a Markdown text lead. */
export function markdownLinksIn(text: string): string[] {
  return [...text.matchAll(MARKDOWN_LINK)].map((match) =>
    (match[1] ?? match[2] ?? match[3]).replace(/^\.\/|#.*$/g, "").replaceAll("%20", " ")
  );
}

/** All that may be a relative path in a file. Most of it names nothing on disk. */
function pathsIn({ path, bytes }: TreeFile, isOwn: boolean): string[] {
  const text = textOf(bytes) ?? "";
  if (isOwn && !text.includes("../")) return [];
  const isProse = /\.(md|mdx|markdown|txt)$/i.test(path);
  // What comes before the slash of `$HERE/../lib.sh` stands for the file's own folder.
  const words = (text.match(WORD) ?? []).filter((word) => word.length < 1024).map((word) =>
    word.replace(/^\w*\/(?=\.\.\/)/, "").replace(/(?<=[^./])\.+$/, "")
  );
  return [
    ...isProse ? markdownLinksIn(text) : [],
    ...[...text.matchAll(QUOTED_PATH)].map(([, path]) => path),
    ...words.filter((word) => (isProse ? /^\.\.?\/|\w\.\w+$/ : /^\.\.?\//).test(word)),
  ].filter((path) =>
    // A name that no file can have would make the look-up itself fail.
    !/^\/|[\0:*?"<>|]|[^/]{80}[^/]*[^ -~]|[^/]{250}/.test(path) && path.length < 1024 &&
    (!isOwn || path.includes("../"))
  );
}

/** Where the file at `location` may link to. `skillDir` is given for one of a skill's own files. */
export function linkTargetsIn(file: TreeFile, location: string, skillDir?: string): string[] {
  // Authors write a path from the file that holds it, or from the skill's folder.
  const bases = [...new Set([dirname(location), skillDir ?? dirname(location)])];
  return pathsIn(file, skillDir !== undefined)
    .flatMap((path) => bases.map((base) => join(base, path).replace(/(?<=.)[\\/]$/, "")));
}

/**
 * The files elsewhere in the project that a skill's `files` link to, directly
 * or through each other. Each has its `path` from the skill's folder, and its `source`.
 */
export async function linkedFiles(files: TreeFile[], place: Place): Promise<TreeFile[]> {
  const { dir, root, checkOut } = place;
  const seen = new Set(files.map(({ path }) => join(dir, path)));
  const isNew = (path: string): boolean => !seen.has(path) && Boolean(seen.add(path));
  const targetsOf = (file: TreeFile, isOwn: boolean): string[] =>
    linkTargetsIn(file, join(dir, file.path), isOwn ? dir : undefined);

  const linked: TreeFile[] = [];
  let size = 0;
  let targets = files.flatMap((file) => targetsOf(file, true));
  while (targets.length > 0) {
    const wanted = targets.filter((path) => isNew(path) && mayFollow(path, place));
    await checkOut?.(wanted);
    const found = wanted.flatMap((path) => {
      const info = statOf(path);
      if (!info?.isFile && !info?.isDirectory) return [];
      const real = Deno.realPathSync(path);
      // A symlink to a folder above itself would be followed for ever.
      const isLoop = real !== path && isInside(real, Deno.realPathSync(dirname(path)));
      return mayFollow(real, place) && !isLoop ? [{ path, real, info }] : [];
    });
    const ignored = checkOut ? [] : await ignoredByGit(found.map(({ real }) => real), root);
    if (!ignored) {
      throw new InputError(
        `Git cannot say whether it ignores ${
          displayPath(found[0].real)
        }, which a skill links to. ` +
          'Check that "git status" works there.',
      );
    }
    const next: string[][] = [];
    for (const { path, real, info } of found) {
      if (ignored.includes(real)) continue;
      if (info.isDirectory) {
        next.push(entriesOf(real).map(({ name }) => join(path, name)));
        continue;
      }
      size += info.size;
      if (linked.length >= LIMITS.skillFiles || size > LIMITS.skillBytes) {
        throw new InputError(
          `${displayPath(dir)} links to more than ${LIMITS.skillFiles} files or ` +
            `${inMib(LIMITS.skillBytes)}, reached at ${displayPath(path)}. ` +
            "Link only to the files that the skill needs.",
        );
      }
      const [file] = await readTree(real, pathFrom(dir, path), () => true);
      if (isOwnOutput(file) || isTriggerFile(file)) continue;
      linked.push(file);
      next.push(targetsOf(file, false));
    }
    targets = next.flat();
  }
  return linked;
}

function mayFollow(path: string, { dir, root, suitePath }: Place): boolean {
  // What the skill's own folder leaves out stays out, and `../` alone names no file.
  const isElsewhere = !isInside(path, dir) && (dir === root || !isInside(dir, path));
  const inProject = pathFrom(root, path);
  return isElsewhere && isInside(root, path) && !(suitePath && isInside(suitePath, path)) &&
    !isPrivate(inProject) &&
    !/(^|\/)(evals|__pycache__|node_modules)(\/|$)/.test(inProject);
}
