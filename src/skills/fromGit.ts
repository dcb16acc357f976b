import { InputError } from "../support/errors.ts";
import { git } from "../support/git.ts";
import { displayPath, isInside, join, pathFrom } from "../support/paths.ts";
import { withTempDir } from "../support/tempDir.ts";
import { quoted } from "../support/text.ts";
import { type CheckOut, openTree } from "./checkout.ts";
import { readSkill } from "./read.ts";
import { holdsSkill, type Skill, SKILL_FILE } from "./skill.ts";

export class NotInRef extends InputError {
  override name = "NotInRef";
}

/** A temporary copy of a git tree, where a path is on disk only once it is checked out. */
export interface Copy {
  /** Where a path of the work tree is in the copy. */
  pathOf(path: string): string;
  checkOut: CheckOut;
}

/** Lends `use` a copy of `tree`, which messages call `ref`. */
export function withCopyOf<T>(
  top: string,
  tree: string,
  ref: string,
  use: (copy: Copy) => Promise<T>,
): Promise<T> {
  return withTempDir(async (temp) => {
    const pathOf = (path: string): string => join(temp, "tree", pathFrom(top, path));
    const checkOut = await openTree({ top, ref: quoted(ref), tree, temp, copy: pathOf(top) });
    return use({ pathOf, checkOut });
  });
}

/** Reads the skill in `dir` as it was at a git ref. */
export async function readSkillAt(
  ref: string,
  dir: string,
  root: string,
  suitePath?: string,
): Promise<Skill> {
  const topLevel = await git(root, ["rev-parse", "--show-toplevel"]);
  const top = topLevel && Deno.realPathSync(topLevel);
  if (!top || !isInside(top, dir)) {
    throw new InputError(
      `${displayPath(dir)} is not in this project's git repository. ` +
        "Commit it, and check that git is installed.",
    );
  }
  const tree = await git(top, [
    "rev-parse",
    "--verify",
    "--quiet",
    "--end-of-options",
    `${ref}^{tree}`,
  ]);
  if (!tree) {
    throw new InputError(
      `Cannot find the git ref ${quoted(ref)}. Fetch it first; in CI, try origin/<branch>.`,
    );
  }

  return await withCopyOf(top, tree, ref, async ({ pathOf: copy, checkOut }) => {
    await checkOut([copy(dir)]);
    if (!holdsSkill(copy(dir))) {
      throw new NotInRef(
        `${displayPath(join(dir, SKILL_FILE))} is not in ${quoted(ref)}. ` +
          "Choose a ref that has it, or --against none.",
      );
    }
    return readSkill(copy(dir), copy(root), suitePath && copy(suitePath), checkOut);
  });
}
