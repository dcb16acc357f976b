import type { Result } from "./result.ts";
import type { Run } from "../evals/run.ts";
import type { Flags } from "../cli/flags.ts";
import { joinShards, type ShardFile } from "../importers/shards.ts";
import { memberName } from "../store/histories.ts";
import { hasAgent, namesAgent } from "../cli/agentOptions.ts";
import type { Project } from "../store/project.ts";
import { stderr } from "../reports/screen.ts";
import { differencesBetween } from "../store/journal.ts";
import { findSkill } from "../skills/find.ts";
import { InputError } from "../support/errors.ts";
import { quoted } from "../support/text.ts";
import { announce } from "./cautions.ts";
import { concludeByRule, standalone } from "./byRule.ts";
import { conclude } from "./conclude.ts";
import { runnerFor, startJournal, trialsFor } from "./evaluate.ts";
import { checkOutputs, inputsOf } from "../cli/outputs.ts";
import { planFor } from "./makePlan.ts";
import { withResources } from "./session.ts";
import { type PreparedRun, prepareRun } from "./prepare.ts";

/** Joins shards into one run and, if their agent is at hand, puts it through the whole gate. */
export async function recordShards(
  project: Project,
  target: string,
  files: ShardFile[],
  flags: Flags,
): Promise<Result> {
  const run = await joinShards(files);
  const member = memberName(project, target);
  if (run.member !== member) {
    throw new InputError(
      `${files[0].path} is a shard of ${quoted(run.member)}, not of ${quoted(member)}. ` +
        "Name that skill.",
    );
  }
  if (flags.suiteName || flags.select) {
    throw new InputError("Shards name their own suite. Drop --suite-name and --select.");
  }

  let start: PreparedRun;
  try {
    start = await startLike(run, files[0], project, target, flags);
  } catch (error) {
    // The shards hold all that a record needs, so only a named agent must work.
    if (!(error instanceof InputError) || namesAgent(flags)) throw error;
    stderr.say("note", `Recording the shards by themselves. ${error.message}`);
    return concludeByRule(standalone(project, target, run, flags, files[0].shard.baseline));
  }
  const { plan } = start;
  checkOutputs(project, flags, inputsOf(plan), [plan.baseline.path]);
  if (!plan.models) return concludeByRule({ ...plan, run });

  announce(start);
  const again = "Nothing was recorded: run the same command again.";
  return withResources(plan.settings, again, async (resources) => {
    const journal = startJournal(project, { run });
    journal.finish();
    return await conclude({
      ...plan,
      run,
      budget: resources.budget,
      trials: trialsFor(plan, runnerFor(plan, resources, journal)),
    });
  });
}

/** The start that the shards had, rebuilt from this checkout. */
async function startLike(
  run: Run,
  { shard, path }: ShardFile,
  project: Project,
  target: string,
  flags: Flags,
): Promise<PreparedRun> {
  const only = run.narrowed ? run.tasks.map(({ id }) => id) : undefined;
  // With no agent nothing is run, as in a dry run.
  const idle = hasAgent(project, flags) ? {} : { dryRun: true, allowCommands: true };
  const plan = await planFor(project, findSkill(project.root, target), {
    ...flags,
    ...idle,
    only,
  });
  const start = await prepareRun(plan);
  const difference = differencesBetween(start.head, { run, suiteHash: shard.suiteHash })
    .find((what) => plan.models || what === "skill" || what === "suite");
  if (!difference) return start;
  throw new InputError(
    `The ${difference} here is not the one that ${path} ran, so no extra trials can be run. Use the same one.`,
  );
}
