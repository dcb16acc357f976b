import type { EvalRunRecord } from "../evals/record.ts";
import type { Project } from "./project.ts";
import type { Skill } from "../skills/skill.ts";
import { Snapshots } from "./snapshots.ts";
import { InputError } from "../support/errors.ts";
import { resolve } from "../support/paths.ts";

/**
 * The version of the skill that a run tested: from its snapshot, or else from
 * its commit. Either has to match the recorded hash.
 */
export async function skillOfRun(
  run: EvalRunRecord,
  project: Project,
  dir?: string,
  suitePath?: string,
): Promise<Skill | undefined> {
  const { skillHash, skillPath, commit } = run;
  if (skillHash === undefined) return undefined;
  const snapshot = await new Snapshots(project.snapshotsDir).load(skillHash);
  const place = skillPath === undefined ? dir : resolve(project.root, skillPath);
  if (snapshot || commit === undefined || place === undefined) return snapshot;
  try {
    const { readSkillAt } = await import("../skills/fromGit.ts");
    const skill = await readSkillAt(commit, place, project.root, suitePath);
    return skill.hash === skillHash ? skill : undefined;
  } catch (error) {
    if (error instanceof InputError) return undefined;
    throw error;
  }
}
