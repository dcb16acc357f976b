import type { PreparedRun } from "../engine/running/prepare.ts";
import type { NotRun } from "../engine/result.ts";
import { runShard } from "../engine/running/runSuite.ts";
import type { Session } from "../engine/session.ts";
import { errorOf } from "../evals/run.ts";
import type { Bundle } from "../importers/bundles.ts";
import type { ShardDocument } from "../importers/shards.ts";
import { printJson, stderr } from "../reports/screen.ts";
import { narrow } from "../suites/select.ts";
import { EXIT, mostSerious } from "../support/errors.ts";
import { counted } from "../support/text.ts";

/** Runs a slice of each run, and prints it for `record`. `notRun` is given for several skills. */
export async function printShards(
  { settings, budget }: Session,
  runs: PreparedRun[],
  notRun?: NotRun,
): Promise<number> {
  const skills = await Promise.all(runs.map(shardOf));
  printJson(notRun ? { shard: settings.shard!, skills, ...notRun } satisfies Bundle : skills[0]);

  const errors = skills.flatMap(({ run, against }) => [...run.tasks, ...against?.tasks ?? []])
    .flatMap((task) => errorOf(task) ?? []);
  if (errors.length > 0) {
    stderr.say(
      "error",
      `${counted(errors.length, "task")} could not be judged: ${budget.stopped ?? errors[0]}`,
    );
  }
  return mostSerious([
    errors.length > 0 ? EXIT.noVerdict : EXIT.pass,
    notRun?.skipped.length ? EXIT.badInput : EXIT.pass,
  ]);
}

async function shardOf(prepared: PreparedRun): Promise<ShardDocument> {
  const { suite, session: { settings } } = prepared.plan;
  const shard = {
    ...settings.shard!,
    repeat: settings.repeat,
    suiteHash: prepared.header.suiteHash!,
    order: narrow(suite.tasks, settings.only, settings.tags).map((task) => task.fingerprint),
    baseline: suite.baseline,
  };
  return { shard, ...await runShard(prepared) };
}
