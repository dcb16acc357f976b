// Formats the table of runs for `eval --history`, and the grid of tasks by run for `tasks`.

import {
  type EvalRunRecord,
  isComplete,
  isSameVersion,
  lastComplete,
  type Models,
  versionIdOf,
} from "../../evals/record.ts";
import { MOST_NOTE_CHARS } from "../../evals/run.ts";
import { counted, excerpt } from "../../support/text.ts";
import { pooled, type Tally } from "../../verdict/rates.ts";
import { allSeries, bestActiveRun, type Timeline } from "../../verdict/series.ts";
import {
  outcomeIn,
  TASK_STATES,
  type TaskState,
  taskStates,
  type TaskWithState,
} from "../../verdict/taskStates.ts";
import { localTime, percent, progressBar, signed, toneOf, versionOf } from "../text/format.ts";
import { inert } from "../text/inert.ts";
import {
  hanging,
  type Line,
  paragraphs,
  type Span,
  table,
  textIn,
  type Tone,
  toned,
  widthOf,
} from "../text/layout.ts";

export interface HistoryRow {
  iteration: number;
  record: EvalRunRecord;
  /** Its pass rate minus that of the previous complete run in its series. */
  change: number | null;
  best: boolean;
  accepted: boolean;
  /** Its agent and judge, where the suite's runs have several. */
  series?: string;
}

/** The last `limit` runs of some suites, oldest first. */
export function historyRows(timelines: Timeline[], limit = Infinity): HistoryRow[] {
  const rows = timelines.flatMap((timeline) => {
    const { runs } = timeline;
    const every = allSeries(timeline);
    const best = new Set(every.map(bestActiveRun));
    const accepted = new Set(every.map((series) => series.accepted));
    const changes = new Map<EvalRunRecord, number>();
    const names = new Map<EvalRunRecord, string>();
    for (const series of every) {
      const recent = lastComplete(series.runs, limit + 1);
      for (let i = 1; i < recent.length; i++) {
        changes.set(recent[i], recent[i].passRate - recent[i - 1].passRate);
      }
      if (every.length === 1) break;
      const name = seriesName(series);
      for (const run of series.runs.slice(-limit)) {
        names.set(run, run.agent === undefined ? seriesName({}) : name);
      }
    }
    const first = Math.max(0, runs.length - limit);
    return runs.slice(first).map((record, i) => ({
      iteration: first + i + 1,
      record,
      change: changes.get(record) ?? null,
      best: best.has(record),
      accepted: accepted.has(record),
      series: names.get(record),
    }));
  });
  if (timelines.length > 1) {
    rows.sort((a, b) => Date.parse(a.record.timestamp) - Date.parse(b.record.timestamp));
  }
  return rows.slice(Math.max(0, rows.length - limit));
}

/** A short note on a run, such as "best" or "regression". An ordinary pass has none. */
export function noteOn({ record, best, accepted }: HistoryRow): Span {
  if (best) return toned("good", accepted ? "best, accepted" : "best");
  if (accepted) return "accepted";
  const verdict = isComplete(record) || record.verdict === "regression"
    ? record.verdict
    : record.narrowed
    ? "narrowed"
    : "incomplete";
  if (verdict === undefined || verdict === "pass" || verdict === "first-run") return "";
  return toned(toneOf(verdict) === "good" ? "faint" : toneOf(verdict), verdict);
}

/** The version numbers that more than one content of the skill has used. */
function reusedVersions(rows: HistoryRow[]): Set<string> {
  const hashed = rows.map(({ record }) => record).filter(({ skillHash }) => skillHash);
  return new Set(
    [...Map.groupBy(hashed, ({ version }) => version)]
      .filter(([, runs]) => runs.some((run) => !isSameVersion(run, runs.at(-1)!)))
      .map(([version]) => version),
  );
}

/** Puts each run's note at the end of its line if all fit there, and otherwise under it. */
function withNotes(lines: Line[], rows: HistoryRow[], columns: number): Line[] {
  // A history line from another tool may have a `note` that is not text.
  const notes = rows.map(({ record: { note } }) =>
    typeof note === "string" ? excerpt(note, MOST_NOTE_CHARS) : ""
  );
  if (!notes.some(Boolean)) return lines;
  const [head, ...body] = lines.map((line) => [line].flat());
  const room = columns - widthOf(head.map(textIn).join("")) - 2;
  if (["Note", ...notes].every((note) => widthOf(inert(note)) <= room)) {
    return [
      [...head, "  ", toned("faint", "Note")],
      ...body.map((line, i) => [...line, "  ", notes[i]]),
    ];
  }
  const label = toned("faint", `${" ".repeat(`${rows.at(-1)!.iteration}`.length)}  Note: `);
  return [
    head,
    ...body.flatMap((line, i) => [line, ...notes[i] ? hanging(label, notes[i], columns) : []]),
  ];
}

