import type { Result } from "../../engine/result.ts";
import { isSameVersion } from "../../evals/record.ts";
import { passRateOf } from "../../evals/run.ts";
import { EXIT } from "../../support/errors.ts";
import { exceeds } from "../../support/numbers.ts";
import { counted } from "../../support/text.ts";
import { unitsIn } from "../../verdict/gate/drop.ts";
import type { Basis } from "../../verdict/gate/gate.ts";
import { iterationOf } from "../../verdict/timeline.ts";
import { movement, percent, points, taskList } from "../text/format.ts";
import { cutOffTasks, modelChanges } from "./evidence.ts";

const DISMISSALS: Partial<Record<Basis, string>> = {
  "flaky": "that drop is noise",
  "off-run": "that drop did not repeat: this one run was off",
  "within-threshold": "on extra trials the drop is within the threshold",
};

const GAINS = {
  "confirmed": "The gain is confirmed.",
  "not-shown": "Extra trials did not show a gain.",
  "untested": "The gain is untested; --confirm always tests it.",
};

/** The iteration that the run was compared with; 0 for a git ref. */
export function referenceIteration({ gate, timeline }: Result): number {
  return gate.drop ? iterationOf(timeline, gate.drop.reference) : 0;
}

function referenceName(result: Result): string | undefined {
  const iteration = referenceIteration(result);
  return iteration > 0 ? `iteration ${iteration}` : result.against?.name;
}

function comparison(result: Result): string {
  const { gate: { drop }, record } = result;
  if (!drop) return percent(record.passRate);
  const { reference, size, shared, level } = drop;
  const way = exceeds(Math.abs(size), 0)
    ? `${points(size)} ${size > 0 ? "below" : "above"}`
    : "level with";
  const isPartial = !drop.outcomes && shared > 0 &&
    (shared !== record.taskCount || shared !== reference.taskCount);
  return [
    `${percent(record.passRate)},`,
    level === "checks" && "with its share of checks passed",
    record.errorCount && "at best",
    drop.outcomes
      ? `${way} ${referenceName(result)}'s version (${
        percent(passRateOf(drop.outcomes))
      } on these tasks)`
      : `${way} ${referenceName(result)}${isPartial ? "" : ` (${percent(reference.passRate)})`}`,
    isPartial && `on the ${counted(shared, "task")} they share`,
  ].filter(Boolean).join(" ");
}

/** The last line of a report. */
export function headline(result: Result): [title: string, summary: string] {
  const [title, summary] = verdictIn(result);
  const changes = modelChanges(result).join(", and ");
  const gain = result.exitCode === EXIT.pass && result.gate.gain ? gainIn(result) : undefined;
  return [title, [summary, gain, changes && `Since then ${changes}.`].filter(Boolean).join(" ")];
}

function gainIn({ gate: { gain, drop }, against }: Result): string {
  const isBare = against !== undefined && against.skillHash === undefined;
  if (isBare) return GAINS[gain!.result].replace(/gain/, "gain over no skill");
  return gain!.result === "confirmed" || exceeds(0, drop!.size) ? GAINS[gain!.result] : "";
}

/** New or reworded tasks that fail, and were not tried on the version before the edit. */
function failingUncompared({ gate: { drop }, record }: Result): string[] {
  if (drop!.isWhole || isSameVersion(drop!.reference, record)) return [];
  const compared = new Set(unitsIn(drop!, record).map(({ fingerprint }) => fingerprint));
  return (record.tasks ?? [])
    .filter(({ fingerprint, passes, trials }) => passes < trials && !compared.has(fingerprint))
    .map(({ id }) => id);
}

function verdictIn(result: Result): [title: string, summary: string] {
  const { gate, record, baseline, regression } = result;
  const rate = percent(record.passRate);
  switch (result.outcome) {
    case "baseline-stored":
      return ["BASELINE STORED", `${comparison(result)}.`];
    case "regression":
      return [
        "REGRESSION",
        gate.standing && !exceeds(gate.drop!.size, regression.threshold)
          ? `${rate} this time, but this version was confirmed to be ${
            points(gate.standing.drop)
          } below ${referenceName(result)}.`
          : `${comparison(result)}.`,
      ];
    case "below-baseline": {
      const falls = baseline.comparison!.regressions.map(movement);
      return ["REGRESSION", `against the baseline, ${falls.join(" and ")}.`];
    }
    case "unjudged":
      return [
        "NO VERDICT",
        `${record.errorCount} of ${counted(record.taskCount, "task")} could not be judged.`,
      ];
    case "cut-short":
      if (gate.isSlow) {
        return [
          "NO VERDICT",
          `${rate}, but only after trials were cut off in ${cutOffTasks(result)}, and ${
            referenceName(result)
          } had none.`,
        ];
      }
      return [
        "NO VERDICT",
        `${comparison(result)}, but ${
          exceeds(gate.drop?.size ?? 0, 0) ? "the check of that drop was" : "the extra trials were"
        } cut short.`,
      ];
    case "problem": {
      const why = result.recording === "failed"
        ? "the run was not recorded"
        : "there was a problem";
      return ["NO VERDICT", `${rate}, but ${why}.`];
    }
    case "first-run": {
      if (result.series.acceptedAt) return ["PASS", `${rate}. It, or a later run, was accepted.`];
      const compared = baseline.comparison
        ? "only the baseline was compared"
        : result.against
        ? "no regression could be looked for"
        : "nothing was compared";
      const none = record.compared ? "This agent and judge have" : "The history holds";
      return ["FIRST RUN", `${rate}. ${none} no earlier complete run, so ${compared}.`];
    }
    case "narrowed":
      return [
        "PARTIAL RUN",
        `${rate} on ${counted(record.taskCount, "task")}. It is not held against the best run.`,
      ];
    case "noise":
      return [
        "PASS",
        `${comparison(result)}, but ${DISMISSALS[gate.basis!] ?? "the drop was not confirmed"}.`,
      ];
    case "pass": {
      const within = exceeds(gate.drop!.size, 0)
        ? `, within the threshold of ${points(regression.threshold)}`
        : "";
      const failing = taskList([...gate.broken, ...gate.worse].map(({ id }) => id));
      const uncompared = taskList(failingUncompared(result));
      return [
        "PASS",
        [
          `${comparison(result)}${within}.`,
          failing && `Now failing: ${failing}.`,
          uncompared && `Failing, and not compared: ${uncompared}.`,
        ].filter(Boolean).join(" "),
      ];
    }
  }
}
