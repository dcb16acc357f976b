import { type EvalRunRecord, type HistoryName, keyOf } from "../../evals/record.ts";
import type { Suite } from "../../evals/task.ts";
import { type SkillLocation, skillsNamed } from "../../skills/find.ts";
import { recordedDir } from "../../store/histories.ts";
import type { Lineage } from "../../store/lineage.ts";
import { isSuite } from "../../suites/cases/folders.ts";
import { defaultSuitePaths } from "../../suites/find.ts";
import { readSuite } from "../../suites/load.ts";
import { InputError } from "../../support/errors.ts";
import { dirname, isInside, join, pathFrom, resolve } from "../../support/paths.ts";
import { type Timeline, timelinesOf } from "../../verdict/timeline.ts";
import type { Session } from "../session.ts";

/** What is about to run. */
interface Subject {
  member: SkillLocation;
  suite: Suite;
  suitePath: string;
}

/**
 * The history that a run takes over: one whose skill or suite is gone, and that shares tasks.
 * If none does, it is that of a skill that git shows to have been renamed to this one.
 */
export async function predecessorOf(
  session: Session,
  lineage: Lineage,
  subject: Subject,
): Promise<HistoryName | undefined> {
  const { root } = session.project;
  const { member, suite } = subject;
  const own = lineage.joined(member.name);
  const isNew = !own.runs.some(({ suiteName }) => suiteName === suite.name);
  // A name that has runs can have missed others only if it was given up and taken again.
  const others = (isNew ? lineage.members() : relativesOf(member.name, session.origins()))
    .filter((name) => name !== member.name && isSkillGone(root, lineage, name, member));
  if (!isNew && others.length === 0) return undefined;

  const heirs = others.length > 0 ? lineage.heirs() : undefined;
  const known = new Set(own.runs.map(keyOf));
  const fingerprints = new Set(suite.tasks.map(({ fingerprint }) => fingerprint));
  const candidates = [
    ...isNew ? timelinesOf(own).map((timeline) => ({ name: member.name, timeline })) : [],
    ...others.filter((name) => !heirs!.has(name)).flatMap((name) =>
      timelinesOf(lineage.joined(name))
        .filter(({ runs }) => !known.has(keyOf(runs.at(-1)!)))
        .map((timeline) => ({ name, timeline }))
    ),
  ].map(({ name, timeline }) => ({
    name,
    timeline,
    isSameSuite: timeline.suiteName === suite.name,
    shared: sharedTasks(timeline.runs, fingerprints),
    time: Date.parse(timeline.runs.at(-1)!.timestamp),
  })).sort((a, b) =>
    b.shared - a.shared || Number(b.isSameSuite) - Number(a.isSameSuite) || b.time - a.time
  );
  for (const { name, timeline, isSameSuite, shared } of candidates) {
    if (shared === 0 && name === member.name) continue;
    if (!isSameSuite && !isSuiteGone(root, timeline, subject)) continue;
    if (shared > 0 || await isRenameOf(root, name, timeline, member)) {
      return { member: name, suiteName: timeline.suiteName };
    }
  }
}

async function isRenameOf(
  root: string,
  name: string,
  { runs }: Timeline,
  member: SkillLocation,
): Promise<boolean> {
  const path = runs.findLast(({ skillPath }) => skillPath !== undefined)?.skillPath;
  if (path === undefined) return false;
  const { wasRenamed } = await import("./moves.ts");
  return wasRenamed(root, { name, dir: resolve(root, path) }, member);
}

/** The names that one skill has had, before this one or since. */
function relativesOf(member: string, origins: Map<string, string>): string[] {
  const names = new Set([member]);
  for (const name of names) {
    for (const [heir, origin] of origins) {
      if (heir === name || origin === name) names.add(heir).add(origin);
    }
  }
  return [...names];
}

function sharedTasks(runs: EvalRunRecord[], fingerprints: Set<string>): number {
  const shared = new Set<string>();
  for (const { tasks = [] } of runs) {
    for (const { fingerprint } of tasks) if (fingerprints.has(fingerprint)) shared.add(fingerprint);
  }
  return shared.size;
}

/** A skill that was never in the project cannot be seen to have gone. */
function isSkillGone(root: string, lineage: Lineage, name: string, heir: SkillLocation): boolean {
  if (skillsNamed(root, name).some((skill) => skill.name === name)) return false;
  const { runs } = lineage.file(name);
  return runs.some(({ skillPath }) => skillPath !== undefined) &&
    (recordedDir(root, runs) ?? heir.dir) === heir.dir;
}

function isSuiteGone(root: string, { suiteName, runs }: Timeline, subject: Subject): boolean {
  const { member } = subject;
  const { suitePath, skillPath } = runs.at(-1)!;
  const places = [...defaultSuitePaths(root, member), subject.suitePath];
  if (suitePath === undefined) {
    // 0.1.0 recorded no path, but most suites are named after their file.
    places.push(...[root, ...places.map(dirname)].map((dir) => join(dir, `${suiteName}.json`)));
  } else {
    const [path, skillDir] = [resolve(root, suitePath), resolve(root, skillPath ?? ".")];
    places.push(path);
    // A suite inside the skill has moved with it.
    if (isInside(skillDir, path)) places.push(join(member.dir, pathFrom(skillDir, path)));
  }
  return !places.some((path) => isSuite(path) && holdsSuite(path, suiteName));
}

function holdsSuite(path: string, name: string): boolean {
  try {
    return readSuite(path).name === name;
  } catch (error) {
    // A suite that is broken for now has not gone.
    if (error instanceof InputError) return true;
    throw error;
  }
}
