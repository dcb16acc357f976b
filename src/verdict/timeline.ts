import { bestRun, type EvalRunRecord, FORMAT, isComplete, keyOf } from "../evals/record.ts";
import type { HistoryContents } from "../evals/runHistory.ts";

/** The runs of one member on one suite. A run's iteration is its index + 1. */
export interface Timeline {
  suiteName: string;
  runs: EvalRunRecord[];
  /** The index of the accepted run, from which runs count as the bar. */
  start: number;
  acceptedAt?: string;
}

export function timelineOf(history: HistoryContents, suiteName: string): Timeline {
  const runs = history.runs.filter((run) => run.suiteName === suiteName);
  // An acceptance whose run is not in the file lowers no bar.
  for (const line of history.acceptances.toReversed()) {
    if (line.suiteName !== suiteName) continue;
    const start = runs.findLastIndex((run) => keyOf(run) === line.accepts && isComplete(run));
    if (start >= 0) return { suiteName, runs, start, acceptedAt: line.timestamp };
  }
  return { suiteName, runs, start: 0 };
}

/** A timeline for each suite, the one that ran last at the end. */
export function timelinesOf(history: HistoryContents): Timeline[] {
  const names = new Set<string>();
  for (let i = history.runs.length - 1; i >= 0; i--) {
    names.add(history.runs[i].suiteName);
  }
  return [...names].reverse().map((name) => timelineOf(history, name));
}

/** The complete runs from the accepted one on. */
export function candidatesOf({ runs, start }: Timeline): EvalRunRecord[] {
  return runs.filter((run, index) => index >= start && isComplete(run));
}

/** The run that sets the bar. */
export function bestOf({ runs, start }: Timeline): EvalRunRecord | undefined {
  return bestRun(runs, start);
}

export function iterationOf(timeline: Timeline, run: EvalRunRecord): number {
  return timeline.runs.lastIndexOf(run) + 1;
}

/** Now, or the last line's time if a clock was ahead: a new line must sort last. */
export function nextTimestamp({ runs, acceptedAt }: Timeline): string {
  const last = [runs.at(-1)?.timestamp, acceptedAt].map((time) => time ? Date.parse(time) : 0);
  return new Date(Math.max(Date.now(), ...last)).toISOString();
}

/** The line that makes `run` the bar. Its rate of -1 hides it from detectors. */
export function acceptanceOf(run: EvalRunRecord, timestamp: string): EvalRunRecord {
  const { version, member, suiteName } = run;
  return {
    version,
    timestamp,
    member,
    suiteName,
    passRate: -1,
    aggregate: {},
    taskCount: 0,
    durationMs: 0,
    format: FORMAT,
    accepts: keyOf(run),
  };
}
