import type { EvalRunRecord } from "../../evals/record.ts";
import { allSkills, type SkillLocation } from "../../skills/find.ts";
import { holdsSkill, SKILL_FILE } from "../../skills/skill.ts";
import { hasTriggerName, TRIGGER_FILES } from "../../skills/withheld.ts";
import { HistoryFiles } from "../../store/histories.ts";
import type { Project } from "../../store/project.ts";
import { suitePathOf } from "../../suites/find.ts";
import { isSuite } from "../../suites/registry.ts";
import { InputError } from "../../support/errors.ts";
import { statOf } from "../../support/files.ts";
import { displayPath, resolve } from "../../support/paths.ts";
import { counted, listed } from "../../support/text.ts";
import { isImported } from "../../verdict/missingTasks.ts";
import { makePlan, type OldSides } from "../planning/makePlan.ts";
import { withOldSides } from "../planning/oldSide.ts";
import type { Change, NotRun, SkippedSkill } from "../result.ts";
import { type PreparedRun, prepareRun } from "../running/prepare.ts";
import type { Session } from "../session.ts";

/** The skills that `--changed` chose, and what else it found. */
export interface Selection {
  /** Every skill in the project. */
  skills: SkillLocation[];
  chosen: SkillLocation[];
  /** The names of the skills that the branch removed. */
  removed: string[];
  /**
   * The skills whose history git tracks. Only for these is a missing suite an error. The error
   * advises `clear`, which cannot help if the history comes back from CI's cache.
   */
  tracked: string[];
  /** Why every skill was chosen, if that is so. */
  reason?: string;
  change: Change;
}

export type PreparedRuns = { runs: PreparedRun[] } & NotRun;

/** Prepares every skill that has a suite, or every chosen one. */
export async function prepareAll(session: Session, selection?: Selection): Promise<PreparedRuns> {
  const { root } = session.project;
  const skills = selection?.skills ?? allSkills(root);
  const wanted = selection?.chosen ?? skills;
  const { triggers = false } = session.settings;
  const locations = wanted.filter((skill) => suitePathOf(root, skill, triggers));
  const names = new Set(wanted.map(({ name }) => name));
  const runnable = [...locations, ...skills.filter(({ name }) => !names.has(name))];
  const isChosen = (name: string): boolean =>
    !selection || selection.tracked.includes(name) &&
      (names.has(name) || selection.removed.includes(name));
  const skipped = lostSkills(session.project, skills, runnable, triggers, isChosen);
  if (selection?.reason) session.log.say("note", `Every skill runs, since ${selection.reason}.`);
  for (const { member, error } of skipped) session.log.say("error", `${member}: ${error}`);

  const covered = new Set([
    ...locations.map(({ name }) => name),
    ...skipped.map(({ member }) => member),
  ]);
  const untested = [...names].filter((name) => !covered.has(name));
  if (untested.length > 0) {
    session.log.say(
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
  const { runs, skipped: refused } = await withOldSides(
    session,
    locations.length > 0 ? change : undefined,
    (oldSideOf) => prepareEach(session, locations, oldSideOf),
  );
  return { runs, skipped: [...skipped, ...refused], withoutSuite: untested, change };
}

/** Prepares several skills. One that cannot run stops no other. */
export async function prepareEach(
  session: Session,
  locations: SkillLocation[],
  oldSideOf?: OldSides,
): Promise<PreparedRuns> {
  // If the agent cannot be built, that is one error for the command, and not one for each skill.
  if (!session.settings.dryRun && locations.length > 0) await session.agent();

  const runs = new Map<string, PreparedRun>();
  const skipped: SkippedSkill[] = [];
  for (const location of locations) {
    try {
      const run = await prepareRun(
        session,
        await makePlan(session, location, { mayBeNew: true, oldSideOf }),
      );
      const twin = runs.get(location.name);
      if (twin) checkSame(twin, run);
      else runs.set(location.name, run);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      session.log.say("error", `${location.name}: ${error.message}`);
      skipped.push({ member: location.name, error: error.message });
    }
  }
  return { runs: [...runs.values()], skipped, withoutSuite: [] };
}

/** Copies of one skill in several places are one skill, with one history. */
function checkSame(a: PreparedRun, b: PreparedRun): void {
  if (
    a.skill.versionHash === b.skill.versionHash &&
    a.header.suiteHash === b.header.suiteHash
  ) return;
  const places = [a, b].map(({ location }) => displayPath(location.dir)).join(" and ");
  throw new InputError(`${places} have one name, but differ in their skill or suite. Rename one.`);
}

/**
 * Whether a run used a suite in this project. Imported results did not, but agenthood's runs did.
 */
const neededSuite = (run: EvalRunRecord): boolean => run.runId === undefined || !isImported(run);

/**
 * The skills that have a history but have lost their suite or SKILL.md. They must not pass unseen.
 */
function lostSkills(
  { root, historyDir }: Project,
  skills: SkillLocation[],
  runnable: SkillLocation[],
  triggers: boolean,
  isChosen: (member: string) => boolean,
): SkippedSkill[] {
  function lossOf(member: string, run: EvalRunRecord): string | undefined {
    const { skillPath, suitePath, versionHash } = run;
    const [dir, suite] = [skillPath, suitePath].map((path) => path && resolve(root, path));
    if (skills.some(({ name }) => name === member)) {
      // The last run may have used --suite. Its suite is not lost if that file still exists, or if
      // it was outside the project. In the second case the run has a `versionHash` but no
      // `suitePath`.
      if (suite ? isSuite(suite) : versionHash) return undefined;
      return suite ? `its suite, ${displayPath(suite)},` : "its suite";
    }
    if (!dir || !statOf(dir) || holdsSkill(dir)) return undefined;
    return isSuite(suite ?? resolve(dir, "evals", "evals.json")) ? `its ${SKILL_FILE}` : undefined;
  }

  const histories = new HistoryFiles(historyDir);
  const idle = histories.members().filter(isChosen).filter((member) =>
    !runnable.some(({ name }) => name === member)
  );
  const successors = idle.length > 0 ? histories.successors() : undefined;
  return idle.filter((member) => !successors!.has(member)).flatMap((member) => {
    const last = histories.file(member).runs.findLast((run) =>
      neededSuite(run) && hasTriggerName(run.suitePath ?? "") === triggers
    );
    const loss = last && lossOf(member, last);
    if (!loss) return [];
    const error = `It has a history, but ${loss} is gone. ` +
      `Restore that, or retire the skill with: skilltrack clear ${member}`;
    return [{ member, error }];
  });
}
