// Explains a verdict: the tasks that changed, the evidence, the likely cause and the next step.

import { HOW_TO_RUN_OLD_VERSIONS } from "../../agents/agent.ts";
import type { Result } from "../../engine/result.ts";
import { isSameVersion, versionIdOf } from "../../evals/record.ts";
import { errorOf } from "../../evals/run.ts";
import { isJudged, NO_SKILL } from "../../evals/trial.ts";
import { hasTriggerName } from "../../skills/withheld.ts";
import { EXIT } from "../../support/errors.ts";
import { excerpt, listed } from "../../support/text.ts";
import type { Finding } from "../../verdict/gate/findings.ts";
import type { Basis } from "../../verdict/gate/gate.ts";
import type { Tally } from "../../verdict/rates.ts";
import { points, taskList, taskName } from "../text/format.ts";
import type { Tone } from "../text/layout.ts";
import { cutOffTasks, headline, isByEdit, modelChanges, referenceIteration } from "./headline.ts";

/** A verdict in plain words. Each format lays these parts out in its own way. */
export interface Explanation {
  title: string;
  summary: string;
  tone: Tone;
  details: [label: string, text: string][];
}

export function explain(result: Result): Explanation {
  const { gate, exitCode } = result;
  const overran = cutOffTasks(result);
  const details: [string, string | false | undefined][] = [
    ["Broken", named(result, gate.broken)],
    ["Worse", named(result, gate.worse)],
    ["Flaky", taskList(gate.flaky.map(({ id }) => id))],
    ["Fixed", named(result, gate.fixed)],
    ["Better", named(result, gate.better)],
    ["Not compared", exitCode === EXIT.regression && taskList(gate.uncompared.map(({ id }) => id))],
    ["Cut off", overran && `${overran}, at the time or token limit`],
    ["Untested", result.untested],
    ["Stand-in", result.record.standIn],
    ["Evidence", evidenceText(result)],
    [
      "Margin",
      gate.margin !== undefined &&
      `This suite is noisy, so a drop of up to ${points(gate.margin)} could have been missed.`,
    ],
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

/**
 * The problems to report. If the run was stopped, that caused its trials' errors, so they are left
 * out.
 */
function problemsOf({ problems, gate: { errors = {} } }: Result): string[] {
  if (problems.length > 0) return problems;
  return Object.entries(errors).filter(([, error]) => error).map(([version, error]) =>
    `An extra trial on the ${version} version ended in an error: ${excerpt(error, 400)}`
  );
}

/** Tasks by id, each with the checks of it that changed. */
function named({ run }: Result, tasks: Finding[]): string {
  const trials = new Map(run.tasks.map((task) => [task.fingerprint, task.trials.find(isJudged)]));
  return taskList(tasks.map(({ id, fingerprint, checks: changed }) => {
    const checks = trials.get(fingerprint)?.checks ?? [];
    const labels = changed.flatMap((check) => checks[check] ?? [])
      .map(({ label }) => excerpt(label, 50));
    return checks.length > 1 && labels.length > 0 ? `${id} (${listed(labels, 2)})` : id;
  }));
}

const MOST_EVIDENCE = 4;

const alone = (why: string): string => `${why}, so the threshold rule decided alone.`;
const unproven = (why: string): string => `${why}, so what keeps failing is held against the edit.`;

const BASES: Partial<Record<Basis, string>> = {
  "confirm-never": alone("With --confirm never or --update-baseline there are no extra trials"),
  "no-agent": alone("No extra trials can be run for recorded results"),
  "no-task-data": alone("That run has too few tasks in common with this one to compare them"),
  "old-version-missing": unproven(
    "Neither a snapshot nor the recorded commit holds the old version intact",
  ),
  "command-ignores-skill": `${
    unproven("The old version cannot be run with this command")
  } ${HOW_TO_RUN_OLD_VERSIONS}`,
  "deterministic": "Nothing shows that this agent's results are left to chance.",
  "already-confirmed":
    "An earlier run of this version already confirmed the break, and this one has not cleared it.",
};

/** What the extra trials showed, or why there were none. */
function evidenceText({ gate: { evidence, basis } }: Result): string {
  const score = (name: string, { passes, trials }: Tally): string[] =>
    trials > 0 ? [`${name} ${passes} of ${trials}`] : [];
  const tried = evidence.slice(0, MOST_EVIDENCE).map(({ id, check, oldVersion, old, current }) => {
    const scores = [
      ...score(oldVersion === NO_SKILL ? "no skill" : "old version", old),
      ...score("this version", current),
    ];
    return `${taskName(id)}${check === undefined ? "" : `, check ${check + 1}`}: ${
      scores.join(", ")
    }`;
  });
  const more = evidence.length > tried.length ? [`and ${evidence.length - tried.length} more`] : [];
  const trials = [...tried, ...more].join("; ");
  return [trials && `${trials}.`, basis && BASES[basis]].filter(Boolean).join(" ");
}

/** The likely cause of a regression. */
function causeOf(result: Result): string | undefined {
  const { gate: { basis, drop, evidence, broken, old }, record, series } = result;
  if (isByEdit(result)) {
    // If the merge base has the same files for this skill, the config or another skill must have
    // changed.
    return result.isPullRequest && !record.base && old
      ? "The change: to the skill, its agent or the skills offered beside it."
      : "The edit to the skill.";
  }
  if (!drop || basis === "baseline") return undefined;
  const changes = modelChanges(result);
  const isKnown = versionIdOf(drop.reference) !== undefined && versionIdOf(record) !== undefined;
  if (isKnown && !isSameVersion(drop.reference, record)) {
    const onOld = evidence.filter(({ fingerprint, old }) =>
      old.trials > 0 && broken.some((task) => task.fingerprint === fingerprint)
    );
    if (onOld.length > 0 && onOld.every(({ old }) => old.passes === 0)) {
      return `Not the edit, since the old version fails too: ${
        changes.join(", and ") || "the model behind the agent or judge may have changed"
      }.`;
    }
    const isRestored = series.runs.slice(0, series.runs.indexOf(drop.reference) + 1)
      .some((run) => isSameVersion(run, record) && run.verdict !== "regression");
    changes.push(
      isRestored
        ? "an earlier version of the skill was restored"
        : record.confirmed?.by === "stays-broken"
        ? "the skill was edited, though the trials did not pin it on that"
        : "the skill was edited",
    );
  }
  if (changes.length > 0) return `Since the better run, ${changes.join(", and ")}.`;
  if (isKnown && drop.usesOverallRates) {
    return "The skill is unchanged, but most of the suite is new.";
  }
  if (isKnown) {
    return "The skill is unchanged: the model behind the agent or judge may have changed, or that run was lucky.";
  }
}

/** What to do about a result, if anything. */
function nextStep(result: Result): string | undefined {
  const { gate, record, isLatest, baseline } = result;
  const isRegression = gate.verdict === "regression";
  const name = /^[\w.\u00a1-\uffff-]+$/.test(record.member) ? record.member : "<member>";
  const member = hasTriggerName(record.suitePath ?? "") ? `${name} --triggers` : name;
  const accept = `To make this the new bar: skilltrack accept ${member}`;
  if (gate.basis === "baseline") {
    return "Mend the skill, or store a new baseline with --update-baseline.";
  }
  if (gate.verdict === "undecided") {
    return result.isResumable
      ? "Run the same command with --resume, which goes on with the evidence so far."
      : "Run skilltrack eval, which starts with what looks broken.";
  }
  if (gate.verdict === "inconclusive" && gate.basis === "no-agent") {
    return "Record the shards again, with the flags that choose their agent.";
  }
  if (gate.basis === "timeouts") {
    return "Find what made the agent slower. If that is meant, raise --timeout (or --max-tokens, for replies that were cut off) and run again.";
  }
  if (record.goneCount && record.goneCount === record.errorCount && !isRegression) {
    const again = "Find why those tasks did not run, and record the results again.";
    return isLatest ? `${again} If they are meant to be gone: skilltrack accept ${member}` : again;
  }
  if (record.incomplete && !isRegression) {
    // `--allow-shell` makes it a different agent, so `--resume` could not reuse these trials.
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
  if (isRegression) {
    const iteration = referenceIteration(result);
    const isEdited = isByEdit(result) ||
      (record.confirmed?.by !== "stays-broken" && !isSameVersion(gate.drop!.reference, record));
    const canBlame = isByEdit(result) && gate.broken.length > 0 &&
      (iteration > 0 || record.base || gate.old?.base);
    if ((iteration === 0 && !canBlame) || !isLatest || record.incomplete) {
      return `Mend ${isEdited ? "the skill" : "the cause"} and run again.`;
    }
    if (baseline.updated) {
      return `The best run is still the bar. ${accept}, and then store the baseline again.`;
    }
    if (result.blame) return accept;
    const look = canBlame
      ? `Find the lines that did it: skilltrack blame ${member}`
      : isEdited
      ? `See what changed: skilltrack diff ${member} ${iteration}`
      : `Read the answers: skilltrack show ${member}`;
    return `${look}. ${accept}`;
  }
  if (gate.verdict === "first-run" && !result.isPullRequest && Deno.env.get("CI")) {
    return "Give --changed REF, which needs no history, or keep .agenthood/evals/ between CI runs.";
  }
}
