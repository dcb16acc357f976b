import { type EvalRunRecord, keyOf, type TaskOutcome, versionIdOf } from "../evals/record.ts";
import { sum } from "../support/numbers.ts";
import { provenFlips } from "./changes.ts";
import type { Tally } from "./rates.ts";

/** What a series' runs show of a task, the most pressing first. */
export const TASK_STATES = [
  "broken",
  "worse",
  "flaky",
  "never-passing",
  "failing",
  "not-judged",
  "fixed",
  "better",
  "passing",
  "steady",
] as const;

export type TaskState = typeof TASK_STATES[number];

export interface TaskStanding extends Pick<TaskOutcome, "id" | "fingerprint"> {
  state: TaskState;
}

/** The runs that are weighed. Older ones tell of a skill that is long gone. */
const RECENT_RUNS = 50;
/** After this many equal results in a row, a change is no longer news. */
const SETTLED_RUNS = 10;
/** Fewer trials show no habit. */
const FEWEST_TRIALS = 3;

/** A task's trials in one run, with the extra ones on that run's version. */
interface Sample extends Tally {
  run: EvalRunRecord;
}

/** The state of each task that the suite had when a series last ran it. */
export function taskStates(runs: EvalRunRecord[]): TaskStanding[] {
  const whole = runs.findLastIndex((run) => run.tasks && !run.narrowed);
  const current = new Map<string, TaskOutcome>();
  for (const { tasks = [] } of runs.slice(Math.max(0, whole))) {
    for (const task of tasks) current.set(task.id, task);
  }
  const lines = runs.slice(-RECENT_RUNS);
  // A resumed run repeats the trials of the unfinished one before it.
  const recent = lines.filter((run, i) =>
    i === lines.length - 1 || run.verdict === "regression" ||
    (!run.incomplete && keyOf(run) !== keyOf(lines[i + 1]))
  );
  const proven = new Map<string, string[]>();
  const provenBetween = (from: EvalRunRecord, to: EvalRunRecord): string[] => {
    const key = `${recent.indexOf(from)} ${recent.indexOf(to)}`;
    if (!proven.has(key)) proven.set(key, provenFlips(from, to, recent));
    return proven.get(key)!;
  };
  return [...current.values()].map(({ id, fingerprint }) => {
    const state = stateOf(fingerprint, recent, (from, to) => provenBetween(from, to).includes(id));
    const isHopeless = state === "never-passing" &&
      !runs.some(({ tasks }) => outcomeIn(tasks, fingerprint)?.passes);
    return { id, fingerprint, state: state === "never-passing" && !isHopeless ? "failing" : state };
  });
}

export function outcomeIn(
  tasks: EvalRunRecord["tasks"],
  fingerprint: string,
): TaskOutcome | undefined {
  return tasks?.find((task) => task.fingerprint === fingerprint);
}

function stateOf(
  fingerprint: string,
  runs: EvalRunRecord[],
  isProven: (from: EvalRunRecord, to: EvalRunRecord) => boolean,
): TaskState {
  const samples = runs.map((run) => sampleOf(run, fingerprint)).filter(({ trials }) => trials > 0);
  const last = samples.at(-1);
  if (!last) return "not-judged";
  const isPassing = last.passes > 0;
  const start = samples.findLastIndex((sample) => rateOf(sample) !== rateOf(last)) + 1;
  const [before, streak] = [samples[start - 1], samples.slice(start)];

  const isReal = before !== undefined && isProven(before.run, streak[0].run);
  if (isMixed(last)) return isReal && rateOf(last) < rateOf(before) ? "broken" : "flaky";
  // A broad drop names every task that did worse, so the task's own trials must agree.
  const isConfirmed = streak.some(({ run, trials }) =>
    trials > 1 && run.confirmed?.tasks.includes(fingerprint)
  );
  if (!isPassing && before && (isReal || isConfirmed)) return "broken";
  if (!before || streak.length >= SETTLED_RUNS) {
    const isHabit = sum(streak.map(({ trials }) => trials)) >= FEWEST_TRIALS;
    if (isPassing) return isHabit ? "steady" : "passing";
    return isHabit && !before ? "never-passing" : "failing";
  }
  if (isReal) return "fixed";
  if (varies(samples)) return "flaky";
  return isPassing ? "better" : "worse";
}

function sampleOf(run: EvalRunRecord, fingerprint: string): Sample {
  const extra = run.reruns?.find(({ version }) => version === versionIdOf(run));
  const outcomes = [run.tasks, extra?.tasks].flatMap((tasks) =>
    outcomeIn(tasks, fingerprint) ?? []
  );
  return {
    run,
    passes: sum(outcomes.map(({ passes }) => passes)),
    trials: sum(outcomes.map(({ trials }) => trials)),
  };
}

const rateOf = ({ passes, trials }: Tally): number => passes / trials;
const isMixed = ({ passes, trials }: Tally): boolean => passes > 0 && passes < trials;

/** Whether a task went both ways with no edit. A single flip could be a change in the model. */
function varies(samples: Sample[]): boolean {
  return samples.some(isMixed) ||
    [...Map.groupBy(samples, ({ run }) => versionIdOf(run))].some(([version, own]) => {
      const flips = own.filter((sample, i) => i > 0 && rateOf(sample) !== rateOf(own[i - 1]));
      // With no hash, two flips could be an edit and its undoing.
      return flips.length >= (version === undefined ? 4 : 2);
    });
}
