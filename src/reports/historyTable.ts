import { type EvalRunRecord, isComplete } from "../evals/record.ts";
import { bestOf, seriesOf } from "../verdict/series.ts";
import type { Timeline } from "../verdict/timeline.ts";
import { bar, localTime, percent, signed, toneOf, versionOf } from "./format.ts";
import { type Line, type Span, table, toned } from "./layout.ts";

export interface HistoryRow {
  iteration: number;
  record: EvalRunRecord;
  /** Its rate less that of the complete run before it. */
  change: number | null;
  best: boolean;
  accepted: boolean;
}

/** The last `limit` runs of some suites, oldest first. */
export function historyRows(timelines: Timeline[], limit = Infinity): HistoryRow[] {
  const rows = timelines.flatMap((timeline) => {
    const { runs } = timeline;
    const series = seriesOf(timeline, runs.at(-1)!);
    const best = bestOf(series);
    const first = Math.max(0, runs.length - limit);
    let previous = runs.findLast((run, i) => i < first && isComplete(run));
    return runs.slice(first).map((record, i) => {
      const change = previous && isComplete(record) ? record.passRate - previous.passRate : null;
      if (isComplete(record)) previous = record;
      const accepted = record === series.accepted;
      return { iteration: first + i + 1, record, change, best: record === best, accepted };
    });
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
  const cells = columns < 90 ? 5 : 10;
  return table(
    [
      { title: "#", right: true },
      { title: "Time" },
      { title: "Version", shrinks: true },
      { title: "Suite", shrinks: true },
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
        `${percent(record.passRate).padStart(6)} ` +
        `${isComplete(record) ? bar(record.passRate, cells) : ""}`,
        change === null ? "" : signed(change),
        noteOn(row),
      ];
    }),
    columns,
  );
}
