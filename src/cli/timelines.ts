import { type EvalRunRecord, isComplete } from "../evals/record.ts";
import { stderr } from "../reports/screen.ts";
import { findSkill } from "../skills/find.ts";
import { readHistory } from "../store/histories.ts";
import type { Project } from "../store/project.ts";
import { isSuite } from "../suites/cases/folders.ts";
import { InputError } from "../support/errors.ts";
import { listed, quoted } from "../support/text.ts";
import { bestOf, seriesOf } from "../verdict/series.ts";
import { type Timeline, timelinesOf } from "../verdict/timeline.ts";
import type { Invocation } from "./commands/invocation.ts";

/** The suite that the flags name, by its file or its name; nothing if they name none. */
export async function suiteNamed(
  { project: { root }, operands: [target], flags }: Invocation,
): Promise<string | undefined> {
  if (flags.suite !== undefined || !flags.triggers) return flags.suite;
  const { findTriggers } = await import("../suites/find.ts");
  return findTriggers(root, findSkill(root, target));
}

/** A member's timelines, or only the one for a suite given by file or name. */
export async function readTimelines(
  project: Project,
  member: string,
  suite?: string,
): Promise<Timeline[]> {
  const timelines = timelinesOf(
    readHistory(project, member, (text) => stderr.say("warning", text)),
  );
  if (suite === undefined) return timelines;
  const name = isSuite(suite) ? (await import("../suites/load.ts")).readSuite(suite).name : suite;
  const chosen = timelines.filter(({ suiteName }) => suiteName === name);
  if (chosen.length > 0 || timelines.length === 0 || isSuite(suite)) return chosen;
  const names = listed(timelines.map(({ suiteName }) => suiteName));
  throw new InputError(
    `--suite ${quoted(suite)} is neither a file nor a suite that ${member} has run. ` +
      `Use one of: ${names}.`,
  );
}

/** The timeline of the suite given, or else of the one that ran last. */
export async function requireTimeline(
  project: Project,
  member: string,
  suite?: string,
): Promise<Timeline> {
  const timeline = (await readTimelines(project, member, suite)).at(-1);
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
    ? bestOf(seriesOf(timeline, runs.at(-1)!))
    : runs[Number(name.replace(/^#/, "")) - 1] ?? (byId.length === 1 ? byId[0] : undefined);
  if (found) return found;
  const best = runs.some(isComplete) ? '"best", ' : "";
  throw new InputError(
    `Cannot find the run ${quoted(name)}. ` +
      `Give ${best}"latest", a run's id, or an iteration from 1 to ${runs.length}.`,
  );
}
