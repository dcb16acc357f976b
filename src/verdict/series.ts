// Divides a skill's history by suite, and then by agent and judge. It also works out which runs a
// new run is compared with, since `skilltrack accept` takes earlier runs out of the comparison.

import {
  bestRun,
  type EvalRunRecord,
  FORMAT,
  isComplete,
  keyOf,
  type Models,
  sameSeries,
} from "../evals/record.ts";
import type { HistoryContents } from "../evals/runHistory.ts";
import { highest } from "../support/numbers.ts";
import { filtered } from "../support/values.ts";

/** The history of one skill on one suite. A run's iteration number is its index plus 1. */
export interface Timeline {
  suiteName: string;
  runs: EvalRunRecord[];
  acceptances: EvalRunRecord[];
}

export function timelineOf({ runs, acceptances }: HistoryContents, suiteName: string): Timeline {
  const isOwn = (line: EvalRunRecord): boolean => line.suiteName === suiteName;
  return { suiteName, runs: runs.filter(isOwn), acceptances: acceptances.filter(isOwn) };
}

/** A timeline for each suite. The suite that ran most recently is last. */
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

/**
 * The time for a new history line. It is now, unless the last line came from a clock that was
 * ahead. That line's time is used then, so that the new line still sorts last.
 */
export function nextTimestamp({ runs, acceptances }: Timeline): string {
  const last = [...runs.slice(-1), ...acceptances.slice(-1)].map(({ timestamp }) =>
    Date.parse(timestamp)
  );
  return new Date(Math.max(Date.now(), ...last)).toISOString();
}

/** The runs of one agent and judge on a suite. Each series has its own best run to compare with. */
export interface Series extends Models {
  runs: EvalRunRecord[];
  /** The runs that no `accept` has replaced. New runs are compared with the complete ones. */
  activeRuns: EvalRunRecord[];
  /** The run that was accepted last. */
  accepted?: EvalRunRecord;
  acceptedAt?: string;
}

/**
 * An acceptance lists at most this many replaced runs, to keep its line short. Earlier ones are
 * stored as a span: the first, the last and their number.
 */
const MOST_NAMED = 200;

export function seriesOf(timeline: Timeline, { agent, judge }: Models): Series {
  return seriesAmong(timeline.runs, { agent, judge }, timeline, indexesIn(timeline));
}

/** Every series of a timeline. The series that ran most recently is last. */
export function allSeries(timeline: Timeline): Series[] {
  const { runs } = timeline;
  const byAgent = Map.groupBy(runs, ({ agent }) => agent);
  const found: Models[] = [];
  const foundFor = new Map<string | undefined, Models[]>();
  for (let i = runs.length - 1; i >= 0; i--) {
    const { agent, judge } = runs[i];
    // A run that names no agent counts in the series of every agent. So it gets a series of its own
    // only if no run names an agent.
    if (agent === undefined && byAgent.size > 1) continue;
    const known = foundFor.get(agent)?.find((models) => sameSeries(models, runs[i]));
    if (known) known.judge ??= judge;
    else {
      found.push({ agent, judge });
      foundFor.set(agent, [...foundFor.get(agent) ?? [], found.at(-1)!]);
    }
  }
  const places = indexesIn(timeline);
  return found.reverse().map((models) => {
    const pool = byAgent.has(undefined) ? runs : byAgent.get(models.agent)!;
    return seriesAmong(pool, models, timeline, places);
  });
}

/** For each run that an acceptance refers to, its index in the timeline, by the run's key. */
function indexesIn({ runs, acceptances }: Timeline): Map<string | undefined, number> {
  const places = new Map<string | undefined, number>();
  const accepted = new Set(acceptances.map(({ accepts }) => accepts));
  const wanted = new Set(accepted);
  for (const { supersedesSpan: span } of acceptances) {
    if (span) wanted.add(span.first).add(span.last);
  }
  for (let i = runs.length - 1; i >= 0 && wanted.size > 0; i--) {
    const key = keyOf(runs[i]);
    if (wanted.has(key) && (isComplete(runs[i]) || !accepted.has(key))) {
      wanted.delete(key);
      places.set(key, i);
    }
  }
  return places;
}

