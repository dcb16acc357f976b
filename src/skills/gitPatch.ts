import { runGit } from "../support/git.ts";
import { join } from "../support/paths.ts";
import { withTempDir } from "../support/tempDir.ts";
import { writeTree } from "../support/tree.ts";
import { allFilesOf, type Skill, SKILL_FILE } from "./skill.ts";

/**
 * A patch from one version to another, for `git apply`. `folder` is the skill's, from
 * the top of the repository. Git writes it, so that modes and binary files are right.
 */
export function gitPatchBetween(
  from: Skill,
  to: Skill,
  folder: string,
  mainFile: string,
): Promise<Uint8Array> {
  return withTempDir(async (temp) => {
    for (const [side, skill] of Object.entries({ a: from, b: to })) {
      const files = allFilesOf(skill).map((file) =>
        file.path === SKILL_FILE ? { ...file, path: mainFile } : file
      );
      writeTree(join(temp, side, folder), files);
    }
    const plain = [
      "--no-prefix",
      "--no-color",
      "--no-ext-diff",
      "--no-textconv",
      "--no-renames",
      "-U3",
    ];
    const args = [
      "-c",
      "core.autocrlf=false",
      "diff",
      "--no-index",
      "--binary",
      ...plain,
      "--output=patch",
      "a",
      "b",
    ];
    // It exits 1 when the two differ.
    if ((await runGit(temp, args))?.code !== 1) {
      throw new Error("git could not make it. Check that git is installed");
    }
    return Deno.readFileSync(join(temp, "patch"));
  });
}
