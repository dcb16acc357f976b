import {
  prepareAll,
  type PreparedRuns,
  prepareEach,
  type Selection,
} from "../../engine/selection/all.ts";
import { makePlan } from "../../engine/planning/makePlan.ts";
import { type PreparedRun, prepareRun, requireUnfinished } from "../../engine/running/prepare.ts";
import type { Plan } from "../../engine/planning/plan.ts";
import type { NotRun, Result } from "../../engine/result.ts";
import { runSuite } from "../../engine/running/runSuite.ts";
import type { Session } from "../../engine/session.ts";
import { totalSpent } from "../../evals/spent.ts";
import { paragraphs } from "../../reports/text/layout.ts";
import { printJson, stdout } from "../../reports/screen.ts";
import { findSkill } from "../../skills/find.ts";
import { EXIT, InputError } from "../../support/errors.ts";
import type { Flags } from "../flags.ts";
import { checkOutputs, inputsOf } from "../outputs.ts";
import { publish } from "../publish.ts";
import { RESUMABLE, withSession } from "../session.ts";
import type { Invocation } from "./invocation.ts";

/** `skilltrack eval`, when it runs a suite. */
export default async function runSuites(given: Invocation): Promise<number> {
  const { project, operands } = given;
  const selection = given.flags.changed === undefined
    ? undefined
    : await (await import("../changed.ts")).chooseFor(given, given.flags.changed);
  // However several skills were chosen, they are shown and reported as `--all` does it.
  const flags = { ...given.flags, all: operands.length !== 1 };
  const invocation = { ...given, flags };
  const purpose = { ...RESUMABLE, makesCalls: !flags.dryRun && selection?.members.length !== 0 };
  return withSession(invocation, purpose, async (session) => {
    const { runs, ...notRun } = await prepare(session, operands, selection);
    if (flags.resume) requireUnfinished(runs);
    if (flags.dryRun) return printDryRun(runs, notRun, flags);

    const plans = runs.map(({ plan }) => plan);
    checkOutputs(
      project,
      flags,
      plans.flatMap(inputsOf),
      plans.map(({ baseline }) => baseline.path),
    );
    if (flags.shard) {
      return (await import("../shards.ts")).printShards(
        session,
        runs,
        flags.all ? notRun : undefined,
      );
    }
    const results = await Promise.all(runs.map(async (run) => {
      const result = await runSuite(run);
      return flags.blame && result.gate.verdict === "regression"
        ? withBlame(result, run.plan, flags)
        : result;
    }));
    return publish(results, invocation, notRun);
  });
}

async function prepare(
  session: Session,
  names: string[],
  selection?: Selection,
): Promise<PreparedRuns> {
  if (names.length === 0) return prepareAll(session, selection);
  const members = names.map((name) => findSkill(session.project.root, name));
  if (members.length > 1) return prepareEach(session, members, { mayBeNew: true });
  const run = await prepareRun(await makePlan(session, members[0]));
  return { runs: [run], skipped: [], withoutSuite: [] };
}

/** The verdict is in, so a regression that cannot be blamed is still reported. */
async function withBlame(result: Result, plan: Plan, { patch }: Flags): Promise<Result> {
  const { regressionOf } = await import("../../engine/searching/regression.ts");
  const { blame } = await import("../../engine/searching/blame.ts");
  try {
    const regression = await regressionOf(plan, result.timeline, result.record, result.gate.old);
    const found = await blame(plan, regression, true);
    const isWritten = await (await import("../patch.ts")).writePatch(found, plan, patch);
    const spent = totalSpent([result.spent, found.spent]);
    return { ...result, spent, blame: { ...found, patch: isWritten ? patch : undefined } };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    plan.session.say("note", error.message);
    return result;
  }
}

async function printDryRun(
  runs: PreparedRun[],
  { skipped: refused, withoutSuite, change }: NotRun,
  { json, all = false }: Flags,
): Promise<number> {
  const results = runs.map((await import("../../engine/planning/dryRun.ts")).summarizeDryRun);
  const taskCount = results.flatMap(({ tasks }) => tasks).length;
  if (json) printJson(all ? { taskCount, results, refused, withoutSuite, change } : results[0]);
  else {
    const { dryRunLines } = await import("../../reports/commands/dryRun.ts");
    stdout.print(paragraphs([
      change
        ? (await import("../../reports/commands/change.ts")).changeLines(
          change,
          withoutSuite,
          runs.length + refused.length,
          stdout.columns,
        )
        : [],
      dryRunLines(results, all, stdout.columns),
    ]));
  }
  return refused.length > 0 ? EXIT.badInput : EXIT.pass;
}
