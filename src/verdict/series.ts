import {
  bestRun,
  type EvalRunRecord,
  FORMAT,
  isComplete,
  keyOf,
  type Models,
  sameSeries,
} from "../evals/record.ts";
import { highest } from "../support/numbers.ts";
import { nextTimestamp, type Timeline } from "./timeline.ts";

/** The runs of one agent and judge on a suite. Each series has a bar of its own. */
export interface Series extends Models {
  runs: EvalRunRecord[];
  /** Those that no `accept` has set aside. The complete ones among them are the bar. */
  standing: EvalRunRecord[];
  accepted?: EvalRunRecord;
  acceptedAt?: string;
}

/** An acceptance names this many runs. It gives any before them as a span. */
const MOST_NAMED = 200;

export function seriesOf(timeline: Timeline, { agent, judge }: Models): Series {
  return seriesAmong(timeline.runs, { agent, judge }, timeline, placesIn(timeline));
}

/** Every series of a timeline, the one that ran last at the end. */
export function allSeries(timeline: Timeline): Series[] {
  const { runs } = timeline;
  const byAgent = Map.groupBy(runs, ({ agent }) => agent);
  const found: Models[] = [];
  const foundFor = new Map<string | undefined, Models[]>();
  for (let i = runs.length - 1; i >= 0; i--) {
    const { agent, judge } = runs[i];
    // Lines that name no agent join the others' series, if there are others.
    if (agent === undefined && byAgent.size > 1) continue;
    const known = foundFor.get(agent)?.find((models) => sameSeries(models, runs[i]));
    if (known) known.judge ??= judge;
    else {
      found.push({ agent, judge });
      foundFor.set(agent, [...foundFor.get(agent) ?? [], found.at(-1)!]);
    }
  }
  const places = placesIn(timeline);
  return found.reverse().map((models) => {
    const pool = byAgent.has(undefined) ? runs : byAgent.get(models.agent)!;
    return seriesAmong(pool, models, timeline, places);
  });
}

/** The index of each run that an acceptance points at, by its key. */
function placesIn({ runs, acceptances }: Timeline): Map<string | undefined, number> {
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
  // A long history is mostly one series, and is then not copied.
  const runs = pool.every(isOwn) ? pool : pool.filter(isOwn);
  const series: Series = { ...models, runs, standing: runs };
  const superseded = new Set<string>();
  let oldest = runs[0];
  for (const line of timeline.acceptances) {
    const run = timeline.runs[places.get(line.accepts) ?? -1];
    // An acceptance for another series, or of a run that is not in the file, lowers no bar.
    if (!run || !isOwn(run) || !isOwn(line)) continue;
    // 0.1.0 listed nothing, and set aside every earlier run.
    if (!line.supersedes) oldest = run;
    superseded.delete(keyOf(run));
    for (const key of line.supersedes ?? []) superseded.add(key);
    const span = line.supersedesSpan;
    if (span) {
      const end = (places.get(span.last) ?? -1) + 1;
      const within = timeline.runs.slice(places.get(span.first), end)
        .filter((run) => sameSeries(run, line));
      // If a merge has added runs, nothing tells which they are, so they all stand.
      if (within.length <= span.count) { for (const run of within) superseded.add(keyOf(run)); }
    }
    series.accepted = run;
    series.acceptedAt = line.timestamp;
  }
  if (!series.accepted) return series;
  const start = runs.indexOf(oldest);
  const stands = (run: EvalRunRecord, i: number): boolean =>
    run === series.accepted || (i >= start && !superseded.has(keyOf(run)));
  return { ...series, standing: runs.filter(stands) };
}

/**
 * The series that a run is held to: its own, once that has a run that passed or
 * was accepted. Until then it is the one that ran last, so that a new model that
 * breaks a skill is caught. A model that is only compared with others replaces
 * none of them: it starts with no bar, and is the last choice as another's.
 */
export function barFor(timeline: Timeline, run: Models & Pick<EvalRunRecord, "compared">): Series {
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

/** The run that sets the bar. */
export function bestOf({ standing }: Pick<Series, "standing">): EvalRunRecord | undefined {
  return bestRun(standing);
}

/**
 * The line that makes `run` its series' bar. Its rate of -1 hides it from detectors.
 * `chosen` stands in for an agent or judge that the run does not name.
 */
export function acceptanceOf(
  run: EvalRunRecord,
  timeline: Timeline,
  chosen: Models = {},
): EvalRunRecord {
  const { version, member, agent = chosen.agent, judge = chosen.judge } = run;
  const { runs, standing } = seriesOf(timeline, { agent, judge });
  // Only the runs that are known now: a better one may yet come in with a merge.
  const known = standing.filter((other) => other !== run);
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
