import type { Evidence } from "./evidence.ts";
import { pooled, type Tally, type Unit } from "./units.ts";

const FEWEST_RUNS = 3;
/** The old version must fail a task this often before its pass is called luck. */
const OLD_FAILURES = 3;
const PROBED_TASKS = 3;
const PROBE_WAVES = 6;

/** Whether a task fails twice as often as it passes, and never passed twice running. */
export function rarelyPasses(results: Tally[]): boolean {
  const { passes, trials } = pooled(results);
  const heldUp = results.some((result, i) => result.passes > 0 && results[i - 1]?.passes > 0);
  return results.length >= FEWEST_RUNS && passes * 3 <= trials && !heldUp;
}

/** Those of `units` that the old version does not pass either. */
export async function failedByOld(units: Unit[], old: Evidence): Promise<Unit[]> {
  for (;;) {
    const failed = units.filter((unit) => old.tally(unit).passes === 0);
    const unsettled = failed.filter((unit) => old.tally(unit).trials < OLD_FAILURES);
    const open = new Map(unsettled.map((unit) => [unit.fingerprint, unit]));
    if (open.size === 0) return failed;
    old.checkErrors();
    await Promise.all([...open.values()].map((unit) => old.gather(unit)));
  }
}

/**
 * Looks for proof that the agent's grades are random, in the tasks whose history is most
 * mixed. Without it no pass can be called luck: a deterministic agent that
 * passed a task once, and no longer does, has regressed.
 */
export async function showsNoise(
  units: Unit[],
  resultsOf: (unit: Unit) => Tally[],
  current: Evidence,
): Promise<boolean> {
  const probed = units.map((unit) => {
    const { passes, trials } = pooled(resultsOf(unit));
    return { unit, spread: passes * (trials - passes) / trials ** 2 };
  }).filter(({ spread }) => spread > 0).sort((a, b) => b.spread - a.spread)
    .slice(0, PROBED_TASKS);

  for (let wave = 0; wave < PROBE_WAVES && current.noise !== "grades"; wave++) {
    current.checkErrors();
    await Promise.all(probed.map(({ unit }) => current.gather(unit)));
  }
  return current.noise === "grades";
}
