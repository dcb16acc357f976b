import { isSameVersion } from "../../evals/record.ts";
import { UNTRIED, varies } from "../weighing/rates.ts";
import { unitsIn } from "./drop.ts";
import type { Ruling } from "./gate.ts";
import { type GateInput, REAL_CHANGE } from "./inquiry.ts";
import { trackRecords } from "./trackRecord.ts";
import { byFingerprint, isBetter, isWorse, type Unit } from "./units.ts";

/** What changed since the reference. Each task is named only on its own evidence. */
export interface Flips {
  broken: Unit[];
  /** Tasks that did worse, and are known to pass only some of the time. */
  flaky: Unit[];
  /** Tasks that did worse, and of which no more is known. */
  worse: Unit[];
  fixed: Unit[];
  /** Tasks that did better after an edit, with nothing to show that it was not luck. */
  better: Unit[];
  /** Every check that changed, in either direction. */
  flippedChecks: Unit[];
}

export function flipsIn(
  { verdict, basis, drop, tested, standing, gain }: Ruling,
  { run, history }: GateInput,
  isRandom: boolean,
): Flips {
  const flips: Flips = {
    broken: [],
    flaky: [],
    worse: [],
    fixed: [],
    better: [],
    flippedChecks: [],
  };
  if (!drop) return flips;
  flips.flippedChecks = unitsIn(drop, run, "checks")
    .filter((unit) => unit.check !== undefined && (isWorse(unit) || isBetter(unit)));
  const fell = byFingerprint({ tasks: unitsIn(drop, run).filter(isWorse) });
  const [losses, gains] = [tested, gain?.tested].map((tasks) => byFingerprint({ tasks }));
  // In most runs no task flips, and the history need not be indexed.
  let recordOf: ReturnType<typeof trackRecords> | undefined;
  const hasVaried = (unit: Unit): boolean =>
    varies((recordOf ??= trackRecords(history, drop.reference, run))(unit).own);
  const isByRule = verdict === "regression" && (basis === "deterministic" || !(tested || standing));

  function kindOf(task: Unit): keyof Flips | undefined {
    const { fingerprint } = task;
    if (standing?.tasks.includes(fingerprint)) return "broken";
    const { change = 0, current = UNTRIED, old = UNTRIED } = losses.get(fingerprint) ?? {};
    // Without a trial of its own, a task's fall may be a flake beside the real harm.
    if (
      change > REAL_CHANGE &&
      (current.passes < current.trials || (!isRandom && current.trials === 0))
    ) return "broken";
    if (fell.has(fingerprint)) {
      if (isByRule) return "broken";
      const isSeenToVary = current.passes > 0 || old.passes < old.trials || task.now > 0;
      return isSeenToVary || hasVaried(fell.get(fingerprint)!) ? "flaky" : "worse";
    }
    if (isSameVersion(drop!.reference, run)) return undefined;
    if ((gains.get(fingerprint)?.change ?? 0) > REAL_CHANGE) return "fixed";
    return isBetter(task) && !hasVaried(task) ? "better" : undefined;
  }
  for (const task of unitsIn(drop, run, "tasks")) {
    const kind = kindOf(task);
    if (kind) flips[kind].push(task);
  }
  return flips;
}
