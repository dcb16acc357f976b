import { type EvalRunRecord, type TaskOutcome, versionIdOf } from "../../evals/record.ts";
import { type Belief, beliefFrom, pooled, type Tally, tempered } from "../weighing/rates.ts";
import { byFingerprint, tallyOf, type Unit } from "./units.ts";

/** Older runs add little, and the model behind the agent may have changed since. */
const RECENT_RUNS = 20;

/** What the history says of one task or check. */
export interface TrackRecord {
  /** About its pass rate on the reference's version. */
  belief: Belief;
  /** Its results on the versions before that one, and on that one. */
  before: Tally;
  own: Tally;
  /** Its results on the current version, if that is another. */
  earlier: Tally;
}

/** Makes a look-up of track records in `runs`, whose extra trials count too. */
export function trackRecords(
  runs: EvalRunRecord[],
  reference: EvalRunRecord,
  current: EvalRunRecord,
): (unit: Pick<Unit, "fingerprint" | "check">) => TrackRecord {
  const recent = runs.slice(-RECENT_RUNS);
  // Unless an edit explains it, a regression is no part of what is usual.
  const usual = [...recent.includes(reference) ? [] : [reference], ...recent].filter((run) =>
    run === reference ||
    (!run.incomplete && (run.verdict !== "regression" || run.confirmed?.by === "edit"))
  );
  const versions = new Map<string | undefined, Map<string, TaskOutcome>[]>();
  for (const run of usual) {
    for (
      const { version, tasks } of [
        { version: versionIdOf(run), tasks: run.tasks },
        ...run.reruns ?? [],
      ]
    ) {
      versions.set(version, [...versions.get(version) ?? [], byFingerprint({ tasks })]);
    }
  }
  const [old, now] = [versionIdOf(reference), versionIdOf(current)];
  const order = [...versions.keys()].filter((version) => version === old || version !== now);
  const place = order.indexOf(old);

  return ({ fingerprint, check }) => {
    const on = (version: string | undefined): Tally =>
      pooled(versions.get(version)?.map((tasks) => tallyOf(tasks.get(fingerprint), check)) ?? []);
    const tallies = order.map(on);
    const earlier = on(old === now ? "" : now);
    return {
      belief: beliefFrom(
        tallies[place],
        tallies.slice(0, place),
        tallies.slice(place + 1).reverse(),
      ),
      before: pooled(tallies.slice(0, place)),
      own: tallies[place],
      earlier: tempered(earlier),
    };
  };
}
