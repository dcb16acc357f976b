import { MOST_NOTE_CHARS } from "../../evals/note.ts";
import {
  type EvalRunRecord,
  isComplete,
  isSameVersion,
  lastComplete,
  versionIdOf,
} from "../../evals/record.ts";
import { excerpt } from "../../support/text.ts";
import { allSeries, bestOf } from "../../verdict/series.ts";
import type { Timeline } from "../../verdict/timeline.ts";
import { bar, localTime, percent, signed, toneOf, versionOf } from "../text/format.ts";
import { inert } from "../text/inert.ts";
import {
  hanging,
  type Line,
  paragraphs,
  type Span,
  table,
  textIn,
  toned,
  widthOf,
} from "../text/layout.ts";
import { legendOf, seriesName } from "./legend.ts";

export interface HistoryRow {
  iteration: number;
  record: EvalRunRecord;
  /** Its rate less that of the complete run before it in its series. */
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
    const best = new Set(every.map(bestOf));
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

/** What is worth saying about a run, beyond its rate. */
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

/** The versions that were stated by more than one text of the skill. */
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
  // Another tool's line may hold anything under that name.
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
      // To cut it would lose the hash.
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
        `${isComplete(record) ? bar(record.passRate, cells) : ""}`,
        change === null ? "" : signed(change),
        noteOn(row),
      ];
    }),
    columns,
  );
  return paragraphs([withNotes(lines, rows, columns), legend?.lines ?? []]);
}
