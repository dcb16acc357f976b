import { exceeds } from "../../support/numbers.ts";
import type { Confirmation, EvalRunRecord } from "../../evals/record.ts";
import { byFingerprint, rateOf } from "./units.ts";

/**
 * The regression that this same skill was confirmed to be, in a `history` of
 * runs with the same agent and judge. One that was the edit's fault stands for
 * good. Any other stands until each of its tasks has passed again and a whole
 * run has too, as when a model recovers.
 */
export function standingRegression(
  run: EvalRunRecord,
  history: EvalRunRecord[],
): Confirmation | undefined {
  let standing: Confirmation | undefined;
  let broken = new Set<string>();
  let recovered = false;
  for (const earlier of history) {
    if (!run.skillHash || earlier.skillHash !== run.skillHash) continue;
    if (!standing) {
      standing = earlier.confirmed;
      broken = new Set(standing?.tasks);
      recovered = false;
    } else if (standing.by !== "edit") {
      for (const { fingerprint, passes, trials } of earlier.tasks ?? []) {
        if (trials > 0 && passes === trials) broken.delete(fingerprint);
      }
      recovered ||= earlier.verdict === "pass";
      if (recovered && broken.size === 0) standing = undefined;
    }
  }
  return standing;
}

interface Terms {
  threshold: number;
  isRandom: boolean;
  /** Under `--confirm always`, one broken task is enough. */
  isStrict: boolean;
}

/**
 * Whether a standing regression outweighs a run that is within the threshold.
 * A random agent's good run may be luck; a deterministic agent's never is.
 */
export function outweighs(
  standing: Confirmation,
  run: EvalRunRecord,
  { threshold, isRandom, isStrict }: Terms,
): boolean {
  const today = byFingerprint(run);
  const tasks = standing.tasks.flatMap((fingerprint) => today.get(fingerprint) ?? []);
  const stillBroken = tasks.filter((task) => rateOf(task) === 0).length;
  if (isStrict && stillBroken > 0) return true;
  if (!isRandom || !exceeds(standing.drop, threshold)) return false;
  return standing.by === "edit"
    ? tasks.length === standing.tasks.length
    : exceeds(stillBroken / today.size, threshold);
}
