import { equals } from "@std/bytes/equals";
import type { FileSpec, Task } from "../evals/task.ts";
import { isPrivate } from "../skills/excluded.ts";
import type { Skill } from "../skills/skill.ts";
import { InputError } from "../support/errors.ts";
import { encode, statOf } from "../support/files.ts";
import {
  basename,
  dirname,
  displayPath,
  isAt,
  isInside,
  join,
  pathFrom,
  resolve,
  staysInside,
} from "../support/paths.ts";
import { quoted } from "../support/text.ts";
import { readTree, type TreeFile } from "../support/tree.ts";
import { workspacePath } from "./checks.ts";

/** Where a suite lives. Every path has its symlinks resolved. */
export interface SuiteHome {
  path: string;
  root: string;
  skillDir: string;
  skill: Skill;
}

type Attached = Pick<Task, "attachments" | "skillPaths">;

/** What sets up an agent CLI. From a suite, its hooks would run as commands. */
const AGENT_SETTINGS =
  /^(\.(claude|gemini)\/(settings(\.local)?\.json|\.env)|\.gemini\/(agents|policies)\/.*|\.codex\/.*\.(toml|json|rules)|\.opencode\/.*|\.mcp\.json|opencode\.jsonc?|\.git\/(config|hooks\/.*))$/i;

export function configuresAgent({ path }: TreeFile): boolean {
  return AGENT_SETTINGS.test(path);
}

/** Makes a reader of tasks' files, which reads each path of a suite once. */
export function attachmentReader(home: SuiteHome): (specs: FileSpec[]) => Promise<Attached> {
  const cache = new Map<string, Promise<Attached>>();
  const read = (spec: FileSpec): Attached | Promise<Attached> => {
    if (typeof spec !== "string") {
      if ("folder" in spec) return readFolder(spec);
      return {
        attachments: [{ path: workspacePath(spec.path), bytes: encode(spec.content) }],
        skillPaths: [],
      };
    }
    if (!cache.has(spec)) {
      cache.set(spec, readPath(spec.replaceAll("\\", "/"), home));
    }
    return cache.get(spec)!;
  };
  return async (specs) => {
    const parts = await Promise.all(specs.map(read));
    const attachments = parts.flatMap((part) => part.attachments);
    checkDistinct(attachments);
    return { attachments, skillPaths: parts.flatMap((part) => part.skillPaths) };
  };
}

async function readFolder({ path, folder }: { path: string; folder: string }): Promise<Attached> {
  const attachments = await readTree(folder, path, (found) => {
    if (isInside(folder, found.real)) return basename(found.real) !== ".DS_Store";
    throw new InputError(
      `the attachment ${quoted(found.path)} links out of its folder. Copy what it points at.`,
    );
  });
  return { attachments, skillPaths: [] };
}

/** The folders that an attachment's path is tried from, in order. */
export function attachmentBases({ path, root, skillDir }: SuiteHome): string[] {
  const suiteDir = dirname(path);
  // A suite kept apart from its skill writes paths from the folder that holds its evals/.
  const holder = basename(suiteDir) === "evals" ? dirname(suiteDir) : suiteDir;
  return [...new Set([skillDir, join(skillDir, "evals"), suiteDir, holder, root])];
}

async function readPath(spec: string, home: SuiteHome): Promise<Attached> {
  const { root, skillDir, skill } = home;
  const suiteDir = dirname(home.path);
  const refuse = (why: string, next: string): InputError =>
    new InputError(`the attachment ${quoted(spec)} ${why}. ${next}`);
  const admit = (real: string): void => {
    // A fixture may be a dot-file. The project's own may hold keys.
    const isFixture = [join(skillDir, "evals"), suiteDir].some((dir) =>
      dir !== root && !isInside(dir, skillDir) && isInside(dir, real)
    );
    const owner = [skillDir, root, suiteDir].find((dir) => isInside(dir, real));
    if (owner === undefined) {
      throw refuse("leads outside the project", "Copy it into the skill's evals/ folder.");
    }
    if (!isFixture && isPrivate(pathFrom(owner, real))) {
      throw refuse(
        "is one of the project's dot-files",
        "Put a copy that is safe to send in the skill's evals/ folder.",
      );
    }
  };

  const location = spec.includes("\0")
    ? undefined
    : attachmentBases(home).map((base) => resolve(base, spec)).find(statOf);
  if (!location) {
    throw refuse(
      "is missing",
      `Put it in ${displayPath(skillDir)} or its evals/ folder, or take it out of "files".`,
    );
  }
  const real = Deno.realPathSync(location);
  admit(real);
  if (real === home.path) {
    throw refuse("is the suite, which holds the answers", 'Take it out of "files".');
  }

  // Taken from the version under test, so that editing the skill neither makes
  // this a new task nor shows the new text to an older version.
  const inSkill = pathFrom(skillDir, real);
  if (skill.files.some(({ path }) => isAt(path, inSkill))) {
    return { attachments: [], skillPaths: [inSkill] };
  }

  const attachments = await readTree(
    real,
    staysInside(spec) ? workspacePath(spec) : basename(real),
    (found) => {
      admit(found.real);
      return found.real !== home.path && basename(found.real) !== ".DS_Store";
    },
  );
  return { attachments, skillPaths: [] };
}

/** A task's attachments, with those that are the skill's from this version. */
export function attachedTo(task: Task, skill: Skill | undefined): TreeFile[] {
  const own = skill?.files.filter(({ path }) =>
    task.skillPaths.some((wanted) => isAt(path, wanted))
  );
  return [...task.attachments, ...own ?? []];
}

function checkDistinct(files: TreeFile[]): void {
  const seen = new Map<string, TreeFile>();
  for (const file of files) {
    const other = seen.get(file.path);
    if (file.path === "" || (other && !equals(other.bytes, file.bytes))) {
      throw new InputError(
        `two attachments, or the workspace itself, are at ${quoted(file.path)}. Rename one.`,
      );
    }
    seen.set(file.path, file);
  }
  for (const { path } of files) {
    for (let folder = dirname(path); folder !== "."; folder = dirname(folder)) {
      if (seen.has(folder)) {
        throw new InputError(
          `${quoted(folder)} is attached as a file and as a folder. Rename one.`,
        );
      }
    }
  }
}
