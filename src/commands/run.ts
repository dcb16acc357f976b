import { errorOf } from "../evals/run.ts";
import type { ShardDocument } from "../importers/shards.ts";
import { publish } from "../reports/publish.ts";
import { printJson, stderr } from "../reports/screen.ts";
import { findMember } from "../skills/find.ts";
import { narrow } from "../suites/select.ts";
import { EXIT, InputError } from "../support/errors.ts";
import { counted } from "../support/text.ts";
import { startAll } from "../workflow/all.ts";
import { announce } from "../workflow/announce.ts";
import { evaluate, runShard } from "../workflow/evaluate.ts";
import { checkOutputs, inputsOf } from "../workflow/outputs.ts";
import { planFor } from "../workflow/prepare.ts";
import { withResources } from "../workflow/resources.ts";
import { type Start, startOf } from "../workflow/start.ts";
import type { Invocation } from "./invocation.ts";

const RESUME = "Finished trials are kept: run the same command with --resume.";

/** `skilltrack eval`, when it runs a suite. */
export default async function run({ project, operands, flags }: Invocation): Promise<number> {
  const { starts, refusals } = flags.all ? await startAll(project, flags) : {
    starts: [await startOf(await planFor(project, findMember(project.root, operands[0]), flags))],
    refusals: [],
  };

  if (flags.resume && starts.length > 0 && !starts.some(({ isResuming }) => isResuming)) {
    throw new InputError("There is no unfinished run to resume. Run without --resume.");
  }
  if (flags.dryRun) {
    const { outlineOf } = await import("../workflow/outline.ts");
    const { printDryRun } = await import("../reports/dryRun.ts");
    return printDryRun(starts.map(outlineOf), refusals, flags);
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

async function printShard(start: Start): Promise<number> {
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
