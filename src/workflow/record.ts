import type { Flags } from "../cli/flags.ts";
import type { Result } from "../evals/result.ts";
import type { Run } from "../evals/run.ts";
import type { HistoryContents } from "../evals/runHistory.ts";
import { runOf } from "../importers/merge.ts";
import type { ImportedFile } from "../importers/read.ts";
import { joinShards, type ShardFile } from "../importers/shards.ts";
import { memberName, readHistory } from "../project/histories.ts";
import { hasAgent, namesAgent } from "../project/models.ts";
import type { Project } from "../project/project.ts";
import { settingsFor } from "../project/settings.ts";
import { stderr } from "../reports/screen.ts";
import { findMember, lookUpMember } from "../skills/find.ts";
import { readVersion } from "../skills/read.ts";
import { NO_VERSION } from "../skills/skill.ts";
import { InputError } from "../support/errors.ts";
import { statOf } from "../support/files.ts";
import { sum } from "../support/numbers.ts";
import { counted, quoted } from "../support/text.ts";
import { announce } from "./announce.ts";
import { readBaseline } from "./baselineFile.ts";
import { conclude, type Finished } from "./conclude.ts";
import {
  runnerFor,
  type Start,
  startJournal,
  startOf,
  trialsFor,
} from "./evaluate.ts";
import type { Plan } from "./plan.ts";
import { planFor, suiteHashOf } from "./prepare.ts";
import { withSession } from "./session.ts";

/** Records another harness's results. No trial can be run, so the rule decides. */
export async function recordImported(
  project: Project,
  target: string,
  files: ImportedFile[],
  flags: Flags,
): Promise<Result> {
  if (namesAgent(flags)) {
    throw new InputError(
      "Another harness's tasks cannot be run again here. Drop the agent's flags.",
    );
  }
  const dir = lookUpMember(project.root, target)?.dir;
  const run = await runOf(files, {
    member: memberName(project, target),
    version: dir ? await readVersion(dir) : NO_VERSION,
  }, flags);
  const skipped = sum(files.map((file) => file.skipped ?? 0));
  if (skipped > 0) {
    stderr.say(
      "note",
      `Left out of the pass rate: ${counted(skipped, "skipped test")}.`,
    );
  }
  const finished = standalone(project, run, flags);
  return concludeByRule({
    ...finished,
    run: { ...run, runId: idFor(run, files, finished.history) },
  });
}

/**
 * The same results are the same run, unless they were written anew after other
 * results were recorded: a harness that keeps no times can repeat itself.
 */
function idFor(
  { runId, suiteName }: Run,
  files: ImportedFile[],
  history: HistoryContents,
): string {
  const runs = history.runs.filter((run) => run.suiteName === suiteName);
  const twin = runs.findLast((run) => run.runId?.startsWith(runId));
  if (!twin) return runId;
  const isRewritten = files.some(({ path }) =>
    Number(statOf(path)?.mtime) > Date.parse(twin.timestamp)
  );
  return isRewritten && twin !== runs.at(-1)
    ? `${runId}-${runs.length + 1}`
    : twin.runId!;
}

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
      `${files[0].path} is a shard of ${quoted(run.member)}, not of ${
        quoted(member)
      }. Name that skill.`,
    );
  }
  if (flags.suiteName || flags.select) {
    throw new InputError(
      "Shards name their own suite. Drop --suite-name and --select.",
    );
  }

  let start: Start;
  try {
    start = await startOf(
      await planLike(run, files[0], project, target, flags),
    );
  } catch (error) {
    // The shards hold all that a record needs, so only a named agent must work.
    if (!(error instanceof InputError) || namesAgent(flags)) throw error;
    stderr.say("note", `Recording the shards by themselves. ${error.message}`);
    return concludeByRule(standalone(project, run, flags));
  }
  const { plan } = start;
  if (!plan.models) return concludeByRule({ ...plan, run });

  announce(start);
  return withSession(plan.settings, async (session) => {
    const journal = startJournal(project, { run });
    journal.finish();
    return await conclude({
      ...plan,
      run,
      budget: session.budget,
      trials: trialsFor(plan, runnerFor(plan, session, journal)),
    });
  });
}

/** The plan that the shards ran, rebuilt from this checkout. */
async function planLike(
  run: Run,
  { shard, path }: ShardFile,
  project: Project,
  target: string,
  flags: Flags,
): Promise<Plan> {
  const only = run.narrowed ? run.tasks.map(({ id }) => id) : undefined;
  // With no agent nothing is run, as in a dry run.
  const idle = hasAgent(project, flags)
    ? {}
    : { dryRun: true, allowCommands: true };
  const plan = await planFor(project, findMember(project.root, target), {
    ...flags,
    ...idle,
    only,
  });
  const { models } = plan;
  const difference = Object.entries({
    skill: plan.skill.hash !== run.skillHash,
    suite: await suiteHashOf(plan) !== shard.suiteHash,
    agent: models && models.agent.label !== run.agent,
    judge: models && models.judge?.label !== run.judge,
  }).find(([, differs]) => differs)?.[0];
  if (!difference) return plan;
  throw new InputError(
    `The ${difference} here is not the one that ${path} ran, so no extra trials can be run. Use the same one.`,
  );
}

function standalone(project: Project, run: Run, flags: Flags): Finished {
  const settings = settingsFor(project, flags);
  return {
    project,
    run,
    settings,
    history: readHistory(project, run.member),
    baseline: readBaseline(project, run.member, flags),
  };
}

async function concludeByRule(finished: Finished): Promise<Result> {
  stderr.say(
    "note",
    "No extra trials can be run, so the threshold rule decides alone.",
  );
  const result = await conclude(finished);
  if (result.recording === "recorded") {
    startJournal(finished.project, { run: finished.run }).finish();
  }
  return result;
}
