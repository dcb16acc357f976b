import { equals } from "@std/bytes/equals";
import { workspacePath } from "../checks/file.ts";
import type { Skill } from "../skills/skill.ts";
import { isPrivate } from "../skills/withheld.ts";
import { InputError } from "../support/errors.ts";
import { encode, readTree, statOf, type TreeFile } from "../support/files.ts";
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
import type { FileSpec, Suite, Task, TaskSpec } from "./task.ts";

/** Where a suite lives. Every path has its symlinks resolved. */
export interface SuiteHome {
  path: string;
  root: string;
  skillDir: string;
  skill: Skill;
}

type Attached = Pick<Task, "attachments" | "skillPaths">;

/** Makes a function that reads a task's attachments. A path that several tasks use is read once. */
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
function attachmentBases({ path, root, skillDir }: SuiteHome): string[] {
  const suiteDir = dirname(path);
  // If a suite is kept outside its skill, its paths start from the folder that holds its evals/.
  const holder = basename(suiteDir) === "evals" ? dirname(suiteDir) : suiteDir;
  return [...new Set([skillDir, join(skillDir, "evals"), suiteDir, holder, root])];
}

/** Every path at which one of a suite's attachments may be found. */
export function attachmentPaths({ tasks }: Suite<TaskSpec>, home: SuiteHome): string[] {
  const bases = attachmentBases(home);
  return tasks.flatMap(({ files }) => files).filter((spec) => typeof spec === "string")
    .flatMap((spec) => bases.map((base) => resolve(base, spec.replaceAll("\\", "/"))));
}

async function readPath(spec: string, home: SuiteHome): Promise<Attached> {
  const { root, skillDir, skill } = home;
  const suiteDir = dirname(home.path);
  const refuse = (why: string, next: string): InputError =>
    new InputError(`the attachment ${quoted(spec)} ${why}. ${next}`);
  const requireAllowed = (real: string): void => {
    // A dot-file among the suite's fixtures is allowed. Any other dot-file may hold the user's
    // keys.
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
  requireAllowed(real);
  if (real === home.path) {
    throw refuse("is the suite, which holds the answers", 'Take it out of "files".');
  }

  // A file of the skill is not read now, but taken from whichever version is being tested. So an
  // edit to it does not change the task's fingerprint, and an old version sees its own text.
  const inSkill = pathFrom(skillDir, real);
  if (skill.files.some(({ path }) => isAt(path, inSkill))) {
    return { attachments: [], skillPaths: [inSkill] };
  }

  const attachments = await readTree(
    real,
    staysInside(spec) ? workspacePath(spec) : basename(real),
    (found) => {
      requireAllowed(found.real);
      return found.real !== home.path && basename(found.real) !== ".DS_Store";
    },
  );
  return { attachments, skillPaths: [] };
}

/** All of a task's attachments. Those that are files of the skill come from the given version. */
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
