// Finds the version of a skill that a recorded run tested: in a snapshot, or else in git.
import { equals } from "@std/bytes/equals";
import { type EvalRunRecord, isSameVersion, versionIdOf } from "../evals/record.ts";
import { versionsNear } from "../skills/fromGit.ts";
import { linkedFiles } from "../skills/links.ts";
import { readSkill, withLocalFiles } from "../skills/read.ts";
import { allFilesOf, filesByPath, type Skill, skillOf } from "../skills/skill.ts";
import { unlessBadInput } from "../support/errors.ts";
import { textOf } from "../support/files.ts";
import { isHidden, isInside, join, pathFrom, resolve } from "../support/paths.ts";
import { refName } from "../support/text.ts";
import { HistoryFiles } from "./histories.ts";
import type { Project } from "./project.ts";
import { Snapshots } from "./snapshots.ts";

/** Lets the nearest committed version stand in for one that cannot be found. */
export interface StandInOptions {
  /** The versions that it will be compared with. It would prove nothing if it were one of them. */
  unlike: Skill[];
  /** Gets the sentence that the report must show. */
  onStandIn(note: string): void;
}

/**
 * The version of the skill that a run tested. It has the recorded hashes, unless `standIn` allows
 * another. `dir` and `suitePath` are where the skill and its suite are today.
 */
export async function skillOfRun(
  run: EvalRunRecord,
  project: Project,
  dir?: string,
  suitePath?: string,
  standIn?: StandInOptions,
): Promise<Skill | undefined> {
  if (run.skillHash === undefined) return undefined;
  const { root } = project;
  const dirThen = run.skillPath === undefined ? dir : resolve(root, run.skillPath);
  const stored = await unlessBadInput(() => fromSnapshot(run, project, dir ?? dirThen, suitePath));
  if (stored && isVersionOf(run, stored)) return stored;
  if (dirThen === undefined || !project.inGit) return undefined;

  const suiteThen = run.suitePath === undefined ? suitePath : resolve(root, run.suitePath);
  const others: { commit: string; skill: Skill }[] = [];
  let atRun: Skill | undefined;
  for (const folder of foldersSince(run, project, dirThen, dir)) {
    // A suite inside the skill has moved with it.
    const suite = suiteThen && isInside(dirThen, suiteThen)
      ? join(folder, pathFrom(dirThen, suiteThen))
      : suiteThen;
    const dirNow = dir ?? folder;
    const today = await unlessBadInput(() => readSkill(dirNow, root, suitePath ?? suite));
    const place = { dir: folder, root, suitePath: suite };
    for await (const { commit, skill: committed } of versionsNear(run, place, today)) {
      // No commit has the files that git ignores, but this machine may have the same ones.
      const skill = today ? await withLocalFiles(committed, today, dirNow, root) : committed;
      if (commit === run.commit) atRun ??= committed;
      const forms = await Promise.all([committed, skill].map((form) => formsOf(form, run, atRun)));
      const exact = forms.flat().find((form) => isVersionOf(run, form));
      if (exact) return exact;
      if (standIn && !standIn.unlike.some((other) => isPartOf(skill, other))) {
        others.push({ commit, skill });
      }
    }
  }

  const nearest = others.find(({ skill }) => skill.hash === run.skillHash) ?? others.at(0);
  if (!nearest) return undefined;
  standIn!.onStandIn(
    `Version ${versionIdOf(run)!.slice(0, 7)} is not on this machine, and no commit was found ` +
      `to hold it. The nearest committed version, at ${refName(nearest.commit)}, stands in for ` +
      "it, so what is said of that version may not be true of the one that was recorded.",
  );
  return nearest.skill;
}

/**
 * The folders that the skill of `run` has had since, starting with `then`. A folder may have been
 * renamed before the version was committed. The histories are read only if the search gets so far.
 */
function* foldersSince(
  run: EvalRunRecord,
  project: Project,
  then: string,
  now?: string,
): Generator<string> {
  yield then;
  const histories = new HistoryFiles(project.historyDir);
  const successors = histories.successors();
  const members = new Set([run.member]);
  for (const member of members) successors.get(member)?.forEach((heir) => members.add(heir));
  const later = [...members].flatMap((member) => histories.file(member).runs)
    .filter(({ timestamp }) => Date.parse(timestamp) >= Date.parse(run.timestamp))
    .flatMap(({ skillPath }) => skillPath === undefined ? [] : resolve(project.root, skillPath));
  yield* [...new Set([...later, now ?? then])].filter((folder) => folder !== then);
}

