import { allSkills, type SkillLocation } from "../../skills/find.ts";
import { TRIGGER_FILES } from "../../skills/triggerFiles.ts";
import { suitePathOf } from "../../suites/find.ts";
import { InputError } from "../../support/errors.ts";
import { displayPath } from "../../support/paths.ts";
import { counted, listed } from "../../support/text.ts";
import { makePlan, type PlanOptions } from "../planning/makePlan.ts";
import type { OldSides } from "../planning/oldSide.ts";
import type { Change, NotRun, SkippedSkill } from "../result.ts";
import { type PreparedRun, prepareRun } from "../running/prepare.ts";
import type { Session } from "../session.ts";
import { lostSkills } from "./lost.ts";

/** Some of a project's skills, and the change that they were chosen by. */
export interface Selection {
  /** Every skill in the project. */
  skills: SkillLocation[];
  members: SkillLocation[];
  /** The names of the skills that the change took away. */
  removed: string[];
  /**
   * The names whose history git tracks. Only these can have lost their suite: a history from CI's
   * cache would come back after every `clear`.
   */
  tracked: string[];
  /** Why the members are all of the skills, if they are. */
  reason?: string;
  change: Change;
}

export type PreparedRuns = { runs: PreparedRun[] } & NotRun;

/** Prepares every skill that has a suite, or every chosen one. */
export async function prepareAll(session: Session, selection?: Selection): Promise<PreparedRuns> {
  const { root } = session.project;
  const skills = selection?.skills ?? allSkills(root);
  const wanted = selection?.members ?? skills;
  const { triggers = false } = session.settings;
  const members = wanted.filter((member) => suitePathOf(root, member, triggers));
  const names = new Set(wanted.map(({ name }) => name));
  const runnable = [...members, ...skills.filter(({ name }) => !names.has(name))];
  const isChosen = (name: string): boolean =>
    !selection || selection.tracked.includes(name) &&
      (names.has(name) || selection.removed.includes(name));
  const skipped = lostSkills(session.project, skills, runnable, triggers, isChosen);
  if (selection?.reason) session.say("note", `Every skill runs, since ${selection.reason}.`);
  for (const { member, error } of skipped) session.say("error", `${member}: ${error}`);

  const covered = new Set([
    ...members.map(({ name }) => name),
    ...skipped.map(({ member }) => member),
  ]);
  const untested = [...names].filter((name) => !covered.has(name));
  if (untested.length > 0) {
    session.say(
      "note",
      `Not run: ${counted(untested.length, "skill")} with no ${triggers ? "trigger " : ""}suite (${
        listed(untested)
      }).`,
    );
  }
  if (covered.size === 0 && !selection) {
    throw new InputError(
      triggers
        ? `No skill under ${root} has a trigger suite. Write one as evals/${TRIGGER_FILES[0]}.`
        : `No skill under ${root} has a suite. Write one with: skilltrack init <member>`,
    );
  }
  const change = selection?.change;
  const prepare = (oldSideOf?: OldSides): Promise<PreparedRuns> =>
    prepareEach(session, members, { mayBeNew: true, oldSideOf });
  const { runs, skipped: refused } = change && members.length > 0
    ? await (await import("../planning/oldSide.ts")).withOldSides(session, change, prepare)
    : await prepare();
  return { runs, skipped: [...skipped, ...refused], withoutSuite: untested, change };
}

/** Prepares several skills. One that cannot run stops no other. */
export async function prepareEach(
  session: Session,
  members: SkillLocation[],
  options: PlanOptions,
): Promise<PreparedRuns> {
  // A fault that every skill would meet is told once.
  if (!session.settings.dryRun && members.length > 0) await session.agent();

  const runs = new Map<string, PreparedRun>();
  const skipped: SkippedSkill[] = [];
  for (const member of members) {
    try {
      const run = await prepareRun(await makePlan(session, member, options));
      const twin = runs.get(member.name);
      if (twin) checkSame(twin, run);
      else runs.set(member.name, run);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      session.say("error", `${member.name}: ${error.message}`);
      skipped.push({ member: member.name, error: error.message });
    }
  }
  return { runs: [...runs.values()], skipped, withoutSuite: [] };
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
