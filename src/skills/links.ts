import { InputError } from "../support/errors.ts";
import { entriesOf, readTree, statOf, textOf, type TreeFile } from "../support/files.ts";
import { ignoredByGit } from "../support/ignored.ts";
import { inMib, LIMITS } from "../support/limits.ts";
import { basename, dirname, displayPath, isInside, join, pathFrom } from "../support/paths.ts";
import type { WithheldFile } from "./skill.ts";
import {
  isOwnOutput,
  isPrivate,
  isSuiteFile,
  type SkillFolders,
  suiteFolderTest,
  suiteSignsAround,
  WITHHELD_BECAUSE,
} from "./withheld.ts";

/** Writes paths of a git tree to its copy, and gives those of them that are executable files. */
export type CheckOut = (paths: string[]) => Promise<string[]>;

/** The place of a skill that is being read. */
export interface ReadingPlace extends SkillFolders {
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

/** Every piece of a file's text that could be a relative path. Most of them name no real file. */
function pathsIn({ path, bytes }: TreeFile, isOwn: boolean): string[] {
  const text = textOf(bytes) ?? "";
  if (isOwn && !text.includes("../")) return [];
  const isProse = /\.(md|mdx|markdown|txt)$/i.test(path);
  // In a path such as `$HERE/../lib.sh`, the variable is taken to be the file's own folder.
  const words = (text.match(WORD) ?? []).filter((word) => word.length < 1024).map((word) =>
    word.replace(/^\w*\/(?=\.\.\/)/, "").replace(/(?<=[^./])\.+$/, "")
  );
  return [
    ...isProse ? markdownLinksIn(text) : [],
    ...[...text.matchAll(QUOTED_PATH)].map(([, path]) => path),
    ...words.filter((word) => (isProse ? /^\.\.?\/|\w\.\w+$/ : /^\.\.?\//).test(word)),
  ].filter((path) => mayBeFileName(path) && (!isOwn || path.includes("../")));
}

/** To look up a name that no file can have would fail with an error. */
function mayBeFileName(path: string): boolean {
  return !/^\/|[\0:*?"<>|]|[^/]{80}[^/]*[^ -~]|[^/]{250}/.test(path) && path.length < 1024;
}

/** Where the file at `location` may link to. `skillDir` is given for one of a skill's own files. */
export function linkTargetsIn(file: TreeFile, location: string, skillDir?: string): string[] {
  // Authors write a path from the file that holds it, or from the skill's folder.
  const bases = [...new Set([dirname(location), skillDir ?? dirname(location)])];
  return pathsIn(file, skillDir !== undefined)
    .flatMap((path) => bases.map((base) => join(base, path).replace(/(?<=.)[\\/]$/, "")));
}

/** A variable or placeholder that begins a path, as in `$DIR/`, `${DIR}/`, `{dir}/` or `<dir>/`. */
const PLACEHOLDER = /(?:\$\w+|[})>%])["']?\//g;

/**
 * The paths that the text files of the skill in `dir` may name, from that folder. Only the files
 * that mention one of `containing` are searched.
 */
export function ownPathsNamedIn(files: TreeFile[], containing: string[], dir: string): string[] {
  const ownFolder = `/${basename(dir)}/`;
  const paths = files.flatMap(({ path, bytes }) => {
    const text = textOf(bytes) ?? "";
    if (!containing.some((part) => text.includes(part))) return [];
    const words = [...text.replace(PLACEHOLDER, " ./").match(WORD) ?? [], ...markdownLinksIn(text)];
    return [...new Set(words)].map((word) => word.replace(/^\.\/|\.+$/g, "")).flatMap((word) => [
      word.startsWith("../") ? pathFrom(dir, join(dir, dirname(path), word)) : word,
      // A path may lead through the skill's folder, from the project's root or an installed copy.
      `/${word}`.split(ownFolder).slice(1).join(ownFolder),
    ]);
  });
  return [...new Set(paths)].filter((path) => /[./]/.test(path) && mayBeFileName(path));
}

/**
 * The files elsewhere in the project that a skill's `files` link to, directly or through each
 * other. Each has its `path` from the skill's folder, and its `source`. `onWithheld` is told of
 * each link that leads to something which the agent may not have.
 */
export async function linkedFiles(
  files: TreeFile[],
  place: ReadingPlace,
  onWithheld?: (file: WithheldFile) => void,
): Promise<TreeFile[]> {
  const { dir, root, checkOut } = place;
  const seen = new Set(files.map(({ path }) => join(dir, path)));
  const isNew = (path: string): boolean => !seen.has(path) && Boolean(seen.add(path));
  // Files in the skill's own folder are read with it, and `../` alone names no file.
  const isElsewhere = (path: string): boolean =>
    !isInside(path, dir) && (dir === root || !isInside(dir, path));
  const targetsOf = (file: TreeFile, isOwn: boolean): string[] =>
    linkTargetsIn(file, join(dir, file.path), isOwn ? dir : undefined);
  const withhold = (path: string, reason: string): void =>
    onWithheld?.({ path: pathFrom(dir, path), reason });

  const linked: TreeFile[] = [];
  let size = 0;
  let targets = files.flatMap((file) => targetsOf(file, true));
  while (targets.length > 0) {
    const wanted = targets.filter((path) => isNew(path) && isElsewhere(path));
    await checkOut?.(
      wanted.filter((path) => !reasonByName(path, root))
        .flatMap((path) => [path, ...suiteSignsAround(path, place)]),
    );
    // The test remembers what it has seen, so it is made after the folders are checked out.
    const isInSuiteFolder = suiteFolderTest(place);
    const reasonToWithhold = (path: string): string | undefined =>
      reasonByName(path, root) ?? (isInSuiteFolder(path) ? WITHHELD_BECAUSE.answers : undefined);
    const found = wanted.flatMap((path) => {
      const refusal = reasonToWithhold(path);
      if (refusal) {
        if (isOnDisk(path)) withhold(path, refusal);
        return [];
      }
      const info = statOf(path);
      if (!info?.isFile && !info?.isDirectory) return [];
      const real = Deno.realPathSync(path);
      // A symlink to a folder above itself would be followed for ever.
      const isLoop = real !== path && isInside(real, Deno.realPathSync(dirname(path)));
      if (isLoop || !isElsewhere(real)) return [];
      const reason = real === path ? undefined : reasonToWithhold(real);
      if (reason) withhold(path, reason);
      return reason ? [] : [{ path, real, info }];
    });
    const ignored = checkOut ? [] : await ignoredAmong(found.map(({ real }) => real), root);
    const next: string[][] = [];
    for (const { path, real, info } of found) {
      if (ignored.includes(real)) {
        withhold(path, WITHHELD_BECAUSE.ignored);
      } else if (info.isDirectory) {
        next.push(entriesOf(real).map(({ name }) => join(path, name)));
      } else {
        size += info.size;
        if (linked.length >= LIMITS.skillFiles || size > LIMITS.skillBytes) {
          throw tooManyLinks(dir, path);
        }
        const [file] = await readTree(real, pathFrom(dir, path), () => true);
        if (isSuiteFile(file)) withhold(path, WITHHELD_BECAUSE.answers);
        else if (isOwnOutput(file)) withhold(path, WITHHELD_BECAUSE.generated);
        else {
          linked.push(file);
          next.push(targetsOf(file, false));
        }
      }
    }
    targets = next.flat();
  }
  return linked;
}

function reasonByName(path: string, root: string): string | undefined {
  if (!isInside(root, path)) return WITHHELD_BECAUSE.outside;
  const inProject = pathFrom(root, path);
  if (isPrivate(inProject)) return WITHHELD_BECAUSE.private;
  if (/(^|\/)(__pycache__|node_modules)(\/|$)/.test(inProject)) return WITHHELD_BECAUSE.generated;
  if (/(^|\/)evals(\/|$)/.test(inProject)) return WITHHELD_BECAUSE.answers;
}

/** This only decides whether to print a note, so a path that cannot be read is no error. */
export function isOnDisk(path: string): boolean {
  try {
    return statOf(path) !== undefined;
  } catch {
    return false;
  }
}

async function ignoredAmong(paths: string[], root: string): Promise<string[]> {
  const ignored = await ignoredByGit(paths, root);
  if (ignored) return ignored;
  throw new InputError(
    `Git cannot say whether it ignores ${displayPath(paths[0])}, which a skill links to. ` +
      'Check that "git status" works there.',
  );
}

function tooManyLinks(dir: string, path: string): InputError {
  return new InputError(
    `${displayPath(dir)} links to more than ${LIMITS.skillFiles} files or ` +
      `${inMib(LIMITS.skillBytes)}, reached at ${displayPath(path)}. ` +
      "Link only to the files that the skill needs.",
  );
}
