import type { Refusal } from "../evals/result.ts";
import type { Flags } from "../flags.ts";
import { modelsFor } from "../project/models.ts";
import type { Project } from "../project/project.ts";
import { stderr } from "../reports/screen.ts";
import { allMembers } from "../skills/find.ts";
import { defaultSuitePaths } from "../suites/load.ts";
import { InputError } from "../support/errors.ts";
import { isFile } from "../support/files.ts";
import { shown } from "../support/paths.ts";
import { planFor } from "./prepare.ts";
import { type Start, startOf } from "./start.ts";

/** Prepares every skill that has a suite. One that cannot run stops no other. */
export async function startAll(
  project: Project,
  flags: Flags,
): Promise<{ starts: Start[]; refusals: Refusal[] }> {
  const { root } = project;
  const members = allMembers(root).filter((member) => defaultSuitePaths(root, member).some(isFile));
  if (members.length === 0) {
    throw new InputError(
      `No skill under ${root} has a suite. Write one with: skilltrack init <member>`,
    );
  }
  // A fault that every skill would meet is told once.
  if (!flags.dryRun) await modelsFor(project, flags, false);

  const starts = new Map<string, Start>();
  const refusals: Refusal[] = [];
  for (const member of members) {
    try {
      const start = await startOf(await planFor(project, member, flags));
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
function checkSame(a: Start, b: Start): void {
  if (a.plan.skill.hash === b.plan.skill.hash && a.head.suiteHash === b.head.suiteHash) return;
  const places = [a, b].map(({ plan }) => shown(plan.member.dir)).join(" and ");
  throw new InputError(`${places} have one name, but differ in their skill or suite. Rename one.`);
}
