import { prepareAll } from "../../engine/all.ts";
import { makePlan } from "../../engine/makePlan.ts";
import { type PreparedRun, prepareRun } from "../../engine/prepare.ts";
import type { Plan } from "../../engine/plan.ts";
import type { NotRun, Result } from "../../engine/result.ts";
import { runShard, runSuite } from "../../engine/runSuite.ts";
import { errorOf } from "../../evals/run.ts";
import { totalSpent } from "../../evals/spent.ts";
import type { ShardDocument } from "../../importers/shards.ts";
import { printJson, stderr, stdout } from "../../reports/screen.ts";
import { findSkill } from "../../skills/find.ts";
import { narrow } from "../../suites/select.ts";
import { EXIT, InputError } from "../../support/errors.ts";
import { counted } from "../../support/text.ts";
import type { Flags } from "../flags.ts";
import { checkOutputs, inputsOf } from "../outputs.ts";
import { publish } from "../publish.ts";
import { RESUMABLE, withSession } from "../session.ts";
import type { Invocation } from "./invocation.ts";

/** `skilltrack eval`, when it runs a suite. */
export default function runSuites(invocation: Invocation): Promise<number> {
  const { project, operands, flags } = invocation;
  const purpose = { ...RESUMABLE, makesCalls: !flags.dryRun };
  return withSession(invocation, purpose, async (session) => {
    const { runs, ...notRun } = flags.all ? await prepareAll(session) : {
      runs: [await prepareRun(await makePlan(session, findSkill(project.root, operands[0])))],
      skipped: [],
      withoutSuite: [],
    };
    if (flags.resume && runs.length > 0 && !runs.some(({ isResuming }) => isResuming)) {
      throw new InputError("There is no unfinished run to resume. Run without --resume.");
    }
    if (flags.dryRun) return printDryRun(runs, notRun, flags);

    const plans = runs.map(({ plan }) => plan);
    checkOutputs(
      project,
      flags,
      plans.flatMap(inputsOf),
      plans.map(({ baseline }) => baseline.path),
    );
    if (flags.shard) return printShard(runs[0]);
    const results = await Promise.all(runs.map(async (run) => {
      const result = await runSuite(run);
      return flags.blame && result.gate.verdict === "regression"
        ? withBlame(result, run.plan, flags)
        : result;
    }));
    return publish(results, invocation, notRun);
  });
}

/** The verdict is in, so a regression that cannot be blamed is still reported. */
async function withBlame(result: Result, plan: Plan, { patch }: Flags): Promise<Result> {
  const { regressionOf } = await import("../../engine/regression.ts");
  const { blame } = await import("../../engine/blame.ts");
  try {
    const regression = await regressionOf(plan, result.timeline, result.record, result.gate.drop);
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
  { skipped: refused, withoutSuite }: NotRun,
  { json, all = false }: Flags,
): Promise<number> {
  const results = runs.map((await import("../../engine/dryRun.ts")).summarizeDryRun);
  const taskCount = results.flatMap(({ tasks }) => tasks).length;
  if (json) printJson(all ? { taskCount, results, refused, withoutSuite } : results[0]);
  else {
    const { dryRunLines } = await import("../../reports/dryRun.ts");
    stdout.print(dryRunLines(results, all, stdout.columns));
  }
  return refused.length > 0 ? EXIT.badInput : EXIT.pass;
}

async function printShard(prepared: PreparedRun): Promise<number> {
  const { suite, session: { settings, budget } } = prepared.plan;
  const run = await runShard(prepared);
  const shard = {
    ...settings.shard!,
    repeat: settings.repeat,
    suiteHash: prepared.header.suiteHash!,
    order: narrow(suite.tasks, settings.only, settings.tags).map((task) => task.fingerprint),
    baseline: suite.baseline,
  };
  printJson({ shard, run } satisfies ShardDocument);

  const errors = run.tasks.flatMap((task) => errorOf(task) ?? []);
  if (errors.length === 0) return EXIT.pass;
  stderr.say(
    "error",
    `${counted(errors.length, "task")} could not be judged: ${budget.stopped ?? errors[0]}`,
  );
  return EXIT.noVerdict;
}
