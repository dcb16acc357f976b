// The last line of a report: the verdict, and a summary of what the run was compared with.

import type { Result } from "../../engine/result.ts";
import type { EvalRunRecord } from "../../evals/record.ts";
import { passRateOf } from "../../evals/run.ts";
import { EXIT } from "../../support/errors.ts";
import { exceeds } from "../../support/numbers.ts";
import { counted } from "../../support/text.ts";
import type { Finding } from "../../verdict/gate/findings.ts";
import { iterationOf } from "../../verdict/series.ts";
import { metricChangeText, percent, points, taskList } from "../text/format.ts";

type Headline = [title: string, summary: string];

const GAINS = {
  "confirmed": "The gain is confirmed.",
  "not-shown": "Extra trials did not show a gain.",
  "untested": "The gain is untested; --confirm always tests it.",
};

const sentences = (...parts: (string | false | undefined)[]): string =>
  parts.filter(Boolean).join(" ");
const namesOf = (tasks: Finding[]): string => taskList(tasks.map(({ id }) => id));

/** The iteration that the run was compared with; 0 for a git ref. */
export function referenceIteration({ gate, timeline }: Result): number {
  return gate.drop ? iterationOf(timeline, gate.drop.reference) : 0;
}

function nameOf({ timeline, against }: Result, run?: EvalRunRecord): string | undefined {
  const iteration = run ? iterationOf(timeline, run) : 0;
  return iteration > 0 ? `iteration ${iteration}` : run?.base?.name ?? against?.name;
}

/** Whether only the judge changed. A difference in pass rates then says nothing about the skill. */
function hasOtherJudge({ gate: { drop }, record: { agent, judge } }: Result): boolean {
  const before = drop?.reference;
  return before?.agent === agent && Boolean(before?.judge && judge && before.judge !== judge);
}

/** The run's pass rate, and how it differs from what it was compared with. */
function comparison(result: Result): string {
  const { gate: { drop, verdict }, record } = result;
  const rate = percent(record.passRate);
  if (!drop) return rate;
  const { reference, size, shared, outcomes, usesOverallRates: isWhole } = drop;
  const name = nameOf(result, reference);
  if (shared === 0 && !isWhole) {
    return outcomes ? rate : `${rate}, with no task in common with ${name}`;
  }
  if (hasOtherJudge(result) && verdict !== "regression") {
    return `${rate}, which does not compare with ${name}`;
  }

  const way = exceeds(Math.abs(size), 0)
    ? `${points(size)} ${size > 0 ? "below" : "above"}`
    : "level with";
  const lead = sentences(`${rate},`, Boolean(record.errorCount) && "at best");
  if (!outcomes) {
    return isWhole || (shared === record.taskCount && shared === reference.taskCount)
      ? `${lead} ${way} ${name} (${percent(reference.passRate)})`
      : `${lead} ${way} ${name} on the ${counted(shared, "task")} they share`;
  }
  const version = referenceIteration(result) > 0 ? `${name}'s version` : name;
  if (shared === record.taskCount) {
    return `${lead} ${way} ${version} (${percent(passRateOf(outcomes))} on these tasks)`;
  }
  // The old version was assumed to pass the tasks that it has not run, so the real drop may be
  // smaller.
  return `${rate}, ${exceeds(size, 0) ? `up to ${way}` : "no lower than"} ${version} ` +
    `(which ran ${shared} of the ${counted(record.taskCount, "task")})`;
}

/** The last line of a report. */
export function headline(result: Result): Headline {
  const [title, summary] = verdictIn(result);
  const changes = modelChanges(result).join(", and ");
  return [title, sentences(summary, gainIn(result), changes && `Since then ${changes}.`)];
}

function gainIn(result: Result): string | undefined {
  const { gate: { gain, drop }, against, exitCode } = result;
  if (!gain || exitCode !== EXIT.pass) return undefined;
  if (against && against.skillHash === undefined) {
    return GAINS[gain].replace("gain", "gain over no skill");
  }
  const rose = exceeds(0, drop?.size ?? 0) && !hasOtherJudge(result);
  return gain === "confirmed" || rose ? GAINS[gain] : undefined;
}

/** Names the tasks that fail even though the run passes. */
function remainingFailures({ gate, against, isPullRequest }: Result): string {
  const [failing, already, uncompared] = [
    [...gate.broken, ...gate.worse],
    isPullRequest ? gate.alreadyFailing : [],
    gate.uncompared,
  ].map(namesOf);
  return sentences(
    failing && `Now failing: ${failing}.`,
    already && `What already fails on ${against!.name}: ${already}.`,
    uncompared && `Failing, and not compared: ${uncompared}.`,
  );
}

