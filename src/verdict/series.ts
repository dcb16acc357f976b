import {
  bestRun,
  type EvalRunRecord,
  FORMAT,
  isComplete,
  keyOf,
  type Models,
  sameSeries,
} from "../evals/record.ts";
import { nextTimestamp, type Timeline } from "./timeline.ts";

/** The runs of one agent and judge on a suite. Each series has a bar of its own. */
export interface Series extends Models {
  runs: EvalRunRecord[];
  /** Those that no `accept` has set aside. The complete ones among them are the bar. */
  standing: EvalRunRecord[];
  accepted?: EvalRunRecord;
  acceptedAt?: string;
}

export function seriesOf(timeline: Timeline, { agent, judge }: Models): Series {
  const models = { agent, judge };
  const isOwn = (run: EvalRunRecord): boolean => sameSeries(run, models);
  // A long history is mostly one series, and is then not copied.
  const runs = timeline.runs.every(isOwn) ? timeline.runs : timeline.runs.filter(isOwn);
  const series: Series = { ...models, runs, standing: runs };
  const superseded = new Set<string>();
  let start = 0;
  for (const { accepts, supersedes, timestamp } of timeline.acceptances) {
    // An acceptance of another series' run, or of one that is not in the file, lowers no bar.
    const index = runs.findLastIndex((run) => keyOf(run) === accepts && isComplete(run));
    if (index < 0) continue;
    // 0.1.0 listed nothing, and set aside every earlier run.
    if (!supersedes) start = index;
    for (const key of supersedes ?? []) superseded.add(key);
    series.accepted = runs[index];
    series.acceptedAt = timestamp;
  }
  if (!series.accepted) return series;
  const stands = (run: EvalRunRecord, i: number): boolean =>
    run === series.accepted || (i >= start && !superseded.has(keyOf(run)));
  return { ...series, standing: runs.filter(stands) };
}

/** Every series of a timeline, the one that ran last at the end. */
export function allSeries(timeline: Timeline): Series[] {
  const found: Models[] = [];
  for (let i = timeline.runs.length - 1; i >= 0; i--) {
    const run = timeline.runs[i];
    const known = found.find((models) => sameSeries(models, run));
    if (!known) found.unshift({ agent: run.agent, judge: run.judge });
    else {
      known.agent ??= run.agent;
      known.judge ??= run.judge;
    }
  }
  return found.map((models) => seriesOf(timeline, models));
}

/**
 * The series that a run is held to: its own, once that has a run that passed or
 * was accepted. Until then it is the one that ran last, so that a new model that
 * breaks a skill is caught.
 */
export function barFor(timeline: Timeline, models: Models): Series {
  const own = seriesOf(timeline, models);
  const isEstablished = ({ runs, accepted, agent }: Series): boolean =>
    runs.findLastIndex((run) =>
      run.agent === agent && isComplete(run) && (run.verdict !== "regression" || run === accepted)
    ) >= 0;
  return isEstablished(own) ? own : allSeries(timeline).findLast(isEstablished) ?? own;
}

/** The run that sets the bar. */
export function bestOf({ standing }: Pick<Series, "standing">): EvalRunRecord | undefined {
  return bestRun(standing);
}

/** The line that makes `run` its series' bar. Its rate of -1 hides it from detectors. */
export function acceptanceOf(run: EvalRunRecord, timeline: Timeline): EvalRunRecord {
  const { version, member } = run;
  // Only the runs that are known now: a better one may yet come in with a merge.
  const known = new Set(seriesOf(timeline, run).standing.map(keyOf));
  known.delete(keyOf(run));
  return {
    version,
    timestamp: nextTimestamp(timeline),
    member,
    suiteName: timeline.suiteName,
    passRate: -1,
    aggregate: {},
    taskCount: 0,
    durationMs: 0,
    format: FORMAT,
    accepts: keyOf(run),
    supersedes: [...known],
  };
}
