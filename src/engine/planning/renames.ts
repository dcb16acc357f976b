import { fingerprintsIn, type HistoryName, keyOf } from "../../evals/record.ts";
import { type SkillLocation, skillsNamed } from "../../skills/find.ts";
import { isSkillFile } from "../../skills/skill.ts";
import { type HistoryFiles, recordedDir } from "../../store/histories.ts";
import { defaultSuitePaths } from "../../suites/find.ts";
import { isSuite, readSuite } from "../../suites/registry.ts";
import { InputError } from "../../support/errors.ts";
import { git, repositoryAt } from "../../support/git.ts";
import { type Rename, renamesSince } from "../../support/gitChanges.ts";
import { highest } from "../../support/numbers.ts";
import { basename, dirname, isInside, join, pathFrom, resolve } from "../../support/paths.ts";
import { type Timeline, timelinesOf } from "../../verdict/series.ts";
import type { SkillAndSuite } from "./plan.ts";

/**
 * Finds the history that a run takes over after a rename. Its skill or its suite must be gone. It
 * must also share tasks with this suite, or git must show that its skill became this one.
 */
export async function predecessorOf(
  root: string,
  histories: HistoryFiles,
  origins: () => Map<string, string>,
  subject: SkillAndSuite,
): Promise<HistoryName | undefined> {
  const { location, suite } = subject;
  const own = histories.joined(location.name);
  const isNew = !own.runs.some(({ suiteName }) => suiteName === suite.name);
  // If this name already has runs, the only other history that it can take over is from a skill
  // that was renamed and has now been renamed back.
  const others = (isNew ? histories.members() : relativesOf(location.name, origins()))
    .filter((name) => name !== location.name && isSkillGone(root, histories, name, location));
  if (!isNew && others.length === 0) return undefined;

  const successors = others.length > 0 ? histories.successors() : undefined;
  const known = new Set(own.runs.map(keyOf));
  const fingerprints = new Set(suite.tasks.map(({ fingerprint }) => fingerprint));
  const candidates = [
    ...isNew ? timelinesOf(own).map((timeline) => ({ name: location.name, timeline })) : [],
    ...others.filter((name) => !successors!.has(name)).flatMap((name) =>
      timelinesOf(histories.joined(name))
        .filter(({ runs }) => !known.has(keyOf(runs.at(-1)!)))
        .map((timeline) => ({ name, timeline }))
    ),
  ].map(({ name, timeline }) => ({
    name,
    timeline,
    isSameSuite: timeline.suiteName === suite.name,
    shared: fingerprintsIn(timeline.runs).intersection(fingerprints).size,
    time: Date.parse(timeline.runs.at(-1)!.timestamp),
  })).sort((a, b) =>
    b.shared - a.shared || Number(b.isSameSuite) - Number(a.isSameSuite) || b.time - a.time
  );
  for (const { name, timeline, isSameSuite, shared } of candidates) {
    if (shared === 0 && name === location.name) continue;
    if (!isSameSuite && !isSuiteGone(root, timeline, subject)) continue;
    if (shared > 0 || await isRenameOf(root, name, timeline, location)) {
      return { member: name, suiteName: timeline.suiteName };
    }
  }
}

/** Whether git shows that the skill of these runs was renamed to the one at `location`. */
async function isRenameOf(
  root: string,
  name: string,
  { runs }: Timeline,
  location: SkillLocation,
): Promise<boolean> {
  const path = runs.findLast(({ skillPath }) => skillPath !== undefined)?.skillPath;
  if (path === undefined) return false;
  const former = { name, dir: resolve(root, path) };
  const top = repositoryAround(root, location.dir);
  if (!top || !isInside(top, former.dir)) return false;
  const folder = `:(literal)${pathFrom(top, former.dir)}`;
  const isInHead = await git(top, ["ls-tree", "HEAD", "--", folder]);
  // If the folder is gone from HEAD, the last commit that touched it is the one that removed it.
  const removal = isInHead ? undefined : await git(top, ["rev-list", "-1", "HEAD", "--", folder]);
  const renames = await renamesSince(top, removal ? `${removal}^` : "HEAD");
  return movedFrom(root, location, [former], renames) !== undefined;
}

/** All the names that a skill has had, found by following its renames in both directions. */
function relativesOf(member: string, origins: Map<string, string>): string[] {
  const names = new Set([member]);
  for (const name of names) {
    for (const [heir, origin] of origins) {
      if (heir === name || origin === name) names.add(heir).add(origin);
    }
  }
  return [...names];
}

/**
 * Whether a skill has left the project. That is unknown, so false, if no run recorded its folder.
 */
function isSkillGone(
  root: string,
  histories: HistoryFiles,
  name: string,
  heir: SkillLocation,
): boolean {
  if (skillsNamed(root, name).some((skill) => skill.name === name)) return false;
  const { runs } = histories.file(name);
  return runs.some(({ skillPath }) => skillPath !== undefined) &&
    (recordedDir(root, runs) ?? heir.dir) === heir.dir;
}

function isSuiteGone(root: string, { suiteName, runs }: Timeline, subject: SkillAndSuite): boolean {
  const { location } = subject;
  const { suitePath, skillPath } = runs.at(-1)!;
  const places = [...defaultSuitePaths(root, location), subject.suitePath];
  if (suitePath === undefined) {
    // 0.1.0 recorded no path, but most suites are named after their file.
    places.push(...[root, ...places.map(dirname)].map((dir) => join(dir, `${suiteName}.json`)));
  } else {
    const [path, skillDir] = [resolve(root, suitePath), resolve(root, skillPath ?? ".")];
    places.push(path);
    // A suite inside the skill has moved with it.
    if (isInside(skillDir, path)) places.push(join(location.dir, pathFrom(skillDir, path)));
  }
  return !places.some((path) => isSuite(path) && holdsSuite(path, suiteName));
}

function holdsSuite(path: string, name: string): boolean {
  try {
    return readSuite(path).name === name;
  } catch (error) {
    // A suite that cannot be read is probably being edited, so it does not count as gone.
    if (error instanceof InputError) return true;
    throw error;
  }
}

/** Unrelated skills often have identical copies of these files, which git takes for renames. */
const BOILERPLATE = /^(licen[cs]e|copying|notice|\.git)/i;

/**
 * The repository that records a move of the skill. If the skill is a submodule, it is the outer
 * one.
 */
export function repositoryAround(root: string, dir: string): string | undefined {
  return repositoryAt(dir === root ? dir : dirname(dir));
}

/** Which of the skills that are `gone` had most of its files renamed into the one at `location`. */
export function movedFrom(
  root: string,
  location: SkillLocation,
  gone: SkillLocation[],
  renames: Rename[],
): SkillLocation | undefined {
  const ownerOf = (skill: SkillLocation): (path: string) => boolean => {
    // A skill at the project's root does not own every file below it.
    const places = [...skill.dir === root ? [] : [skill.dir], ...defaultSuitePaths(root, skill)];
    return (path) => dirname(path) === skill.dir || places.some((place) => isInside(place, path));
  };
  const isOwn = ownerOf(location);
  const received = renames.filter(({ to }) => isOwn(to) && !BOILERPLATE.test(basename(to)));
  return highest(gone, (skill) => {
    const files = received.map(({ from }) => from).filter(ownerOf(skill));
    if (files.length === 0) return undefined;
    // SKILL.md counts for more than all other files together.
    return files.length + (files.some((path) => isSkillFile(basename(path))) ? received.length : 0);
  });
}
