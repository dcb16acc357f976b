import type { EvalRunRecord } from "../../evals/record.ts";
import type { Evidence } from "./evidence.ts";
import type { Drop } from "./reference.ts";
import { neverPassed } from "./retries.ts";
import { isBetter, isWorse, type Tally, type Unit, unitsOf } from "./units.ts";

/** A unit that was run again, with its extra trials on each version. */
export interface Tested extends Unit {
  current: Tally;
  old: Tally;
}

/** What changed since the reference, and what the extra trials showed of it. */
export interface Flips {
  /** Tasks that did worse, and passed no extra trial. */
  broken: Unit[];
  /** Tasks that did worse by chance. */
  flaky: Unit[];
  fixed: Unit[];
  /** Every check that changed, in either direction. */
  flippedChecks: Unit[];
  tested: Tested[];
}

export interface Inquired {
  drop?: Drop;
  isNoise: boolean;
  /** Units that passed in the reference only by luck. */
  excused?: Unit[];
  current?: Evidence;
  old?: Evidence;
}

const UNTRIED: Tally = { passes: 0, trials: 0 };

export function flipsIn(
  run: EvalRunRecord,
  { drop, isNoise, excused = [], current, old }: Inquired,
): Flips {
  const tasks = drop ? unitsOf(drop.reference, run, "tasks") : [];
  const checks = drop ? unitsOf(drop.reference, run, "checks") : [];
  const suspects = (drop?.level === "checks" ? checks : tasks).filter(isWorse);

  const lucky = new Set(excused.map(({ fingerprint, check }) => `${fingerprint} ${check}`));
  const lasting = neverPassed(suspects, current).filter(({ fingerprint, check }) =>
    !lucky.has(`${fingerprint} ${check}`)
  );
  // In a broad, shallow regression every suspect still passes now and then.
  const culprits = isNoise || lasting.length > 0 ? lasting : suspects;
  const broken = new Set(culprits.map((unit) => unit.fingerprint));
  return {
    broken: tasks.filter((task) => broken.has(task.fingerprint)),
    flaky: tasks.filter((task) => isWorse(task) && !broken.has(task.fingerprint)),
    fixed: tasks.filter(isBetter),
    flippedChecks: checks.filter((unit) =>
      unit.check !== undefined && (isWorse(unit) || isBetter(unit))
    ),
    tested: suspects.map((unit) => ({
      ...unit,
      current: current?.tally(unit) ?? UNTRIED,
      old: old?.tally(unit) ?? UNTRIED,
    }))
      .filter((unit) => unit.current.trials + unit.old.trials > 0),
  };
}
