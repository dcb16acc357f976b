import { join } from "../../support/paths.ts";
import type { OfferedSkill } from "../offer.ts";

/** Whether a skill is too far below the usual folder to be found, as its links may require. */
export function isBuried({ name, folder }: OfferedSkill, skillHome: string): boolean {
  return folder !== `${skillHome}/${name}`;
}

/** Makes skills of the workspace appear in another folder, each under its name. */
export function linkSkills(skills: OfferedSkill[], workspace: string, dir: string): void {
  for (const { name, folder } of skills) {
    Deno.mkdirSync(dir, { recursive: true });
    // Windows lets any user make a junction.
    Deno.symlinkSync(join(workspace, folder), join(dir, name), { type: "junction" });
  }
}
