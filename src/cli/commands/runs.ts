// The commands that show single runs.
import { type EvalRunRecord, isSameVersion } from "../../evals/record.ts";
import { type Difference, diffLines } from "../../reports/commands/diff.ts";
import { outcomeLines, printRun, printRunJson } from "../../reports/commands/show.ts";
import { printJson, stderr, stdout } from "../../reports/screen.ts";
import { patchBetween } from "../../skills/patch.ts";
import { localPathsOf } from "../../skills/read.ts";
import type { Skill } from "../../skills/skill.ts";
import { skillNameOf } from "../../store/histories.ts";
import { Journals, runIn } from "../../store/journal.ts";
import { skillsOfRuns } from "../../store/versions.ts";
import { EXIT, InputError } from "../../support/errors.ts";
import { resolve } from "../../support/paths.ts";
import { listed, quoted } from "../../support/text.ts";
import {
  bestActiveRun,
  iterationOf,
  referenceSeries,
  type Timeline,
} from "../../verdict/series.ts";
import { changesBetween, provenFlips } from "../../verdict/taskStates.ts";
import type { Invocation } from "../config.ts";
import { findRun, requireTimeline, storedRun, suiteNamed } from "../lookUp.ts";

/** `skilltrack show`. */
export function showCommand(invocation: Invocation): number {
  const { project, flags } = invocation;
  const { record, iteration } = storedRun(invocation);
  const journals = new Journals(project.runsDir, record.member);

  const wanted = record.tasks?.filter(({ id }) => flags.task === undefined || id === flags.task);
  if (flags.task !== undefined && !wanted?.length) {
    const ids = listed(record.tasks?.map(({ id }) => id) ?? []);
    throw new InputError(
      `That run has no task ${quoted(flags.task)}. ` +
        `${ids ? `Use one of: ${ids}.` : "Drop --task."}`,
    );
  }
  const fingerprints = new Set(wanted?.map(({ fingerprint }) => fingerprint));
  let hasTranscripts = false;
  const { journal, whole } = journals.readAbridged(record.runId ?? "", ({ task, trial }) => {
    const isWanted = fingerprints.has(task);
    hasTranscripts ||= isWanted && trial.transcript !== undefined;
    return isWanted;
  });
  const tasks = journal
    ? runIn(journal).tasks.filter(({ fingerprint }) => fingerprints.has(fingerprint))
    : [];
  if (!journal) {
    stderr.say(
      "note",
      "This run's answers are not here, nor its transcripts. They stay on the machine that ran it.",
    );
  } else if (!hasTranscripts && tasks.some(({ trials }) => trials.length > 0)) {
    stderr.say(
      "note",
      "This run has no transcripts. If it was joined from shards, they stay where each shard ran: " +
        "give show the runId from the shard's file there.",
    );
  }

  const print = flags.json ? printRunJson : printRun;
  print({ iteration, record, tasks }, whole);
  if (!flags.json && !journal && wanted?.length) {
    stdout.print(["", ...outcomeLines({ ...record, tasks: wanted }, stdout.columns)]);
  }
  return EXIT.pass;
}

/** `skilltrack diff`. */
export async function diffCommand(invocation: Invocation): Promise<number> {
  const { project, operands: [target, first, second = "latest"], flags } = invocation;
  const suite = suiteNamed(invocation);
  const timeline = requireTimeline(project, skillNameOf(project, target), suite);
  const to = findRun(timeline, second);
  const from = first === undefined ? bestBeforeLatest(timeline) : findRun(timeline, first);

  const { old, current, standIns } = await skillsOfRuns(from, to, project);
  const hiddenIn = async (skill: Skill, { skillPath }: EvalRunRecord): Promise<string[]> =>
    skillPath === undefined
      ? []
      : await localPathsOf(skill, resolve(project.root, skillPath), project.root);
  const difference: Difference = {
    from: { ...from, iteration: iterationOf(timeline, from) },
    to: { ...to, iteration: iterationOf(timeline, to) },
    ...changesBetween(from, to),
    ...(standIns.length > 0 && { standIns }),
    proven: provenFlips(from, to, timeline.runs),
    diff: old && current
      ? patchBetween(old, current, [...await hiddenIn(old, from), ...await hiddenIn(current, to)])
        .join("\n")
      : isSameVersion(from, to)
      ? ""
      : null,
  };
  if (flags.json) printJson(difference);
  else stdout.print(diffLines(difference, stdout.columns));
  return EXIT.pass;
}

/** The best run before the latest, so that `diff` never compares a run with itself. */
function bestBeforeLatest(timeline: Timeline): EvalRunRecord {
  const latest = timeline.runs.at(-1)!;
  const activeRuns =
    referenceSeries({ ...timeline, runs: timeline.runs.slice(0, -1) }, latest).activeRuns;
  // A regression can have the same pass rate as a good run, if it lost checks of tasks that already
  // failed.
  const sound = activeRuns.filter(({ verdict }) => verdict !== "regression");
  return bestActiveRun({ activeRuns: sound }) ?? bestActiveRun({ activeRuns }) ??
    timeline.runs.at(-2) ?? latest;
}
