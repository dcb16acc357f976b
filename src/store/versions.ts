import type { EvalRunRecord } from "../evals/record.ts";
import { linkedFiles } from "../skills/links.ts";
import { type Skill, skillOf } from "../skills/skill.ts";
import { InputError } from "../support/errors.ts";
import { resolve } from "../support/paths.ts";
import type { Project } from "./project.ts";
import { Snapshots } from "./snapshots.ts";

/**
 * The version of the skill that a run tested: from its snapshot, or else from
 * its commit. Either has to match the recorded hashes.
 */
export async function skillOfRun(
  run: EvalRunRecord,
  project: Project,
  dir?: string,
  suitePath?: string,
): Promise<Skill | undefined> {
  const { root } = project;
  const { skillHash, versionHash, skillPath, commit } = run;
  if (skillHash === undefined) return undefined;
  const place = skillPath === undefined ? dir : resolve(root, skillPath);
  const snapshots = new Snapshots(project);

  // A snapshot of 0.1.0 has this name whatever its bits, and lacks the linked files.
  async function byContent(hash: string): Promise<Skill | undefined> {
    const files = (await snapshots.load(hash))?.files;
    if (!files) return undefined;
    if (versionHash === hash) return skillOf(files.map((file) => ({ ...file, executable: false })));
    const home = dir ?? place;
    return skillOf(files, home ? await linkedFiles(files, { dir: home, root, suitePath }) : []);
  }

  async function byCommit(): Promise<Skill | undefined> {
    if (commit === undefined || place === undefined) return undefined;
    const { readSkillAt } = await import("../skills/fromGit.ts");
    return readSkillAt(commit, place, root, suitePath);
  }

  for (
    const find of [() => snapshots.load(versionHash ?? ""), () => byContent(skillHash), byCommit]
  ) {
    try {
      const skill = await find();
      if (skill?.hash === skillHash && (!versionHash || skill.versionHash === versionHash)) {
        return skill;
      }
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
    }
  }
  return undefined;
}

/**
 * Gives a `versionHash` to 0.1.0's runs of the files that `skill` has today, so
 * that they count as this version unless their snapshot has other executable bits.
 */
export async function withVersionHashes(
  runs: EvalRunRecord[],
  skill: Skill,
  project: Project,
): Promise<EvalRunRecord[]> {
  const isOpen = (run: EvalRunRecord): boolean => !run.versionHash && run.skillHash === skill.hash;
  if (!runs.some(isOpen)) return runs;
  const { files } = await new Snapshots(project).load(skill.hash) ?? skill;
  const { versionHash } = await skillOf(files, skill.linked);
  return runs.map((run) => isOpen(run) ? { ...run, versionHash } : run);
}
