import type { Model } from "../../agents/model.ts";
import { type EvalRunRecord, isComplete } from "../../evals/record.ts";
import { highest } from "../../support/numbers.ts";
import { listed } from "../../support/text.ts";
import { timelineOf } from "../../verdict/series.ts";
import { type Plan, withToolsIfNeeded } from "../planning/plan.ts";
import { checkRunnable } from "../planning/preflight.ts";
import type { Result } from "../result.ts";
import type { Log, Session } from "../session.ts";
import type { PreparedRun } from "./prepare.ts";
import { runSuite } from "./runSuite.ts";

/** A plan for each model. All share `base`'s reading of the skill and the suite. */
export async function plansFor(
  { factory, settings, log }: Pick<Session, "factory" | "settings" | "log">,
  base: Plan,
  models: string[],
): Promise<Plan[]> {
  const { suite, skill, against, history } = base;
  const plans: Plan[] = [];
  for (const model of models) {
    const agent = await withToolsIfNeeded(await factory.agent(model), suite.tasks, [
      skill,
      against?.skill,
    ]);
    const judge = base.judge && await factory.judge(model);
    plans.push({ ...base, agent, judge, compared: true });
  }
  const runs = timelineOf(history, suite.name).runs.filter(isComplete);
  const settled = withBaseline(base.judge ? withJudges(plans, runs, log) : plans, runs, log);
  settled.forEach((plan) => checkRunnable(plan, settings));
  return settled;
}

/**
 * By default each model judges itself, and scores from different judges do not compare. So one
 * judge is chosen for all. A model that has earlier runs only under another judge keeps that one.
 */
function withJudges(plans: Plan[], runs: EvalRunRecord[], log: Log): Plan[] {
  const judges = plans.map(({ judge }) => judge!);
  if (judges.every(({ label }) => label === judges[0].label)) return plans;

  const lastRun = ({ agent }: Plan, judge?: Model): EvalRunRecord | undefined =>
    runs.findLast((run) => run.agent === agent!.label && (!judge || run.judge === judge.label));
  // Reversed, so that a tie goes to the model that was named first.
  const common = highest(
    judges.toReversed(),
    (judge) => plans.filter((plan) => lastRun(plan, judge)).length,
  )!;
  const judged = plans.map((plan) => ({
    ...plan,
    judge: [common, plan.judge!, ...judges].find((judge) => lastRun(plan, judge)) ?? common,
  }));

  const apart = judged.filter(({ judge }) => judge !== common).map(({ agent }) => agent!.label);
  if (apart.length === 0) {
    log.say(
      "note",
      `${common.label} judges every model. To choose another, give --judge-model.`,
    );
  } else {
    log.say(
      "warning",
      `The judges differ, so the scores may not compare: ${common.label} would start a new ` +
        `series for ${listed(apart)}. To have one judge anyway, give --judge-model.`,
    );
  }
  for (const plan of judged) {
    const before = lastRun(plan, plan.judge) ? undefined : lastRun(plan)?.judge;
    if (!before) continue;
    log.say(
      "warning",
      `${plan.agent!.label} starts a new series, since ${before} judged it before. ` +
        "To keep its bar, name that judge.",
    );
  }
  return judged;
}

/**
 * A baseline holds one model's scores, but does not say which. It is taken to belong to the model
 * that ran last before it was stored, or else to the first one named.
 */
function withBaseline(plans: Plan[], runs: EvalRunRecord[], log: Log): Plan[] {
  const [{ baseline: { path, stored }, agent: first }] = plans;
  if (!stored) return plans;
  const storedAt = Date.parse(stored.timestamp);
  const owner = runs.findLast((run) => Date.parse(run.timestamp) <= storedAt)?.agent ??
    first!.label;
  log.say("note", `Only ${owner} is held to the baseline.`);
  return plans.map((plan) => plan.agent!.label === owner ? plan : { ...plan, baseline: { path } });
}

/** Runs all the models' trials at once, and records the runs in the order given. */
export function runModels(session: Session, runs: PreparedRun[]): Promise<Result[]> {
  const results: Promise<Result>[] = [];
  for (const run of runs) results.push(runSuite(session, run, results.at(-1)?.catch(() => {})));
  return Promise.all(results).then((all) => {
    // `show` and `accept` use the last run in the history. So only the result that was recorded
    // last may be marked as the latest.
    const last = all.findLast(({ recording }) => recording === "recorded");
    return all.map((result) => last && result !== last ? { ...result, isLatest: false } : result);
  });
}
