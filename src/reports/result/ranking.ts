import type { Result, SkippedSkill } from "../../engine/result.ts";
import type { Verdict } from "../../evals/record.ts";
import { EXIT } from "../../support/errors.ts";

/** A result, or a skill that has none, under a name that tells it from the others. */
export type Entry =
  | { name: string; result: Result }
  | { name: string; result?: undefined; error: string };

/** Worst first. A regression leads, so that no number of broken suites can bury it. */
function rankOf({ result }: Entry): number {
  if (!result) return 1;
  if (result.exitCode !== EXIT.pass) return result.exitCode === EXIT.regression ? 0 : 2;
  const compared: Verdict[] = ["pass", "noise"];
  return compared.includes(result.gate.verdict) && !result.baseline.updated ? 4 : 3;
}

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
  const drop = ({ result }: Entry): number => result?.gate.drop?.size ?? 0;
  return entries.sort((a, b) => rankOf(a) - rankOf(b) || drop(b) - drop(a));
}
