import { exceeds, mean } from "../../support/numbers.ts";
import { type EvalRunRecord, type Noise, sameModels } from "../../evals/record.ts";
import type { Evidence } from "./evidence.ts";
import { failedByOld, rarelyPasses, showsNoise } from "./luck.ts";
import { chanceOfTotal, OUTLIER_CHANCE } from "./outlier.ts";
import { editMadeItWorse, LONG, USUAL } from "./pairs.ts";
import type { Drop } from "./reference.ts";
import { loseTooMuch, staysBroken } from "./retries.ts";
import { isWorse, pooled, resultsIn, type Unit, unitsOf } from "./units.ts";

/** What an inquiry can find. The last two dismiss the drop. */
export type Finding = "edit" | "outlier" | "stays-broken" | "lucky" | "flaky";

export interface Findings {
  basis: Finding;
  /** With `lucky`, the units whose pass in the reference was luck. */
  excused?: Unit[];
}

export interface Inquiry {
  run: EvalRunRecord;
  drop: Drop;
  threshold: number;
  /** The earlier runs, less confirmed regressions. */
  sound: EvalRunRecord[];
  knownNoise?: Noise;
  current: Evidence;
  /** The reference's version, if the skill was edited since. */
  old?: Evidence;
}

const RECENT_RUNS = 10;
/** How far back to look for a task's record of rare passes. */
const LUCK_RUNS = 100;
/** A run this far under the recent mean earns the paired test more patience. */
const FAR_UNDER = 0.1;

/** Steps 2 to 5: gathers evidence on a drop. Throws `CutShort` if it cannot. */
export async function inquire(inquiry: Inquiry): Promise<Findings> {
  const { run, drop, threshold, sound, current, old } = inquiry;
  const units = unitsOf(drop.reference, run, drop.level);
  const recent = resultsIn(sound.slice(-RECENT_RUNS));
  const usualRate = (unit: Unit): number => {
    const { passes, trials } = pooled(recent(unit));
    return trials === 0 ? unit.before : passes / trials;
  };
  const suspects = units.filter(isWorse).sort((a, b) => usualRate(b) - usualRate(a));

  if (old) {
    const isFarUnder = exceeds(mean(units.map((unit) => usualRate(unit) - unit.now)), FAR_UNDER);
    if (
      await editMadeItWorse(suspects, { current, old }, usualRate, isFarUnder ? LONG : USUAL)
    ) return { basis: "edit" };
  }
  // A drop within the threshold is only ever held against the edit.
  if (!exceeds(drop.size, threshold)) return { basis: "flaky" };

  // One task's checks are not independent, so their total has no known spread.
  if (drop.level === "tasks") {
    const today = resultsIn([run]);
    const chance = chanceOfTotal(
      units.map((unit) => ({ now: pooled(today(unit)), earlier: pooled(recent(unit)) })),
    );
    if (chance <= OUTLIER_CHANCE) return { basis: "outlier" };
  }

  const allowed = threshold * units.length;
  if (!loseTooMuch(suspects, current, allowed)) return { basis: "flaky" };
  const past = resultsIn(sound.slice(-LUCK_RUNS));
  const rare = sameModels(run, drop.reference)
    ? suspects.filter((unit) => rarelyPasses(past(unit)))
    : [];
  const lucky = new Set(old ? await failedByOld(rare, old) : rare);
  const others = suspects.filter((unit) => !lucky.has(unit));
  if (await staysBroken(others, current, allowed, usualRate)) return { basis: "stays-broken" };
  if (!loseTooMuch(suspects, current, allowed)) return { basis: "flaky" };
  const isRandom = [inquiry.knownNoise, old?.noise].includes("grades");
  if (isRandom || await showsNoise(units, past, current)) {
    return { basis: "lucky", excused: [...lucky] };
  }
  const isLasting = await staysBroken(suspects, current, allowed, usualRate);
  return { basis: isLasting ? "stays-broken" : "flaky" };
}
