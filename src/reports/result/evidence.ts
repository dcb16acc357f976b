import { HOW_TO_RUN_OLD_VERSIONS } from "../../agents/agent.ts";
import type { Result } from "../../engine/result.ts";
import { isSameVersion, versionIdOf } from "../../evals/record.ts";
import type { GateResult } from "../../verdict/decide.ts";
import type { Tested } from "../../verdict/gate/inquiry.ts";
import type { Tally } from "../../verdict/weighing/rates.ts";
import { taskList, taskName } from "../text/format.ts";

const MOST_EVIDENCE = 4;

const hasChanged = ({ before, now }: Tested): number => Number(before !== now);
const trialsOn = ({ old, current }: Tested): number => old.trials + current.trials;

/** The tasks that had extra trials, those that changed first. */
export function triedIn({ tested = [], gain }: GateResult): Tested[] {
  const latest = new Map(
    [...tested, ...gain?.tested ?? []].map((task) => [task.fingerprint, task]),
  );
  return [...latest.values()].filter(trialsOn).sort((a, b) =>
    hasChanged(b) - hasChanged(a) || trialsOn(b) - trialsOn(a)
  );
}

/** What the extra trials showed, or why there were none. */
export function evidenceOf({ gate, against }: Result): string | undefined {
  const isBare = against !== undefined && against.skillHash === undefined && !gate.tested;
  const score = (name: string, { passes, trials }: Tally): string[] =>
    trials > 0 ? [`${name} ${passes} of ${trials}`] : [];
  const tried = triedIn(gate).map(({ id, old, current }) => {
    const scores = [
      ...score(isBare ? "no skill" : "old version", old),
      ...score("this version", current),
    ];
    return `${taskName(id)}: ${scores.join(", ")}`;
  });
  const more = tried.length > MOST_EVIDENCE ? [`and ${tried.length - MOST_EVIDENCE} more`] : [];
  const trials = [...tried.slice(0, MOST_EVIDENCE), ...more].join("; ");
  return [trials && `${trials}.`, gate.verdict !== "narrowed" && basisOf(gate, tried.length > 0)]
    .filter(Boolean).join(" ");
}

function basisOf({ basis, tested }: GateResult, wasTried: boolean): string | undefined {
  const alone = (why: string): string => `${why}, so the threshold rule decided alone.`;
  switch (basis) {
    case "confirm-never":
      return alone("With --confirm never or --update-baseline there are no extra trials");
    case "no-agent":
      return alone("No extra trials can be run for recorded results");
    case "no-task-data":
      return alone("That run has too few tasks in common with this one to compare them");
    case "old-version-missing":
      return alone("Neither a snapshot nor the recorded commit holds the old version intact");
    case "command-ignores-skill":
      return `${alone("The old version cannot be run with this command")} ` +
        HOW_TO_RUN_OLD_VERSIONS;
    case "deterministic":
      return alone("Nothing shows that this agent is random");
    case "already-confirmed":
      return "This same skill, agent and judge were already confirmed as a regression, which a retry does not undo.";
    default:
      return tested && !wasTried ? "The earlier runs settle it, with no extra trial." : undefined;
  }
}

/** How the agent and judge differ from those of the run that this one was compared with. */
export function modelChanges({ gate: { drop }, record }: Result): string[] {
  return (["agent", "judge"] as const).flatMap((role) => {
    const [before, now] = [drop?.reference[role], record[role]];
    return before && now && before !== now ? [`the ${role} changed from ${before} to ${now}`] : [];
  });
}

/** The likely cause of a regression. */
export function causeOf(result: Result): string | undefined {
  const { gate: { basis, drop, standing }, record } = result;
  const { reference } = drop!;
  const found = basis === "already-confirmed" ? standing!.by : basis;
  if (found === "edit") return "The edit to the skill.";
  const changes = modelChanges(result);
  const isKnown = versionIdOf(reference) !== undefined && versionIdOf(record) !== undefined;
  if (isKnown && !isSameVersion(reference, record)) {
    if (found === "stays-broken") {
      return `Not the edit, since the old version fails too: ${
        changes.join(", and ") || "the model behind the agent or judge may have changed"
      }.`;
    }
    changes.push(
      found === "unexplained"
        ? "the skill was edited, though the trials did not pin it on that"
        : "the skill was edited",
    );
  }
  if (changes.length > 0) return `Since the better run, ${changes.join(", and ")}.`;
  if (isKnown && drop!.isWhole) return "The skill is unchanged, but most of the suite is new.";
  if (isKnown) {
    return "The skill is unchanged: the model behind the agent or judge may have changed, or that run was lucky.";
  }
}

/** The tasks that ran into the time or token limit. The history does not say which it was. */
export function cutOffTasks({ record }: Result): string {
  return taskList(record.tasks!.filter(({ timeouts }) => timeouts).map(({ id }) => id));
}
