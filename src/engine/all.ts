import type { SkippedSkill } from "./result.ts";
import type { Flags } from "../cli/flags.ts";
import { modelsFor } from "../cli/agentOptions.ts";
import type { Project } from "../store/project.ts";
import { stderr } from "../reports/screen.ts";
import { allSkills } from "../skills/find.ts";
import { defaultSuitePaths } from "../suites/load.ts";
import { InputError } from "../support/errors.ts";
import { isFile } from "../support/files.ts";
import { displayPath } from "../support/paths.ts";
import { planFor } from "./makePlan.ts";
import { type PreparedRun, prepareRun } from "./prepare.ts";

/** Prepares every skill that has a suite. One that cannot run stops no other. */
export async function prepareAll(
  project: Project,
  flags: Flags,
): Promise<{ starts: PreparedRun[]; refusals: SkippedSkill[] }> {
  const { root } = project;
  const members = allSkills(root).filter((member) => defaultSuitePaths(root, member).some(isFile));
  if (members.length === 0) {
    throw new InputError(
      `No skill under ${root} has a suite. Write one with: skilltrack init <member>`,
    );
  }
  // A fault that every skill would meet is told once.
  if (!flags.dryRun) await modelsFor(project, flags, false);

  const starts = new Map<string, PreparedRun>();
  const refusals: SkippedSkill[] = [];
  for (const member of members) {
    try {
      const start = await prepareRun(await planFor(project, member, flags));
      const twin = starts.get(member.name);
      if (twin) checkSame(twin, start);
      else starts.set(member.name, start);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      stderr.say("error", `${member.name}: ${error.message}`);
      refusals.push({ member: member.name, error: error.message });
    }
  }
  return { starts: [...starts.values()], refusals };
}

/** Copies of one skill in several places are one skill, with one history. */
function checkSame(a: PreparedRun, b: PreparedRun): void {
  if (a.plan.skill.hash === b.plan.skill.hash && a.head.suiteHash === b.head.suiteHash) return;
  const places = [a, b].map(({ plan }) => displayPath(plan.member.dir)).join(" and ");
  throw new InputError(`${places} have one name, but differ in their skill or suite. Rename one.`);
}
