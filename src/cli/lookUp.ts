// Finds the recorded suites and runs that a command's arguments name.
import { type EvalRunRecord, type Hashes, isComplete } from "../evals/record.ts";
import { recordOf } from "../evals/run.ts";
import { RunHistory } from "../evals/runHistory.ts";
import { stderr } from "../reports/screen.ts";
import { findSkill } from "../skills/find.ts";
import { readSkill } from "../skills/read.ts";
import { readHistory, skillNameOf } from "../store/histories.ts";
import { Journals, runIn } from "../store/journal.ts";
import type { Project } from "../store/project.ts";
import { defaultSuitePaths, findTriggers } from "../suites/find.ts";
import { isSuite, readSuite } from "../suites/registry.ts";
import { InputError } from "../support/errors.ts";
import { isFile } from "../support/files.ts";
import { resolve } from "../support/paths.ts";
import { listed, quoted } from "../support/text.ts";
import {
  bestActiveRun,
  iterationOf,
  seriesOf,
  type Timeline,
  timelinesOf,
} from "../verdict/series.ts";
import type { Invocation } from "./config.ts";

/** The suite that the flags name, by its file or its name, or undefined if they name none. */
export function suiteNamed(
  { project: { root }, operands: [target], flags }: Invocation,
): string | undefined {
  if (flags.suite !== undefined || !flags.triggers) return flags.suite;
  return findTriggers(root, findSkill(root, target));
}

/**
 * A skill's runs, with one timeline for each suite. `suite` is a file or a name, and keeps only
 * one.
 */
export function readTimelines(
  project: Project,
  member: string,
  suite?: string,
): Timeline[] {
  const timelines = timelinesOf(
    readHistory(project, member, (text) => stderr.say("warning", text)),
  );
  if (suite === undefined) return timelines;
  const name = isSuite(suite) ? readSuite(suite).name : suite;
  const chosen = timelines.filter(({ suiteName }) => suiteName === name);
  if (chosen.length > 0 || timelines.length === 0 || isSuite(suite)) return chosen;
  const names = listed(timelines.map(({ suiteName }) => suiteName));
  throw new InputError(
    `--suite ${quoted(suite)} is neither a file nor a suite that ${member} has run. ` +
      `Use one of: ${names}.`,
  );
}

/** The timeline of the suite given, or else of the one that ran last. */
export function requireTimeline(
  project: Project,
  member: string,
  suite?: string,
): Timeline {
  const timeline = readTimelines(project, member, suite).at(-1);
  if (timeline) return timeline;
  throw new InputError(
    `${member} has no recorded run${suite ? " of that suite" : ""}. ` +
      "Record one with skilltrack eval.",
  );
}

/** The run that a user means by an iteration, a run id, `best` or `latest`. */
export function findRun(timeline: Timeline, name: string): EvalRunRecord {
  const { runs } = timeline;
  const byId = name.length >= 4 ? runs.filter(({ runId }) => runId?.startsWith(name)) : [];
  const found = name === "latest"
    ? runs.at(-1)
    : name === "best"
    ? bestActiveRun(seriesOf(timeline, runs.at(-1)!))
    : runs[Number(name.replace(/^#/, "")) - 1] ?? (byId.length === 1 ? byId[0] : undefined);
  if (found) return found;
  const best = runs.some(isComplete) ? '"best", ' : "";
  throw new InputError(
    `Cannot find the run ${quoted(name)}. ` +
      `Give ${best}"latest", a run's id, or an iteration from 1 to ${runs.length}.`,
  );
}

/** The run that `<member> [RUN]` names, in the history or only in a journal. */
export function storedRun(invocation: Invocation): StoredRun {
  const { project, operands: [target, name = "latest"] } = invocation;
  const member = skillNameOf(project, target);
  const unrecorded = unrecordedRun(project, member, name);
  if (unrecorded) return unrecorded;
  const timeline = requireTimeline(project, member, suiteNamed(invocation));
  const record = findRun(timeline, name);
  return { record, iteration: iterationOf(timeline, record) };
}

interface StoredRun {
  record: EvalRunRecord;
  /** Null for a run that is not in the history. */
  iteration: number | null;
}

/**
 * A run that only its journal knows: one with `--no-record`, a shard, or one that was interrupted.
 */
function unrecordedRun(project: Project, member: string, name: string): StoredRun | undefined {
  const journals = new Journals(project.runsDir, member);
  // An id has at least 4 hex digits. A plain number of up to 7 digits is taken for an iteration.
  const isId = /^[\da-f]{4,}$/.test(name) && !/^\d{1,7}$/.test(name);
  if (!isId && name !== "latest") return undefined;
  const history = new RunHistory(member, project.historyDir);
  if (!isId && isFile(history.path)) return undefined;
  const matches = ({ runId }: { runId?: string }): boolean =>
    !isId || Boolean(runId?.startsWith(name));
  if (history.load().some(matches)) return undefined;
  for (const { runId, time } of journals.latestFirst().filter(matches)) {
    const { journal } = journals.readAbridged(runId);
    if (!journal || journal.search) continue;
    return { record: recordOf(runIn(journal), new Date(time).toISOString()), iteration: null };
  }
}

/**
 * The version of the skill in `dir` and the path of a timeline's suite, each if it is still on
 * disk.
 */
export async function onDisk(
  { project: { root }, flags }: Invocation,
  name: string,
  dir: string | undefined,
  { runs }: Timeline,
): Promise<{ version?: Hashes; suitePath?: string }> {
  const recorded = runs.findLast((run) => run.suitePath)?.suitePath;
  const suitePath = [flags.suite, recorded && resolve(root, recorded)]
    .find((path) => path && isSuite(path)) ??
    (dir && defaultSuitePaths(root, { dir, name }).find(isSuite));
  if (!dir || !runs.some((run) => run.skillHash !== undefined)) return { suitePath };
  const skill = await readSkill(dir, root, suitePath && Deno.realPathSync(suitePath));
  return { version: { skillHash: skill.hash, versionHash: skill.versionHash }, suitePath };
}
