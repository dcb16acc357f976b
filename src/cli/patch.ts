import type { Blame } from "../engine/searching/findings.ts";
import type { Plan } from "../engine/planning/plan.ts";
import { stderr } from "../reports/screen.ts";
import { gitPatchBetween } from "../skills/gitPatch.ts";
import { skillFileIn } from "../skills/skill.ts";
import { unwritable } from "../support/files.ts";
import { git } from "../support/git.ts";
import { pathFrom } from "../support/paths.ts";

/** Writes what undoes the culprits, if that was asked for. Gives false if it could not. */
export async function writePatch(
  { failing, mended, culprits }: Blame,
  { member: { dir }, session }: Plan,
  path?: string,
): Promise<boolean> {
  if (path === undefined || culprits.length === 0) return true;
  try {
    // Git takes a patch's paths from the top of the repository.
    const folder = await git(dir, ["rev-parse", "--show-prefix"]) ??
      pathFrom(session.project.root, dir);
    Deno.writeFileSync(
      path,
      await gitPatchBetween(failing, mended, folder, skillFileIn(dir)!),
    );
    return true;
  } catch (error) {
    stderr.say("error", unwritable(path, error).message);
    return false;
  }
}