function seriesAmong(
  pool: EvalRunRecord[],
  models: Models,
  timeline: Timeline,
  places: Map<string | undefined, number>,
): Series {
  const isOwn = (run: EvalRunRecord): boolean => sameSeries(run, models);
  const runs = filtered(pool, isOwn);
  const series: Series = { ...models, runs, activeRuns: runs };
  const superseded = new Set<string>();
  let oldest = runs[0];
  for (const line of timeline.acceptances) {
    const run = timeline.runs[places.get(line.accepts) ?? -1];
    // Ignore an acceptance that is for another series, or whose run is not in this history.
    if (!run || !isOwn(run) || !isOwn(line)) continue;
    // An acceptance that 0.1.0 wrote has no list, and replaces every earlier run.
    if (!line.supersedes) oldest = run;
    superseded.delete(keyOf(run));
    for (const key of line.supersedes ?? []) superseded.add(key);
    const span = line.supersedesSpan;
    if (span) {
      const end = (places.get(span.last) ?? -1) + 1;
      const within = timeline.runs.slice(places.get(span.first), end)
        .filter((run) => sameSeries(run, line));
      // If the span has grown, a git merge added runs that the acceptance did not know. We cannot
      // tell which they are, so none of the span is replaced.
      if (within.length <= span.count) { for (const run of within) superseded.add(keyOf(run)); }
    }
    series.accepted = run;
    series.acceptedAt = line.timestamp;
  }
  if (!series.accepted) return series;
  const start = runs.indexOf(oldest);
  const isKept = (run: EvalRunRecord, i: number): boolean =>
    run === series.accepted || (i >= start && !superseded.has(keyOf(run)));
  return { ...series, activeRuns: runs.filter(isKept) };
}

/**
 * The series that a run is compared with. That is the run's own series, once it has a run that
 * passed or was accepted. Until then it is the series that ran last, so that a new model which
 * breaks the skill is caught.
 *
 * Runs that are part of a comparison of models (`compared`) are an exception. The first such run of
 * a model is compared with nothing. A series with only such runs is the last choice for another
 * run.
 */
export function referenceSeries(
  timeline: Timeline,
  run: Models & Pick<EvalRunRecord, "compared">,
): Series {
  const own = seriesOf(timeline, run);
  if (run.compared && !own.runs.some(isComplete)) return own;
  const isEstablished = ({ runs, accepted, agent }: Series): boolean =>
    runs.findLastIndex((run) =>
      run.agent === agent && isComplete(run) && (run.verdict !== "regression" || run === accepted)
    ) >= 0;
  if (isEstablished(own)) return own;
  const lastAlone = ({ runs, agent }: Series): number => {
    const last = runs.findLast((run) => run.agent === agent && !run.compared);
    return last ? Date.parse(last.timestamp) : 0;
  };
  return highest(allSeries(timeline).filter(isEstablished), lastAlone) ?? own;
}

/** The best run of a series, among those that no `accept` has replaced. */
export function bestActiveRun(
  { activeRuns }: Pick<Series, "activeRuns">,
): EvalRunRecord | undefined {
  return bestRun(activeRuns);
}

/**
 * The history line that accepts `run`, so that later runs are compared with it and not with earlier
 * ones. The line's pass rate is -1, which makes readers of the history skip it as a run. `chosen`
 * supplies an agent or judge that the run does not name.
 */
export function acceptanceOf(
  run: EvalRunRecord,
  timeline: Timeline,
  chosen: Models = {},
): EvalRunRecord {
  const { version, member, agent = chosen.agent, judge = chosen.judge } = run;
  const { runs, activeRuns } = seriesOf(timeline, { agent, judge });
  // Replace only the runs that are in the history now. If a git merge later adds a better run, that
  // one still counts.
  const known = activeRuns.filter((other) => other !== run);
  const [first, last] = [known[0], known.at(-MOST_NAMED - 1)];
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
    agent,
    judge,
    accepts: keyOf(run),
    supersedes: known.slice(-MOST_NAMED).map(keyOf),
    supersedesSpan: last && {
      first: keyOf(first),
      last: keyOf(last),
      count: runs.findLastIndex((run) => keyOf(run) === keyOf(last)) - runs.indexOf(first) + 1,
    },
  };
}
