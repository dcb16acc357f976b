import { type EvalRunRecord, isSameVersion } from "../../evals/record.ts";
import { type Difference, diffLines } from "../../reports/commands/diff.ts";
import { printJson, stdout } from "../../reports/screen.ts";
import { localPathsOf } from "../../skills/local.ts";
import { patchBetween } from "../../skills/patch.ts";
import type { Skill } from "../../skills/skill.ts";
import { memberName } from "../../store/histories.ts";
import { skillOfRun } from "../../store/versions.ts";
import { EXIT } from "../../support/errors.ts";
import { resolve } from "../../support/paths.ts";
import { changesBetween, provenFlips } from "../../verdict/changes.ts";
import { barFor, bestOf } from "../../verdict/series.ts";
import { iterationOf, type Timeline } from "../../verdict/timeline.ts";
import { findRun, requireTimeline, suiteNamed } from "../timelines.ts";
import type { Invocation } from "./invocation.ts";

/** `skilltrack diff`. */
export default async function diff(
  invocation: Invocation,
): Promise<number> {
  const { project, operands: [target, first, second = "latest"], flags } = invocation;
  const suite = await suiteNamed(invocation);
  const timeline = await requireTimeline(project, memberName(project, target), suite);
  const to = findRun(timeline, second);
  const from = first === undefined ? bestBeforeLatest(timeline) : findRun(timeline, first);

  const [old, current] = await Promise.all([skillOfRun(from, project), skillOfRun(to, project)]);
  const hiddenIn = async (skill: Skill, { skillPath }: EvalRunRecord): Promise<string[]> =>
    skillPath === undefined
      ? []
      : await localPathsOf(skill, resolve(project.root, skillPath), project.root);
  const difference: Difference = {
    from: { ...from, iteration: iterationOf(timeline, from) },
    to: { ...to, iteration: iterationOf(timeline, to) },
    ...changesBetween(from, to),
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

/** When the latest run is itself the best, it is set beside the one that it beat. */
function bestBeforeLatest(timeline: Timeline): EvalRunRecord {
  const latest = timeline.runs.at(-1)!;
  const standing = barFor({ ...timeline, runs: timeline.runs.slice(0, -1) }, latest).standing;
  // Among runs of one rate, a regression is one that lost checks.
  const sound = standing.filter(({ verdict }) => verdict !== "regression");
  return bestOf({ standing: sound }) ?? bestOf({ standing }) ?? timeline.runs.at(-2) ?? latest;
}
