import { exceeds, sum } from "../../support/numbers.ts";
import type { Evidence } from "./evidence.ts";
import type { Unit } from "./units.ts";

const FEWEST_FAILURES = 10;
const MOST_FAILURES = 30;
const BAD_LUCK = 0.0002;

/** The failures in a row that a task passing at this rate all but never has. */
function failuresNeeded(usualRate: number): number {
  const streak = Math.log(BAD_LUCK) / Math.log1p(-usualRate);
  return Math.min(Math.max(streak, FEWEST_FAILURES), MOST_FAILURES);
}

/** Whether the units that have not passed once lose more than `allowed`. */
export function loseTooMuch(suspects: Unit[], current: Evidence, allowed: number): boolean {
  return exceeds(sum(neverPassed(suspects, current).map((unit) => unit.before)), allowed);
}

export function neverPassed(suspects: Unit[], current: Evidence | undefined): Unit[] {
  return suspects.filter((unit) => unit.now === 0 && !current?.tally(unit).passes);
}

/**
 * Step 4. Whether enough suspects stay broken on the current version to lose
 * more than `allowed` tasks' worth. Each wave re-runs just the first few that
 * would settle it, so put the usually reliable suspects first.
 */
export async function staysBroken(
  suspects: Unit[],
  current: Evidence,
  allowed: number,
  usualRate: (unit: Unit) => number,
): Promise<boolean> {
  while (loseTooMuch(suspects, current, allowed)) {
    // One trial serves every check of its task.
    const wave = new Map<string, Unit>();
    let lost = 0;
    for (const unit of neverPassed(suspects, current)) {
      if (exceeds(lost, allowed)) break;
      lost += unit.before;
      if (current.tally(unit).trials < failuresNeeded(usualRate(unit))) {
        wave.set(unit.fingerprint, unit);
      }
    }
    if (wave.size === 0) return true;
    current.checkErrors();
    await Promise.all([...wave.values()].map((unit) => current.gather(unit)));
  }
  return false;
}
