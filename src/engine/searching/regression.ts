import { type EvalRunRecord, isComplete, isSameVersion, keyOf } from "../../evals/record.ts";
import type { Task } from "../../evals/task.ts";
import type { Skill } from "../../skills/skill.ts";
import { InputError } from "../../support/errors.ts";
import { findDrop } from "../../verdict/gate/drop.ts";
import { Past } from "../../verdict/gate/past.ts";
import { byFingerprint, isWorse, unitsIn, unitsOf } from "../../verdict/gate/units.ts";
import { type Tally, UNTRIED } from "../../verdict/rates.ts";
import { barFor } from "../../verdict/series.ts";
import type { Timeline } from "../../verdict/timeline.ts";
import type { Plan } from "../planning/plan.ts";
import { runnableVersion } from "../running/trialSource.ts";
import { requireOtherVersions } from "./startSearch.ts";

/** An edit that broke some tasks. */
export interface Regression {
  old: Skill;
  failing: Skill;
  /**
   * The most reliable first. `check` is the index of the broken check, or nothing for the whole
   * task. `record` is how it did on the old version.
   */
  broken: { task: Task; check?: number; record: Tally }[];
}

/** What a run fell below, going by the history. */
function referenceOf(run: EvalRunRecord, earlier: Timeline, past: Past): EvalRunRecord | undefined {
  const below = run.confirmed?.below;
  const old = run.confirmed && past.versionBelow(run.confirmed);
  if (old) return old.run;
  if (below?.startsWith("ref:")) {
    throw new InputError(
      "That run fell below a git ref. Give the same --against, with: skilltrack eval --blame",
    );
  }
  return earlier.runs.findLast((run) => keyOf(run) === below) ??
    findDrop(run, barFor(earlier, run).standing.filter(isComplete))?.reference;
}

/** The regression of a run in `timeline`. Refuses, before any call, one that cannot be blamed. */
export async function regressionOf(
  plan: Plan,
  timeline: Timeline,
  run: EvalRunRecord,
  below?: EvalRunRecord,
): Promise<Regression> {
  const { member } = plan;
  const iteration = timeline.runs.lastIndexOf(run) + 1;
  const earlier = { ...timeline, runs: timeline.runs.slice(0, iteration - 1) };
  const refuse = (why: string): never => {
    throw new InputError(
      `There is nothing to blame in iteration ${iteration} of ${member.name}. ${why}`,
    );
  };
  if ((run.verdict !== "regression" && !run.confirmed) || !run.tasks) {
    refuse(
      "It is no regression. To test a small drop, run: skilltrack eval --confirm always --blame",
    );
  }
  const past = new Past(run, [...earlier.runs, run], []);
  const reference = below ?? referenceOf(run, earlier, past) ??
    refuse("It fell below the baseline, and no run.");
  if (
    reference.skillHash === run.skillHash && (isSameVersion(reference, run) || plan.against?.agent)
  ) {
    refuse("The skill is unchanged. Read the answers with: skilltrack show");
  }
  if (run.confirmed?.by === "stays-broken") {
    refuse("Extra trials did not pin that drop on an edit. Read the answers with: skilltrack show");
  }
  requireOtherVersions(plan);

  const versionOf = async (run: EvalRunRecord): Promise<Skill> =>
    await runnableVersion(plan, run) ??
      refuse("One of the two versions cannot be run: neither a snapshot nor a commit holds it.");
  const [old, failing] = [await versionOf(reference), await versionOf(run)];

  // If the suite is down as a whole, no check was proven broken, so all that fell are searched.
  const units = run.confirmed?.tasks.length
    ? unitsIn(run.confirmed)
    : unitsOf(reference, run, "checks").filter(isWorse);
  const onOld = past.find(reference);
  const tasks = byFingerprint(plan);
  const broken = units.flatMap((unit) => {
    const task = tasks.get(unit.fingerprint);
    return task ? { task, check: unit.check, record: onOld?.tally(unit) ?? UNTRIED } : [];
  });
  if (broken.length === 0) refuse("None of its broken tasks is in the suite as it is now.");
  const rateOf = ({ passes, trials }: Tally): number => (passes + 1) / (trials + 2);
  return { old, failing, broken: broken.sort((a, b) => rateOf(b.record) - rateOf(a.record)) };
}
