import { exceeds, sum } from "../../support/numbers.ts";
import type { Evidence } from "./evidence.ts";
import type { Unit } from "./units.ts";

/** A task that fails this many extra trials in a row stays broken. */
const FAILURES = 10;

/** Whether the units that have not passed once lose more than `allowed`. */
export function loseTooMuch(
  suspects: Unit[],
  current: Evidence,
  allowed: number,
): boolean {
  return exceeds(
    sum(neverPassed(suspects, current).map((unit) => unit.before)),
    allowed,
  );
}

export function neverPassed(
  suspects: Unit[],
  current: Evidence | undefined,
): Unit[] {
  return suspects.filter((unit) =>
    unit.now === 0 && !current?.tally(unit).passes
  );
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
): Promise<boolean> {
  while (loseTooMuch(suspects, current, allowed)) {
    // One trial serves every check of its task.
    const wave = new Map<string, Unit>();
    let lost = 0;
    for (const unit of neverPassed(suspects, current)) {
      if (exceeds(lost, allowed)) break;
      lost += unit.before;
      if (current.tally(unit).trials < FAILURES) {
        wave.set(unit.fingerprint, unit);
      }
    }
    if (wave.size === 0) return true;
    current.checkErrors();
    await Promise.all([...wave.values()].map((unit) => current.gather(unit)));
  }
  return false;
}
