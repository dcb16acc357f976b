import type { Result, SkippedSkill } from "../../engine/result.ts";
import type { Outcome } from "../../verdict/conclusion.ts";

/** A result, or a skill that has none, under a name that tells it from the others. */
export type Entry =
  | { name: string; result: Result }
  | { name: string; result?: undefined; error: string };

/** Worst first. A regression leads, so that no number of broken suites can bury it. */
const RANKS: Record<Outcome | "not-run", number> = {
  "regression": 0,
  "below-baseline": 0,
  "not-run": 1,
  "unjudged": 2,
  "cut-short": 2,
  "problem": 2,
  "first-run": 3,
  "narrowed": 3,
  "baseline-stored": 3,
  "noise": 4,
  "pass": 4,
};

/** Whether it fails the run. */
export const isFailing = ({ result }: Entry): boolean => result?.exitCode !== 0;

/** All that a run has to report, by verdict and then by the size of the drop. */
export function worstFirst(results: Result[], skipped: SkippedSkill[]): Entry[] {
  const hasModels = new Set(results.map(({ model }) => model)).size > 1;
  const entries: Entry[] = [
    ...results.map((result) => ({
      name: result.record.member + (hasModels && result.model ? ` (${result.model})` : ""),
      result,
    })),
    ...skipped.map(({ member, error }) => ({ name: member, error })),
  ];
  const rank = ({ result }: Entry): number => RANKS[result?.outcome ?? "not-run"];
  const drop = ({ result }: Entry): number => result?.gate.drop?.size ?? 0;
  return entries.sort((a, b) => rank(a) - rank(b) || drop(b) - drop(a));
}
