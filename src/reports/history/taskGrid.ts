import type { EvalRunRecord, Models } from "../../evals/record.ts";
import { sum } from "../../support/numbers.ts";
import { counted } from "../../support/text.ts";
import { allSeries } from "../../verdict/series.ts";
import {
  outcomeIn,
  TASK_STATES,
  type TaskStanding,
  type TaskState,
  taskStates,
} from "../../verdict/taskStates.ts";
import type { Timeline } from "../../verdict/timeline.ts";
import type { Tally } from "../../verdict/rates.ts";
import { hanging, type Line, paragraphs, table, type Tone, toned } from "../text/layout.ts";
import { seriesName } from "./legend.ts";

/** One series' tasks, run by run. It is also the JSON. */
export interface TaskGrid extends Models {
  suiteName: string;
  runs: { iteration: number; runId?: string; timestamp: string }[];
  /** `results` has an entry for each run: null if it did not have the task. */
  tasks: (TaskStanding & { results: (Tally | null)[] })[];
}

const TONES: Partial<Record<TaskState, Tone>> = {
  "broken": "bad",
  "worse": "warn",
  "flaky": "warn",
  "never-passing": "bad",
  "failing": "bad",
  "fixed": "good",
};
const KEY = "✓ passed, ✗ failed, ~ passed some trials, ? not judged, · not in the run";
/** What a row needs beside its marks: a short name, the count and the state. */
const ROW_WIDTH = 40;

/** A grid for each series that has results for single tasks, over its last `limit` runs. */
export function taskGrids(timeline: Timeline, limit: number): TaskGrid[] {
  return allSeries(timeline).map(({ agent, judge, runs }) => {
    const shown = runs.slice(-limit);
    const iterations = iterationsOf(timeline, shown);
    return {
      suiteName: timeline.suiteName,
      agent,
      judge,
      runs: shown.map((run) => ({
        iteration: iterations.get(run)!,
        runId: run.runId,
        timestamp: run.timestamp,
      })),
      tasks: taskStates(runs).map((task) => ({
        ...task,
        results: shown.map(({ tasks }) => {
          const outcome = outcomeIn(tasks, task.fingerprint);
          return outcome ? { passes: outcome.passes, trials: outcome.trials } : null;
        }),
      })).sort((a, b) => TASK_STATES.indexOf(a.state) - TASK_STATES.indexOf(b.state)),
    };
  }).filter(({ tasks }) => tasks.length > 0);
}

export function taskGridLines(grids: TaskGrid[], columns: number): Line[] {
  return paragraphs([
    ...grids.map((grid) => linesOf(grid, columns)),
    hanging("", toned("faint", KEY), columns),
  ]);
}

function linesOf(grid: TaskGrid, columns: number): Line[] {
  // The newest marks matter most, so the oldest give way.
  const count = Math.min(grid.runs.length, Math.max(5, columns - ROW_WIDTH));
  const [first, last] = [grid.runs.at(-count)!, grid.runs.at(-1)!];
  const span = count === 1 ? `#${last.iteration}` : `#${first.iteration} to #${last.iteration}`;
  const heading = `${grid.suiteName} with ${seriesName(grid)}: ${counted(count, "run")}, ${span}`;
  const rows = grid.tasks.map(({ id, state, results }) => {
    const shown = results.slice(-count);
    const total = (what: keyof Tally): number => sum(shown.map((result) => result?.[what] ?? 0));
    return [
      id,
      shown.map(markOf).join(""),
      `${total("passes")}/${total("trials")}`,
      toned(TONES[state], state.replace("-", " ")),
    ];
  });
  return [
    ...hanging("", toned("strong", heading), columns),
    ...table(
      [{ title: "Task", shrinks: true }, { title: "Runs" }, { title: "Passed", right: true }, {
        title: "State",
      }],
      rows,
      columns,
    ),
  ];
}

function markOf(result: Tally | null): string {
  if (!result) return "·";
  if (result.trials === 0) return "?";
  return result.passes === result.trials ? "✓" : result.passes === 0 ? "✗" : "~";
}

/** In one pass from the end, however many runs are asked for. */
function iterationsOf({ runs }: Timeline, some: EvalRunRecord[]): Map<EvalRunRecord, number> {
  let index = runs.length - 1;
  return new Map(some.toReversed().map((run) => [run, (index = runs.lastIndexOf(run, index)) + 1]));
}
