import type { Result } from "../engine/result.ts";
import { errorOf } from "../evals/run.ts";
import { isJudged } from "../evals/trial.ts";
import { EXIT } from "../support/errors.ts";
import { exceeds } from "../support/numbers.ts";
import { counted, excerpt, listed } from "../support/text.ts";
import { isBetter, isWorse, type Unit } from "../verdict/gate/units.ts";
import { iterationOf } from "../verdict/timeline.ts";
import { causeOf, evidenceOf } from "./evidence.ts";
import { movement, percent, points } from "./format.ts";
import type { Tone } from "./layout.ts";

/** A verdict in plain words, for every format to set in its own way. */
export interface Explanation {
  title: string;
  summary: string;
  tone: Tone;
  details: [label: string, text: string][];
}

export function explain(result: Result): Explanation {
  const { gate, exitCode } = result;
  const details: [string, string | false | undefined][] = [
    [gate.verdict === "regression" ? "Broken" : "Worse", named(result, gate.broken, isWorse)],
    ["Flaky", listed(gate.flaky.map(({ id }) => id))],
    ["Fixed", named(result, gate.fixed, isBetter)],
    ["Evidence", evidenceOf(result)],
    ["Cause", gate.verdict === "regression" && causeOf(result)],
    ...problemsOf(result).map((problem): [string, string] => ["Problem", problem]),
    ["Next", nextStep(result)],
  ];
  const [title, summary] = headline(result);
  return {
    title,
    summary,
    tone: exitCode === EXIT.regression ? "bad" : exitCode === EXIT.pass ? "good" : "warn",
    details: details.filter((detail): detail is [string, string] => Boolean(detail[1])),
  };
}

/** A stopped run is the cause of its trials' errors, and is told in their place. */
function problemsOf({ problems, gate: { errors = {} } }: Result): string[] {
  if (problems.length > 0) return problems;
  return Object.entries(errors).filter(([, error]) => error).map(([version, error]) =>
    `An extra trial on the ${version} version ended in an error: ${excerpt(error, 400)}`
  );
}

/** The iteration that the run was compared with; 0 for a git ref. */
function referenceIteration({ gate, timeline }: Result): number {
  return gate.drop ? iterationOf(timeline, gate.drop.reference) : 0;
}

function comparison(result: Result): string {
  const { gate: { drop }, record, against } = result;
  if (!drop) return percent(record.passRate);
  const { reference, size, shared, level } = drop;
  const iteration = referenceIteration(result);
  const name = iteration > 0 ? `iteration ${iteration}` : against?.name;
  const way = exceeds(Math.abs(size), 0)
    ? `${points(size)} ${size > 0 ? "below" : "above"}`
    : "level with";
  const isPartial = shared > 0 && (shared !== record.taskCount || shared !== reference.taskCount);
  return [
    `${percent(record.passRate)},`,
    level === "checks" && "with its share of checks passed",
    record.errorCount && "at best",
    `${way} ${name} (${percent(reference.passRate)})`,
    isPartial && `on the ${counted(shared, "task")} they share`,
  ].filter(Boolean).join(" ");
}

function headline(result: Result): [title: string, summary: string] {
  const { gate, record, baseline, regression } = result;
  const rate = percent(record.passRate);
  switch (result.outcome) {
    case "baseline-stored":
      return ["BASELINE STORED", `${comparison(result)}.`];
    case "regression":
      return ["REGRESSION", `${comparison(result)}.`];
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
      return ["NO VERDICT", `${comparison(result)}, but the check of that drop was cut short.`];
    case "problem": {
      const why = result.recording === "failed"
        ? "the run was not recorded"
        : "there was a problem";
      return ["NO VERDICT", `${rate}, but ${why}.`];
    }
    case "first-run": {
      if (result.timeline.acceptedAt) return ["PASS", `${rate}. It, or a later run, was accepted.`];
      const compared = baseline.comparison
        ? "only the baseline was compared"
        : result.against
        ? "no regression could be looked for"
        : "nothing was compared";
      return ["FIRST RUN", `${rate}. The history holds no earlier complete run, so ${compared}.`];
    }
    case "narrowed":
      return [
        "PARTIAL RUN",
        `${rate} on ${counted(record.taskCount, "task")}. It is not held against the best run.`,
      ];
    case "noise":
      return ["PASS", `${comparison(result)}, but that drop is noise.`];
    case "pass": {
      const within = exceeds(gate.drop!.size, 0)
        ? `, within the threshold of ${points(regression.threshold)}`
        : "";
      return ["PASS", `${comparison(result)}${within}.`];
    }
  }
}

/** Tasks by id, each with the checks of it that changed. */
function named({ gate, run }: Result, tasks: Unit[], changed: (check: Unit) => boolean): string {
  const trials = new Map(run.tasks.map((task) => [task.fingerprint, task.trials.find(isJudged)]));
  const flipped = Map.groupBy(gate.flippedChecks.filter(changed), (unit) => unit.fingerprint);
  return listed(tasks.map(({ id, fingerprint }) => {
    const checks = trials.get(fingerprint)?.checks ?? [];
    const labels = (flipped.get(fingerprint) ?? []).flatMap(({ check }) => checks[check!] ?? [])
      .map(({ label }) => excerpt(label, 50));
    return checks.length > 1 && labels.length > 0 ? `${id} (${listed(labels, 2)})` : id;
  }));
}

function nextStep(result: Result): string | undefined {
  const { gate, record, outcome, isLatest, baseline } = result;
  const member = /^[\w.\u00a1-\uffff-]+$/.test(record.member) ? record.member : "<member>";
  const accept = `To make this the new bar: skilltrack accept ${member}`;
  if (record.incomplete && outcome !== "regression") {
    // Another set-up is another agent, whose trials cannot join these.
    if (result.run.tasks.some((task) => errorOf(task)?.endsWith("--allow-shell."))) {
      return "If you trust the skill's scripts, run it again with --allow-shell.";
    }
    if (result.isResumable && result.problems.length > 0) {
      return "Mend that and run again. With the same agent, --resume pays only for what is missing.";
    }
    const again = result.isResumable
      ? "Run the same command with --resume, which pays only for what is missing."
      : "Mend the errors and record it again.";
    const isOldAtFault = gate.errors?.old && !gate.errors.current && result.problems.length === 0;
    return isOldAtFault ? `${again} If the old version cannot run, add --confirm never.` : again;
  }
  if (gate.verdict === "regression") {
    const iteration = referenceIteration(result);
    const isEdited = gate.drop!.reference.skillHash !== record.skillHash;
    if (iteration === 0 || !isLatest || record.incomplete) {
      return `Mend ${isEdited ? "the skill" : "the cause"} and run again.`;
    }
    if (baseline.updated) {
      return `The best run is still the bar. ${accept}, and then store the baseline again.`;
    }
    const look = isEdited
      ? `See what changed: skilltrack diff ${member} ${iteration}`
      : `Read the answers: skilltrack show ${member}`;
    return `${look}. ${accept}`;
  }
  if (outcome === "below-baseline") {
    return "Mend the skill, or store a new baseline with --update-baseline.";
  }
  if (gate.verdict === "first-run" && Deno.env.get("CI")) {
    return "Commit .agenthood/evals/ so that later CI runs have a history.";
  }
}