function regressionIn(result: Result): string {
  const { gate: { basis, drop, broken, old }, baseline, regression } = result;
  if (basis === "baseline") {
    return `against the baseline, ${
      baseline.comparison!.regressions.map(metricChangeText).join(" and ")
    }.`;
  }
  // If the drop is within the threshold, it does not explain the regression, so add what does.
  if (exceeds(drop?.size ?? 0, regression.threshold) || !old) return `${comparison(result)}.`;
  const harm = broken.length > 0 && isByEdit(result)
    ? `The edit broke ${namesOf(broken)}`
    : "Extra trials show that the suite is down";
  return `${comparison(result)}. ${harm} since ${nameOf(result, old)}.`;
}

function passIn(result: Result): string {
  const { gate: { verdict, basis, drop }, record, regression, against, isPullRequest } = result;
  const rate = percent(record.passRate);
  if (basis === "accepted") return `${rate}. The branch accepts this version.`;
  if (isPullRequest && !drop) return `${rate}. The skill is the same on ${against!.name}.`;
  if (isPullRequest && record.passRate === 1 && drop!.shared === 0) {
    return `${rate}. No task fails, so ${against!.name} did not have to run.`;
  }
  const ending = verdict === "noise"
    ? basis === "flaky" ? ", but that drop is noise" : ": down, but not by the edit"
    : exceeds(drop?.size ?? 0, 0) && !hasOtherJudge(result)
    ? `, within the threshold of ${points(regression.threshold)}`
    : "";
  return sentences(`${comparison(result)}${ending}.`, remainingFailures(result));
}

function firstRunIn({ record, series, baseline, against, isPullRequest }: Result): Headline {
  const rate = percent(record.passRate);
  if (isPullRequest) {
    const why = against ? `is the same on ${against.name}` : "is new in this branch";
    return ["FIRST RUN", `${rate}. The skill ${why}, so no other version was compared.`];
  }
  if (series.acceptedAt) return ["PASS", `${rate}. It, or a later run, was accepted.`];
  const compared = baseline.comparison
    ? "only the baseline was compared"
    : against
    ? "no regression could be looked for"
    : "nothing was compared";
  const none = record.compared ? "This agent and judge have" : "The history holds";
  return ["FIRST RUN", `${rate}. ${none} no earlier complete run, so ${compared}.`];
}

function noVerdictIn(result: Result): string {
  const { gate: { verdict, basis, drop }, record, recording } = result;
  const rate = percent(record.passRate);
  if (verdict === "incomplete") {
    return `${record.errorCount} of ${counted(record.taskCount, "task")} could not be judged.`;
  }
  if (basis === "timeouts") {
    return `${rate}, but only after trials were cut off in ${cutOffTasks(result)}, and ${
      nameOf(result, drop!.reference)
    } had none.`;
  }
  if (basis === "no-agent") {
    return `${
      comparison(result)
    }. A check was lost, and with no agent here it cannot be tried again.`;
  }
  if (verdict === "inconclusive") {
    const what = exceeds(drop?.size ?? 0, 0)
      ? "the check of that drop was"
      : "the extra trials were";
    return `${comparison(result)}, but ${what} cut short.`;
  }
  return `${rate}, but ${
    recording === "failed" ? "the run was not recorded" : "there was a problem"
  }.`;
}

function verdictIn(result: Result): Headline {
  const { gate: { verdict }, record, baseline, exitCode } = result;
  if (exitCode === EXIT.regression) return ["REGRESSION", regressionIn(result)];
  if (verdict === "undecided") {
    return [
      "UNDECIDED",
      `${comparison(result)}. The extra trials ran out while harm was likely, but not settled.`,
    ];
  }
  if (exitCode !== EXIT.pass) return ["NO VERDICT", noVerdictIn(result)];
  if (baseline.updated) return ["BASELINE STORED", `${comparison(result)}.`];
  if (verdict === "first-run") return firstRunIn(result);
  if (verdict !== "narrowed") return ["PASS", passIn(result)];
  const share = `${percent(record.passRate)} on ${counted(record.taskCount, "task")}`;
  return ["PARTIAL RUN", `${share}. It is not held against the best run.`];
}

/** How the agent and judge differ from those of the run that this one was compared with. */
export function modelChanges({ gate: { drop }, record }: Result): string[] {
  return (["agent", "judge"] as const).flatMap((role) => {
    const [before, now] = [drop?.reference[role], record[role]];
    return before && now && before !== now ? [`the ${role} changed from ${before} to ${now}`] : [];
  });
}

/** Whether blind trials proved that the edit did harm, in this run or in an earlier one. */
export function isByEdit({ record }: Result): boolean {
  return record.confirmed?.by === "edit";
}

/**
 * The tasks that hit the time limit or the token limit. The history does not record which of the
 * two.
 */
export function cutOffTasks({ record }: Result): string {
  return taskList(record.tasks!.filter(({ timeouts }) => timeouts).map(({ id }) => id));
}
