import { allSkills } from "../skills/find.ts";
import { TRIGGER_FILES } from "../skills/triggerFiles.ts";
import { isSuite } from "../suites/cases/folders.ts";
import { defaultSuitePaths, triggerFilesOf } from "../suites/find.ts";
import { InputError } from "../support/errors.ts";
import { displayPath } from "../support/paths.ts";
import { counted, listed } from "../support/text.ts";
import { lostSkills } from "./lost.ts";
import { makePlan } from "./makePlan.ts";
import { type PreparedRun, prepareRun } from "./prepare.ts";
import type { NotRun } from "./result.ts";
import type { Session } from "./session.ts";

/** Prepares every skill that has a suite. One that cannot run stops no other. */
export async function prepareAll(
  session: Session,
): Promise<{ runs: PreparedRun[] } & NotRun> {
  const { root } = session.project;
  const skills = allSkills(root);
  const { triggers = false } = session.settings;
  const placesOf = triggers ? triggerFilesOf : defaultSuitePaths;
  const members = skills.filter((member) => placesOf(root, member).some(isSuite));
  const skipped = lostSkills(session.project, skills, members, triggers);
  for (const { member, error } of skipped) session.say("error", `${member}: ${error}`);

  const covered = new Set([
    ...members.map(({ name }) => name),
    ...skipped.map(({ member }) => member),
  ]);
  const untested = [...new Set(skills.map(({ name }) => name))].filter((name) =>
    !covered.has(name)
  );
  if (untested.length > 0) {
    session.say(
      "note",
      `Not run: ${counted(untested.length, "skill")} with no ${triggers ? "trigger " : ""}suite (${
        listed(untested)
      }).`,
    );
  }
  if (covered.size === 0) {
    throw new InputError(
      triggers
        ? `No skill under ${root} has a trigger suite. Write one as evals/${TRIGGER_FILES[0]}.`
        : `No skill under ${root} has a suite. Write one with: skilltrack init <member>`,
    );
  }
  // A fault that every skill would meet is told once.
  if (!session.settings.dryRun && members.length > 0) await session.agent();

  const runs = new Map<string, PreparedRun>();
  for (const member of members) {
    try {
      const run = await prepareRun(await makePlan(session, member, { mayBeNew: true }));
      const twin = runs.get(member.name);
      if (twin) checkSame(twin, run);
      else runs.set(member.name, run);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      session.say("error", `${member.name}: ${error.message}`);
      skipped.push({ member: member.name, error: error.message });
    }
  }
  return { runs: [...runs.values()], skipped, withoutSuite: untested };
}

/** Copies of one skill in several places are one skill, with one history. */
function checkSame(a: PreparedRun, b: PreparedRun): void {
  if (
    a.plan.skill.versionHash === b.plan.skill.versionHash &&
    a.header.suiteHash === b.header.suiteHash
  ) return;
  const places = [a, b].map(({ plan }) => displayPath(plan.member.dir)).join(" and ");
  throw new InputError(`${places} have one name, but differ in their skill or suite. Rename one.`);
}