/** The versions of two runs, to be compared. `standIns` has a note for each that is not exact. */
export async function skillsOfRuns(
  from: EvalRunRecord,
  to: EvalRunRecord,
  project: Project,
): Promise<{ old?: Skill; current?: Skill; standIns: string[] }> {
  const standIns: string[] = [];
  const orStandIn = (run: EvalRunRecord, other?: Skill): Promise<Skill | undefined> =>
    skillOfRun(run, project, undefined, undefined, {
      unlike: other ? [other] : [],
      onStandIn: (note) => standIns.push(note),
    });
  const exact = await skillOfRun(to, project);
  // Two stand-ins for one version would show an edit where there was none.
  if (isSameVersion(from, to) && !exact) return { standIns };
  const old = await orStandIn(from, exact);
  const current = exact ?? (old && await orStandIn(to, old));
  return { old, current, standIns: old && current ? standIns : [] };
}

/**
 * Notes on a run's line that its trials used stand-ins. A break that an earlier run proved against
 * a stand-in can be reported again with no new trials, so it keeps that run's note.
 */
export function noteStandIns(
  record: EvalRunRecord,
  notes: Iterable<string> | undefined,
  earlier: EvalRunRecord[],
): void {
  const ownNote = [...notes ?? []].join(" ");
  const proof = record.confirmed &&
    earlier.findLast((run) => run.confirmed && isSameVersion(run, record));
  const note = ownNote || proof?.standIn;
  if (note) record.standIn = note;
  // Later runs would take a stand-in's failures for the old version's, and so excuse an edit.
  if (ownNote && !record.confirmed) {
    record.reruns = record.reruns?.filter(({ version }) => version === versionIdOf(record));
  }
}

function isVersionOf({ skillHash, versionHash }: EvalRunRecord, skill: Skill): boolean {
  return skill.hash === skillHash && (!versionHash || skill.versionHash === versionHash);
}

/**
 * Whether `whole` has every file of `part`, unchanged. If some files of a version are not
 * committed, git holds only such a part of it.
 */
function isPartOf(part: Skill, whole: Skill): boolean {
  const files = filesByPath(whole);
  return allFilesOf(part).every(({ path, bytes, executable }) => {
    const other = files.get(path);
    if (!other || !other.executable !== !executable) return false;
    const text = textOf(bytes);
    return text === undefined ? equals(bytes, other.bytes) : text === textOf(other.bytes);
  });
}

/**
 * The forms in which `run` may have read a committed version. It left out the dot-files that git
 * did not track yet, which are those that `atRun`, the version at its commit, lacks. Format 1 left
 * out all of them.
 */
async function formsOf(skill: Skill, run: EvalRunRecord, atRun?: Skill): Promise<Skill[]> {
  if (skill.hash !== run.skillHash) return [];
  const withDotFilesOf = (other?: Skill): Promise<Skill> => {
    const tracked = new Set(other?.files.map(({ path }) => path));
    const files = skill.files.filter(({ path }) => !isHidden(path) || tracked.has(path));
    return skillOf(files, skill.linked);
  };
  const bare = await withDotFilesOf();
  return (run.format ?? 1) < 2 ? [bare] : [skill, await withDotFilesOf(atRun), bare];
}

async function fromSnapshot(
  run: EvalRunRecord,
  project: Project,
  dir?: string,
  suitePath?: string,
): Promise<Skill | undefined> {
  const snapshots = new Snapshots(project);
  const whole = await snapshots.load(run.versionHash ?? "");
  if (whole && isVersionOf(run, whole)) return whole;

  // Release 0.1.0 stored a version under its `skillHash`, whatever its executable bits were. It
  // did not store linked files, so today's are used.
  const files = (await snapshots.load(run.skillHash!))?.files;
  if (!files) return undefined;
  if (run.versionHash === run.skillHash) {
    return skillOf(files.map((file) => ({ ...file, executable: false })));
  }
  const linked = dir ? await linkedFiles(files, { dir, root: project.root, suitePath }) : [];
  return skillOf(files, linked);
}

/**
 * Release 0.1.0 recorded no `versionHash`. This gives one to its runs of the content that `skill`
 * has today. They then count as today's version, unless their snapshot shows a difference.
 */
export async function withVersionHashes(
  runs: EvalRunRecord[],
  skill: Skill,
  project: Project,
): Promise<EvalRunRecord[]> {
  const lacksHash = (run: EvalRunRecord): boolean =>
    !run.versionHash && run.skillHash === skill.hash;
  if (!runs.some(lacksHash)) return runs;
  const { files } = await new Snapshots(project).load(skill.hash) ?? skill;
  const { versionHash } = await skillOf(files, skill.linked);
  return runs.map((run) => lacksHash(run) ? { ...run, versionHash } : run);
}
