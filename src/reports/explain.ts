import { HOW_TO_RUN_OLD_VERSIONS } from "../agents/agent.ts";
import type { Tested } from "../evals/gate/flips.ts";
import type { GateResult } from "../evals/gate/gate.ts";
import {
  isBetter,
  isWorse,
  type Tally,
  type Unit,
} from "../evals/gate/units.ts";
import type { Result } from "../evals/result.ts";
import { isJudged } from "../evals/run.ts";
import { iterationOf } from "../evals/timeline.ts";
import { EXIT } from "../support/errors.ts";
import { exceeds, highest } from "../support/numbers.ts";
import { counted, excerpt, listed } from "../support/text.ts";
import { percent, points } from "./format.ts";
import type { Tone } from "./layout.ts";

/** A verdict in plain words, for every format to set in its own way. */
export interface Explanation {
  title: string;
  summary: string;
  tone: Tone;
  details: [label: string, text: string][];
}

const MOST_EVIDENCE = 4;

export function explain(result: Result): Explanation {
  const { gate, exitCode } = result;
  const details: [string, string | false | undefined][] = [
    [
      gate.verdict === "regression" ? "Broken" : "Worse",
      named(result, gate.broken, isWorse),
    ],
    [
      gate.basis === "lucky" ? "Rarely pass" : "Flaky",
      listed(gate.flaky.map(({ id }) => id)),
    ],
    ["Fixed", named(result, gate.fixed, isBetter)],
    ["Evidence", evidenceOf(result)],
    ["Cause", gate.verdict === "regression" && causeOf(result)],
    ...result.problems.map((problem): [string, string] => ["Problem", problem]),
    ["Next", nextStep(result)],
  ];
  const [title, summary] = headline(result);
  return {
    title,
    summary,
    tone: exitCode === EXIT.regression
      ? "bad"
      : exitCode === EXIT.pass
      ? "good"
      : "warn",
    details: details.filter((detail): detail is [string, string] =>
      Boolean(detail[1])
    ),
  };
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
  const name = `${iteration > 0 ? `iteration ${iteration}` : against?.name} (${
    percent(reference.passRate)
  })`;
  const way = exceeds(size, 0)
    ? `${points(size)} below`
    : exceeds(0, size)
    ? `${points(size)} above`
    : "level with";
  const isPartial = shared > 0 &&
    (shared !== record.taskCount || shared !== reference.taskCount);
  return `${percent(record.passRate)}, ${
    level === "checks"
      ? "with its share of checks passed "
      : record.errorCount
      ? "at best "
      : ""
  }` +
    `${way} ${name}${
      isPartial ? ` on the ${counted(shared, "task")} they share` : ""
    }`;
}

function headline(result: Result): [title: string, summary: string] {
  const { gate, record, baseline, exitCode, regression } = result;
  const rate = percent(record.passRate);
  if (baseline.updated && exitCode === EXIT.pass) {
    return ["BASELINE STORED", `${comparison(result)}.`];
  }
  if (gate.verdict === "regression") {
    return ["REGRESSION", `${comparison(result)}.`];
  }
  if (exitCode === EXIT.regression) {
    const falls = baseline.comparison!.regressions.map((m) =>
      `${m.metric} fell from ${m.baseline.toFixed(2)} to ${
        m.current.toFixed(2)
      }`
    );
    return ["REGRESSION", `against the baseline, ${falls.join(", and ")}.`];
  }
  if (record.errorCount) {
    return [
      "NO VERDICT",
      `${record.errorCount} of ${
        counted(record.taskCount, "task")
      } could not be judged.`,
    ];
  }
  if (gate.verdict === "inconclusive") {
    return [
      "NO VERDICT",
      `${comparison(result)}, but the check of that drop was cut short.`,
    ];
  }
  if (exitCode === EXIT.noVerdict) {
    return [
      "NO VERDICT",
      `${rate}, but ${
        result.recording === "failed"
          ? "the run was not recorded"
          : "there was a problem"
      }.`,
    ];
  }
  switch (gate.verdict) {
    case "first-run": {
      const compared = baseline.comparison
        ? "only the baseline was compared"
        : result.against
        ? "no regression could be looked for"
        : "nothing was compared";
      return [
        "FIRST RUN",
        `${rate}. The history holds no earlier complete run, so ${compared}.`,
      ];
    }
    case "narrowed":
      return [
        "PARTIAL RUN",
        `${rate} on ${
          counted(record.taskCount, "task")
        }. It is not held against the best run.`,
      ];
    case "noise":
      return ["PASS", `${comparison(result)}, but that drop is noise.`];
    default: {
      const within = exceeds(gate.drop!.size, 0)
        ? `, within the threshold of ${points(regression.threshold)}`
        : "";
      return ["PASS", `${comparison(result)}${within}.`];
    }
  }
}

