import { type EvalRunRecord, isComplete, lastComplete } from "../evals/record.ts";
import { allSeries, bestOf } from "../verdict/series.ts";
import type { Timeline } from "../verdict/timeline.ts";
import { bar, localTime, percent, signed, toneOf, versionOf } from "./format.ts";
import { type Line, paragraphs, type Span, table, toned } from "./layout.ts";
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

export function historyLines(rows: HistoryRow[], columns: number): Line[] {
  const nameOf = ({ series, record }: HistoryRow): string => series ?? seriesName(record);
  const legend = rows.some(({ series }) => series)
    ? legendOf(rows.map(nameOf), columns)
    : undefined;
  const cells = columns >= (legend ? 100 : 90) ? 10 : legend ? 0 : 5;
  const lines = table(
    [
      { title: "#", right: true },
      { title: "Time" },
      { title: "Version", shrinks: true },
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
        versionOf(record),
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
  return paragraphs([lines, legend?.lines ?? []]);
}
