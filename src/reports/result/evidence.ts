import { HOW_TO_RUN_OLD_VERSIONS } from "../../agents/agent.ts";
import type { Result } from "../../engine/result.ts";
import { isSameVersion, versionIdOf } from "../../evals/record.ts";
import { NO_SKILL } from "../../evals/trial.ts";
import type { Basis } from "../../verdict/gate/gate.ts";
import type { Tally } from "../../verdict/rates.ts";
import { taskList, taskName } from "../text/format.ts";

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
export function evidenceOf({ gate: { evidence, basis } }: Result): string {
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

/** How the agent and judge differ from those of the run that this one was compared with. */
export function modelChanges({ gate: { drop }, record }: Result): string[] {
  return (["agent", "judge"] as const).flatMap((role) => {
    const [before, now] = [drop?.reference[role], record[role]];
    return before && now && before !== now ? [`the ${role} changed from ${before} to ${now}`] : [];
  });
}

/** Whether blind trials have convicted the edit, in this run or in an earlier one. */
export function isByEdit({ record }: Result): boolean {
  return record.confirmed?.by === "edit";
}

/** The likely cause of a regression. */
export function causeOf(result: Result): string | undefined {
  const { gate: { basis, drop, evidence, broken, old }, record, series } = result;
  if (isByEdit(result)) {
    // A merge base with the same files differs in its config or in its other skills.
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
  if (isKnown && drop.isWhole) return "The skill is unchanged, but most of the suite is new.";
  if (isKnown) {
    return "The skill is unchanged: the model behind the agent or judge may have changed, or that run was lucky.";
  }
}

/** The tasks that ran into the time or token limit. The history does not say which it was. */
export function cutOffTasks({ record }: Result): string {
  return taskList(record.tasks!.filter(({ timeouts }) => timeouts).map(({ id }) => id));
}