/** Tasks by id, each with the checks of it that changed. */
function named(
  { gate, run }: Result,
  tasks: Unit[],
  changed: (check: Unit) => boolean,
): string {
  return listed(tasks.map(({ id, fingerprint }, i) => {
    const checks = i < 10
      ? run.tasks.find((task) => task.fingerprint === fingerprint)?.trials.find(
        isJudged,
      )?.checks
      : [];
    if (!checks || checks.length < 2) return id;
    const labels = gate.flippedChecks.filter((unit) =>
      unit.fingerprint === fingerprint && changed(unit)
    )
      .flatMap(({ check }) => checks[check!] ?? []).map(({ label }) =>
        excerpt(label, 50)
      );
    return labels.length > 0 ? `${id} (${listed(labels, 2)})` : id;
  }));
}

function evidenceOf({ gate }: Result): string | undefined {
  const score = ({ passes, trials }: Tally): string => `${passes} of ${trials}`;
  const one = ({ id, old, current }: Tested): string =>
    `${/^\d+$/.test(id) ? "task " : ""}${id}: ${
      old.trials > 0
        ? `old version ${score(old)}, this one ${score(current)}`
        : `passed ${score(current)} re-runs`
    }`;
  // The checks of one task share their trials; the widest gap speaks for them.
  const tested = [...Map.groupBy(gate.tested, ({ id }) => id).values()]
    .map((units) =>
      highest(units, ({ old, current }) => old.passes - current.passes)!
    )
    .sort((a, b) => b.current.trials - a.current.trials);
  const more = tested.length > MOST_EVIDENCE
    ? [`and ${tested.length - MOST_EVIDENCE} more`]
    : [];
  const trials = [...tested.slice(0, MOST_EVIDENCE).map(one), ...more].join(
    "; ",
  );
  return [trials && `${trials}.`, gate.verdict !== "narrowed" && basisOf(gate)]
    .filter(Boolean).join(" ");
}

function basisOf({ basis, verdict }: GateResult): string | undefined {
  const alone = (why: string): string =>
    `${why}, so the threshold rule decided alone.`;
  switch (basis) {
    case "outlier":
      return "A total this low has a chance of at most 1 in 500, going by the last runs.";
    case "lucky":
      return verdict === "noise"
        ? "The best run was lucky: it passed tasks that rarely pass."
        : undefined;
    case "confirm-never":
      return alone(
        "With --confirm never or --update-baseline there are no extra trials",
      );
    case "no-agent":
      return alone("No extra trials can be run for recorded results");
    case "no-task-data":
      return alone("That run has no per-task results in common with this one");
    case "old-version-missing":
      return alone(
        "Neither a snapshot nor the recorded commit holds the old version intact",
      );
    case "command-ignores-skill":
      return `${
        alone("The old version cannot be run with this command")
      } ${HOW_TO_RUN_OLD_VERSIONS}`;
    case "already-confirmed":
      return "This same skill, agent and judge were already confirmed as a regression, which a retry does not undo.";
  }
}

function causeOf(
  { gate: { basis, drop }, record }: Result,
): string | undefined {
  const { reference } = drop!;
  if (basis === "edit") return "The edit to the skill.";
  const changes = (["agent", "judge"] as const)
    .filter((role) =>
      reference[role] && record[role] && reference[role] !== record[role]
    )
    .map((role) =>
      `the ${role} changed from ${reference[role]} to ${record[role]}`
    );
  const isKnown = reference.skillHash !== undefined &&
    record.skillHash !== undefined;
  if (isKnown && reference.skillHash !== record.skillHash) {
    const wasTested = basis === "outlier" || basis === "stays-broken";
    changes.push(
      wasTested
        ? "the skill was edited, though paired trials did not pin it on that"
        : "the skill was edited",
    );
  }
  if (changes.length > 0) return `Since that run, ${changes.join(", and ")}.`;
  if (isKnown && drop!.shared === 0) {
    return "The skill is unchanged, but every task in the suite is new.";
  }
  if (isKnown) {
    return "The skill is unchanged: the model behind the agent or judge may have changed, or that run was lucky.";
  }
}

function nextStep(result: Result): string | undefined {
  const { gate, record, exitCode, recording, baseline } = result;
  const member = /^[\w.-]+$/.test(record.member) ? record.member : "<member>";
  const isRecorded = recording === "recorded" ||
    recording === "already-recorded";
  const accept = `To make this the new bar: skilltrack accept ${member}`;
  if (record.incomplete) {
    return result.isResumable
      ? "Run the same command with --resume, which pays only for what is missing."
      : "Mend the errors and record it again.";
  }
  if (gate.verdict === "regression") {
    const iteration = referenceIteration(result);
    const isEdited = gate.drop!.reference.skillHash !== record.skillHash;
    if (iteration === 0 || !isRecorded) {
      return `Mend ${isEdited ? "the skill" : "the cause"} and run again.`;
    }
    if (baseline.updated) return `The best run is still the bar. ${accept}`;
    const look = isEdited
      ? `See what changed: skilltrack diff ${member} ${iteration}`
      : `Read the answers: skilltrack show ${member}`;
    return `${look}. ${accept}`;
  }
  if (exitCode === EXIT.regression) {
    return "Mend the skill, or store a new baseline with --update-baseline.";
  }
  if (gate.verdict === "first-run" && Deno.env.get("CI")) {
    return "Commit .agenthood/evals/ so that later CI runs have a history.";
  }
}
