import { InputError } from "../support/errors.ts";
import { isFile } from "../support/files.ts";
import { git } from "../support/git.ts";
import { displayPath, isInside, join, pathFrom } from "../support/paths.ts";
import { withTempDir } from "../support/tempDir.ts";
import { quoted } from "../support/text.ts";
import { readSkill } from "./read.ts";
import { type Skill, SKILL_FILE } from "./skill.ts";

export class NotInRef extends InputError {
  override name = "NotInRef";
}

const SYMLINK_MODE = /(^|\0)120000 /;

/**
 * Reads the skill in `dir` as it was at a git ref. It goes through an index of
 * its own, so the user's work tree and index are not touched and no hook runs.
 */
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

  return await withTempDir(async (temp) => {
    const copy = (path: string): string => join(temp, "tree", pathFrom(top, path));
    const env = { GIT_INDEX_FILE: join(temp, "index"), GIT_LITERAL_PATHSPECS: "1" };
    await git(top, ["read-tree", tree], env);
    const staged = await git(top, [
      "ls-files",
      "--stage",
      "-z",
      "--",
      pathFrom(top, dir) || ".",
    ], env) ?? "";
    // A symlink may lead anywhere in the project, so then all of it is needed.
    const paths = SYMLINK_MODE.test(staged) ? ["--all"] : ["-z", "--stdin"];
    const names = staged.replace(/(^|\0)[^\t]*\t/g, "$1");
    const written = await git(
      top,
      ["checkout-index", `--prefix=${copy(top)}/`, ...paths],
      env,
      names,
    );
    if (written === undefined) {
      throw new InputError(
        `Git cannot read ${quoted(ref)}. Fetch it whole, or choose another ref.`,
      );
    }
    if (!isFile(join(copy(dir), SKILL_FILE))) {
      throw new NotInRef(
        `${displayPath(join(dir, SKILL_FILE))} is not in ${quoted(ref)}. ` +
          "Choose a ref that has it, or --against none.",
      );
    }
    return readSkill(copy(dir), copy(root), suitePath && copy(suitePath));
  });
}
