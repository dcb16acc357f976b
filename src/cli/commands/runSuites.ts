import { errorOf } from "../../evals/run.ts";
import type { ShardDocument } from "../../importers/shards.ts";
import { publish } from "../publish.ts";
import { printJson, stderr } from "../../reports/screen.ts";
import { findSkill } from "../../skills/find.ts";
import { narrow } from "../../suites/select.ts";
import { EXIT, InputError } from "../../support/errors.ts";
import { counted } from "../../support/text.ts";
import { prepareAll } from "../../engine/all.ts";
import { announce } from "../../engine/cautions.ts";
import { evaluate, runShard } from "../../engine/evaluate.ts";
import { checkOutputs, inputsOf } from "../outputs.ts";
import { planFor } from "../../engine/makePlan.ts";
import { withResources } from "../../engine/session.ts";
import { type PreparedRun, prepareRun } from "../../engine/prepare.ts";
import type { Invocation } from "./invocation.ts";

const RESUME = "Finished trials are kept: run the same command with --resume.";

/** `skilltrack eval`, when it runs a suite. */
export default async function run({ project, operands, flags }: Invocation): Promise<number> {
  const { starts, refusals } = flags.all ? await prepareAll(project, flags) : {
    starts: [await prepareRun(await planFor(project, findSkill(project.root, operands[0]), flags))],
    refusals: [],
  };

  if (flags.resume && starts.length > 0 && !starts.some(({ isResuming }) => isResuming)) {
    throw new InputError("There is no unfinished run to resume. Run without --resume.");
  }
  if (flags.dryRun) {
    const { summarizeDryRun } = await import("../../engine/dryRun.ts");
    const { printDryRun } = await import("../../reports/dryRun.ts");
    return printDryRun(starts.map(summarizeDryRun), refusals, flags);
  }
  const plans = starts.map(({ plan }) => plan);
  checkOutputs(
    project,
    flags,
    plans.flatMap(inputsOf),
    plans.map(({ baseline }) => baseline.path),
  );
  starts.forEach(announce);
  if (flags.shard) return printShard(starts[0]);
  const results = starts.length === 0 ? [] : await withResources(
    starts[0].plan.settings,
    RESUME,
    (resources) => Promise.all(starts.map((start) => evaluate(start, resources))),
  );
  return publish(results, refusals, flags);
}

async function printShard(start: PreparedRun): Promise<number> {
  const { suite, settings } = start.plan;
  const { run, stopped } = await withResources(settings, RESUME, async (resources) => ({
    run: await runShard(start, resources),
    stopped: resources.budget.stopped,
  }));
  const whole = narrow(suite.tasks, settings.only, settings.tag);
  const shard = {
    ...settings.shard!,
    repeat: settings.repeat,
    suiteHash: start.head.suiteHash!,
    order: whole.map((task) => task.fingerprint),
    baseline: suite.baseline,
  };
  printJson({ shard, run } satisfies ShardDocument);

  const errors = run.tasks.flatMap((task) => errorOf(task) ?? []);
  if (errors.length === 0) return EXIT.pass;
  stderr.say(
    "error",
    `${counted(errors.length, "task")} could not be judged: ${stopped ?? errors[0]}`,
  );
  return EXIT.noVerdict;
}
