import type { Result } from "../../engine/result.ts";
import { isSameVersion } from "../../evals/record.ts";
import { errorOf } from "../../evals/run.ts";
import { isJudged } from "../../evals/trial.ts";
import { hasTriggerName } from "../../skills/triggerFiles.ts";
import { EXIT } from "../../support/errors.ts";
import { excerpt, listed } from "../../support/text.ts";
import { isBetter, isWorse, type Unit } from "../../verdict/gate/units.ts";
import { taskList } from "../text/format.ts";
import type { Tone } from "../text/layout.ts";
import { causeOf, evidenceOf } from "./evidence.ts";
import { headline, referenceIteration } from "./headline.ts";

/** A verdict in plain words, for every format to set in its own way. */
export interface Explanation {
  title: string;
  summary: string;
  tone: Tone;
  details: [label: string, text: string][];
}

export function explain(result: Result): Explanation {
  const { gate, record, exitCode } = result;
  // The history does not say which limit it was.
  const overran = taskList(record.tasks!.filter(({ timeouts }) => timeouts).map(({ id }) => id));
  const details: [string, string | false | undefined][] = [
    ["Broken", named(result, gate.broken, isWorse)],
    ["Worse", named(result, gate.worse, isWorse)],
    ["Flaky", taskList(gate.flaky.map(({ id }) => id))],
    ["Fixed", named(result, gate.fixed, isBetter)],
    ["Better", named(result, gate.better, isBetter)],
    ["Cut off", overran && `${overran}, at the time or token limit`],
    ["Untested", result.untested],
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

/** Tasks by id, each with the checks of it that changed. */
function named({ gate, run }: Result, tasks: Unit[], changed: (check: Unit) => boolean): string {
  const trials = new Map(run.tasks.map((task) => [task.fingerprint, task.trials.find(isJudged)]));
  const flipped = Map.groupBy(gate.flippedChecks.filter(changed), (unit) => unit.fingerprint);
  return taskList(tasks.map(({ id, fingerprint }) => {
    const checks = trials.get(fingerprint)?.checks ?? [];
    const labels = (flipped.get(fingerprint) ?? []).flatMap(({ check }) => checks[check!] ?? [])
      .map(({ label }) => excerpt(label, 50));
    return checks.length > 1 && labels.length > 0 ? `${id} (${listed(labels, 2)})` : id;
  }));
}

function nextStep(result: Result): string | undefined {
  const { gate, record, outcome, isLatest, baseline } = result;
  const name = /^[\w.\u00a1-\uffff-]+$/.test(record.member) ? record.member : "<member>";
  const member = hasTriggerName(record.suitePath ?? "") ? `${name} --triggers` : name;
  const accept = `To make this the new bar: skilltrack accept ${member}`;
  if (gate.isSlow) {
    return "Find what made the agent slower. If that is meant, raise --timeout (or --max-tokens, for replies that were cut off) and run again.";
  }
  if (record.goneCount && record.goneCount === record.errorCount && outcome !== "regression") {
    const again = "Find why those tasks did not run, and record the results again.";
    return isLatest ? `${again} If they are meant to be gone: skilltrack accept ${member}` : again;
  }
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
    const isEdited = !isSameVersion(gate.drop!.reference, record);
    if (iteration === 0 || !isLatest || record.incomplete) {
      return `Mend ${isEdited ? "the skill" : "the cause"} and run again.`;
    }
    if (baseline.updated) {
      return `The best run is still the bar. ${accept}, and then store the baseline again.`;
    }
    if (result.blame) return accept;
    const look = isEdited && gate.basis !== "stays-broken"
      ? gate.tested || gate.standing
        ? `Find the lines that did it: skilltrack blame ${member}`
        : `See what changed: skilltrack diff ${member} ${iteration}`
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
