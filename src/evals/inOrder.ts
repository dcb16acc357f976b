import type { EvalRunRecord } from "./record.ts";
import { SORTABLE_TIME } from "./recordReader.ts";

/** Undoes what merging branches does: lines out of order, and lines twice. */
export function inOrder(records: EvalRunRecord[]): EvalRunRecord[] {
  const isAscending = records.every(({ timestamp }, i) =>
    SORTABLE_TIME.test(timestamp) &&
    (i === 0 || timestamp > records[i - 1].timestamp)
  );
  if (isAscending) return records;

  const times = records.map(({ timestamp }) => Date.parse(timestamp));
  const order = times.map((_, i) => i).sort((a, b) => times[a] - times[b]);
  let ids = new Set<string>();
  return order.filter((index, i) => {
    if (ids.size > 0 && times[index] !== times[order[i - 1]]) ids = new Set();
    const { runId } = records[index];
    return runId === undefined || (!ids.has(runId) && ids.add(runId));
  }).map((index) => records[index]);
}
