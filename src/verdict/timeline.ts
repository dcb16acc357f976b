import type { EvalRunRecord } from "../evals/record.ts";
import type { HistoryContents } from "../evals/runHistory.ts";

/** The history of one member on one suite. A run's iteration is its index + 1. */
export interface Timeline {
  suiteName: string;
  runs: EvalRunRecord[];
  acceptances: EvalRunRecord[];
}

export function timelineOf({ runs, acceptances }: HistoryContents, suiteName: string): Timeline {
  const isOwn = (line: EvalRunRecord): boolean => line.suiteName === suiteName;
  return { suiteName, runs: runs.filter(isOwn), acceptances: acceptances.filter(isOwn) };
}

/** A timeline for each suite, the one that ran last at the end. */
export function timelinesOf(history: HistoryContents): Timeline[] {
  const names = new Set<string>();
  for (let i = history.runs.length - 1; i >= 0; i--) {
    names.add(history.runs[i].suiteName);
  }
  return [...names].reverse().map((name) => timelineOf(history, name));
}

export function iterationOf(timeline: Timeline, run: EvalRunRecord): number {
  return timeline.runs.lastIndexOf(run) + 1;
}

/** Now, or the last line's time if a clock was ahead: a new line must sort last. */
export function nextTimestamp({ runs, acceptances }: Timeline): string {
  const last = [...runs.slice(-1), ...acceptances.slice(-1)].map(({ timestamp }) =>
    Date.parse(timestamp)
  );
  return new Date(Math.max(Date.now(), ...last)).toISOString();
}
