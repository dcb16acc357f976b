// A branch could pass by weakening its own tests. These functions describe such changes, so that
// a reviewer sees them.
import { type EvalRunRecord, lastComplete } from "../../evals/record.ts";
import { type HistoryContents, RunHistory } from "../../evals/runHistory.ts";
import { HistoryFiles } from "../../store/histories.ts";
import type { Project } from "../../store/project.ts";
import type { Suite, Task } from "../../suites/task.ts";
import { isFile } from "../../support/files.ts";
import { basename, dirname, pathFrom } from "../../support/paths.ts";
import { counted, listed, quoted } from "../../support/text.ts";
import { timelineOf } from "../../verdict/series.ts";

/** What became of the histories and baselines among `paths`. `before` gives a path's old copy. */
export function recordChanges(
  { root, historyDir, baselinesDir }: Project,
  paths: string[],
  before: (path: string) => string,
): string[] {
  return paths.flatMap((path) => {
    if (dirname(path) === baselinesDir && isFile(before(path))) {
      return `The baseline ${pathFrom(root, path)} was ${isFile(path) ? "changed" : "deleted"}.`;
    }
    const member = dirname(path) === historyDir && /^(.+)\.jsonl$/.exec(basename(path))?.[1];
    if (!member) return [];
    const [old, now] = [before(historyDir), historyDir]
      .map((dir) => new RunHistory(member, dir).read());
    const lost = missingFrom(now.runs, old.runs).length;
    const loss = now.runs.length === 0
      ? `its history of ${counted(lost, "run")} was deleted`
      : `its history lost ${counted(lost, "run")}, deleted or rewritten`;
    const accepted = newAcceptances(old, now).map(({ suiteName }) =>
      `a new accept resets the bar on ${quoted(suiteName)}`
    );
    return [...lost > 0 ? [loss] : [], ...new Set(accepted)].map((text) => `${member}: ${text}.`);
  });
}

/** The acceptance lines that a change adds to a history. */
export function newAcceptances(old: HistoryContents, now: HistoryContents): EvalRunRecord[] {
  return missingFrom(old.acceptances, now.acceptances);
}

function missingFrom(kept: EvalRunRecord[], lines: EvalRunRecord[]): EvalRunRecord[] {
  const texts = new Set(kept.map((line) => JSON.stringify(line)));
  return lines.filter((line) => !texts.has(JSON.stringify(line)));
}

/** Describes the tasks that a branch edited or removed, but not those that were failing anyway. */
export function suiteChanges(project: Project, member: string, old: Suite, now: Suite): string[] {
  const history = new HistoryFiles(project.historyDir).joined(member);
  const { runs } = timelineOf(history, old.name);
  // The last run may be of the new suite, so each task's own last outcome is looked for.
  const outcomes = lastComplete(runs, Infinity).flatMap(({ tasks = [] }) => tasks);
  const byFingerprint = new Map(outcomes.map((outcome) => [outcome.fingerprint, outcome]));
  const kept = new Map(now.tasks.map((task) => [task.fingerprint, task]));
  const known = new Set(old.tasks.map(({ fingerprint }) => fingerprint));
  // If ids are positions, removing a task gives its id to the next one. So a task counts as
  // rewritten only if the task that now has its id also has a new fingerprint.
  const isRewritten = ({ id }: Task): boolean =>
    now.tasks.some((task) => task.id === id && !known.has(task.fingerprint));

  const fates = old.tasks.flatMap((task) => {
    const passes = byFingerprint.get(task.fingerprint)?.passes;
    const heir = kept.get(task.fingerprint);
    if (passes === 0 || (heir && taskSettingsOf(heir) === taskSettingsOf(task))) return [];
    const fate = heir || isRewritten(task) ? "edited" : "removed";
    return { id: task.id, noun: passes ? "passing task" : "task", fate };
  });
  const tasks = [...Map.groupBy(fates, ({ noun, fate }) => noun + fate).values()].map((group) =>
    `${counted(group.length, group[0].noun)} ${group.length === 1 ? "was" : "were"} ` +
    `${group[0].fate} (${listed(group.map(({ id }) => id))})`
  );
  const settings = (["name", "baseline", "convergence"] as const)
    .filter((key) => JSON.stringify(old[key]) !== JSON.stringify(now[key]))
    .map((key) => `the suite's ${quoted(key)} was changed`);
  return [...tasks, ...settings].map((text) => `${member}: ${text}.`);
}

/** Returns the settings that affect a task's result but are not in its fingerprint, as JSON. */
export function taskSettingsOf({ checks, expects, runs, timeout, maxTurns }: Task): string {
  return JSON.stringify([checks.map(({ weight }) => weight), expects, runs, timeout, maxTurns]);
}
