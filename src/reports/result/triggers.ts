import type { Run } from "../../evals/run.ts";
import { isJudged } from "../../evals/trial.ts";
import { counted, listed } from "../../support/text.ts";
import { percent } from "../text/format.ts";

/** How well the agent chose the skill, over the judged trials that say whether it should. */
export interface TriggerStats {
  /** Of the loads, the share that were wanted. Null if there were none. */
  precision: number | null;
  /** Of the wanted loads, the share that happened. Null if none was wanted. */
  recall: number | null;
  truePositives: number;
  falsePositives: number;
  falseNegatives: number;
  trueNegatives: number;
  /** The tasks that should have loaded the skill, and the skills that they loaded instead. */
  missed: { task: string; takenBy: string[] }[];
  /** Whether a load was wanted, and no trial loaded any skill at all. */
  nothingLoaded: boolean;
}

export function triggerStatsOf({ tasks }: Run): TriggerStats | undefined {
  const trials = tasks.flatMap(({ id, shouldLoad, trials }) =>
    shouldLoad === undefined
      ? []
      : trials.filter(isJudged).flatMap(({ offer }) =>
        offer ? { id, shouldLoad, didLoad: offer.loaded.includes(offer.own), ...offer } : []
      )
  );
  if (trials.length === 0) return undefined;
  const those = (shouldLoad: boolean, didLoad: boolean): typeof trials =>
    trials.filter((trial) => trial.shouldLoad === shouldLoad && trial.didLoad === didLoad);
  const [hits, strays, misses] = [those(true, true), those(false, true), those(true, false)];
  const shareBeside = ({ length }: unknown[]): number | null =>
    hits.length + length === 0 ? null : hits.length / (hits.length + length);
  return {
    precision: shareBeside(strays),
    recall: shareBeside(misses),
    truePositives: hits.length,
    falsePositives: strays.length,
    falseNegatives: misses.length,
    trueNegatives: those(false, false).length,
    missed: [...Map.groupBy(misses, ({ id }) => id)].map(([task, group]) => ({
      task,
      takenBy: [...new Set(group.flatMap(({ loaded }) => loaded))],
    })),
    nothingLoaded: misses.length > 0 && trials.every(({ loaded }) => loaded.length === 0),
  };
}

/** Those figures, each with its label. */
export function triggerFacts(run: Run): [label: string, parts: (string | false)[]][] {
  const stats = triggerStatsOf(run);
  if (!stats) return [];
  const { precision, recall, truePositives: hits, falsePositives, falseNegatives } = stats;
  const taken = stats.missed.flatMap(({ task, takenBy }) => takenBy.map((by) => ({ task, by })));
  return [
    ["Precision", [
      precision === null
        ? "n/a (the skill never loaded)"
        : `${percent(precision)} (${hits} of ${counted(hits + falsePositives, "load")} wanted)`,
    ]],
    ["Recall", [
      recall !== null &&
      `${percent(recall)} (${hits} of ${counted(hits + falseNegatives, "wanted load")})`,
    ]],
    [
      "Taken by",
      [...Map.groupBy(taken, ({ by }) => by)].map(([by, group]) =>
        `${by} (${listed(group.map(({ task }) => task))})`
      ),
    ],
    ["Warning", [
      stats.nothingLoaded &&
      "No skill was loaded in any trial. If the description is sound, check that the model can " +
        'call tools: "skilltrack show" has the transcripts.',
    ]],
  ];
}