export function historyLines(rows: HistoryRow[], columns: number): Line[] {
  const nameOf = ({ series, record }: HistoryRow): string => series ?? seriesName(record);
  const legend = rows.some(({ series }) => series)
    ? legendOf(rows.map(nameOf), columns)
    : undefined;
  const cells = columns >= (legend ? 100 : 90) ? 10 : legend ? 0 : 5;
  const reused = reusedVersions(rows);
  const versionCell = (run: EvalRunRecord): string =>
    reused.has(run.version) && run.skillHash
      ? `${excerpt(run.version, columns < 100 ? 8 : 28)}+${versionIdOf(run)!.slice(0, 4)}`
      : versionOf(run);
  const lines = table(
    [
      { title: "#", right: true },
      { title: "Time" },
      // A version that ends in a hash must not be cut, since only the hash tells it apart.
      { title: "Version", shrinks: reused.size === 0 },
      { title: "Suite", shrinks: true },
      ...legend ? [{ title: "Agent" }] : [],
      { title: "Pass rate" },
      { title: "Change", right: true },
      { title: "" },
    ],
    rows.map((row) => {
      const { iteration, record, change } = row;
      return [
        `${iteration}`,
        localTime(record.timestamp),
        versionCell(record),
        record.suiteName,
        ...legend ? [legend.letterOf(nameOf(row))] : [],
        `${percent(record.passRate).padStart(6)} ` +
        `${isComplete(record) ? progressBar(record.passRate, cells) : ""}`,
        change === null ? "" : signed(change),
        noteOn(row),
      ];
    }),
    columns,
  );
  return paragraphs([withNotes(lines, rows, columns), legend?.lines ?? []]);
}

/** A series' agent and judge, in words. */
export function seriesName({ agent = "any agent", judge }: Models): string {
  return judge === undefined || judge === agent ? agent : `${agent}, judged by ${judge}`;
}

export interface Legend {
  letterOf(name: string): string;
  lines: Line[];
}

/**
 * Gives each agent a letter to use in a table. Full names are long, and may differ only at the end.
 */
export function legendOf(names: string[], columns: number): Legend {
  const letters = new Map(
    [...new Set(names)].map((name, i) => [
      name,
      `${String.fromCharCode(65 + i % 26)}${Math.floor(i / 26) || ""}`,
    ]),
  );
  return {
    letterOf: (name) => letters.get(name)!,
    lines: [...letters].flatMap(([name, letter]) =>
      hanging(toned("faint", `Agent ${letter}  `), name, columns)
    ),
  };
}

/** The results of one series' tasks, run by run. `--json` prints this object as it is. */
export interface TaskGrid extends Models {
  suiteName: string;
  runs: { iteration: number; runId?: string; timestamp: string }[];
  /** `results` has an entry for each run: null if it did not have the task. */
  tasks: (TaskWithState & { results: (Tally | null)[] })[];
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
/** The width that a row needs apart from its marks: for a short name, the count and the state. */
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
  // If the runs do not all fit, leave out the oldest.
  const count = Math.min(grid.runs.length, Math.max(5, columns - ROW_WIDTH));
  const [first, last] = [grid.runs.at(-count)!, grid.runs.at(-1)!];
  const span = count === 1 ? `#${last.iteration}` : `#${first.iteration} to #${last.iteration}`;
  const heading = `${grid.suiteName} with ${seriesName(grid)}: ${counted(count, "run")}, ${span}`;
  const rows = grid.tasks.map(({ id, state, results }) => {
    const shown = results.slice(-count);
    const { passes, trials } = pooled(shown.filter((result) => result !== null));
    return [
      id,
      shown.map(markOf).join(""),
      `${passes}/${trials}`,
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

/**
 * The iteration number of each of `some`, which must be in order. It scans the timeline only once.
 */
function iterationsOf({ runs }: Timeline, some: EvalRunRecord[]): Map<EvalRunRecord, number> {
  let index = runs.length - 1;
  return new Map(some.toReversed().map((run) => [run, (index = runs.lastIndexOf(run, index)) + 1]));
}
