import type { Invocation } from "../cli/commands.ts";
import type { Refusal } from "../evals/result.ts";
import { errorOf } from "../evals/run.ts";
import type { ShardDocument } from "../importers/shards.ts";
import { modelsFor } from "../project/models.ts";
import type { Project } from "../project/project.ts";
import { publish } from "../reports/publish.ts";
import { printJson, stderr } from "../reports/screen.ts";
import { allMembers, findMember, type Member } from "../skills/find.ts";
import { defaultSuitePaths } from "../suites/load.ts";
import { narrow } from "../suites/select.ts";
import { EXIT, InputError } from "../support/errors.ts";
import { isFile } from "../support/files.ts";
import { shown } from "../support/paths.ts";
import { counted } from "../support/text.ts";
import { announce } from "../workflow/announce.ts";
import {
  evaluate,
  runShard,
  type Start,
  startOf,
} from "../workflow/evaluate.ts";
import { checkOutputs } from "../workflow/outputs.ts";
import { planFor } from "../workflow/prepare.ts";
import { NothingToResume } from "../workflow/resume.ts";
import { withSession } from "../workflow/session.ts";

/** `skilltrack eval`, when it runs a suite. */
export default async function run(
  { project, operands, flags }: Invocation,
): Promise<number> {
  const members = flags.all
    ? membersWithSuites(project)
    : [findMember(project.root, operands[0])];
  // A fault that every skill would meet is told once.
  if (flags.all && !flags.dryRun) await modelsFor(project, flags, false);
  const starts: Start[] = [];
  const refusals: Refusal[] = [];
  for (const member of members) {
    try {
      const start = await startOf(await planFor(project, member, flags));
      // Copies of one skill in several places are one skill with one history.
      const twin = starts.find(({ plan }) => plan.member.name === member.name);
      if (!twin) starts.push(start);
      else if (
        twin.plan.skill.hash !== start.plan.skill.hash ||
        twin.head.suiteHash !== start.head.suiteHash
      ) {
        throw new InputError(
          `${shown(member.dir)} and ${
            shown(twin.plan.member.dir)
          } have one name, but differ in their skill or suite. Rename one.`,
        );
      }
    } catch (error) {
      if (!flags.all || !(error instanceof InputError)) throw error;
      const isDone = error instanceof NothingToResume;
      stderr.say(isDone ? "note" : "error", `${member.name}: ${error.message}`);
      if (!isDone) refusals.push({ member: member.name, error: error.message });
    }
  }
  if (starts.length + refusals.length === 0) {
    throw new InputError(
      "No skill has an unfinished run. Run without --resume.",
    );
  }

  if (flags.dryRun) {
    return (await import("../reports/dryRun.ts")).printDryRun(
      starts,
      refusals,
      flags,
    );
  }
  const plans = starts.map(({ plan }) => plan);
  checkOutputs(
    project,
    flags,
    plans.map(({ suitePath }) => suitePath),
    plans.map(({ baseline }) => baseline.path),
  );
  starts.forEach(announce);
  if (flags.shard) return printShard(starts[0]);
  const results = starts.length === 0 ? [] : await withSession(
    starts[0].plan.settings,
    (session) => Promise.all(starts.map((start) => evaluate(start, session))),
  );
  return publish(results, refusals, flags);
}

function membersWithSuites({ root }: Project): Member[] {
  const members = allMembers(root).filter((member) =>
    defaultSuitePaths(root, member).some(isFile)
  );
  if (members.length > 0) return members;
  throw new InputError(
    `No skill under ${root} has a suite. Write one with: skilltrack init <member>`,
  );
}

async function printShard(start: Start): Promise<number> {
  const { suite, settings } = start.plan;
  const { run, stopped } = await withSession(settings, async (session) => ({
    run: await runShard(start, session),
    stopped: session.budget.stopped,
  }));
  const order = narrow(suite.tasks, settings.only, settings.tag).map((
    { fingerprint },
  ) => fingerprint);
  const shard = {
    ...settings.shard!,
    repeat: settings.repeat,
    suiteHash: start.head.suiteHash!,
    order,
  };
  printJson({ shard, run } satisfies ShardDocument);

  const errors = run.tasks.flatMap((task) => errorOf(task) ?? []);
  if (errors.length === 0) return EXIT.pass;
  stderr.say(
    "error",
    `${counted(errors.length, "task")} could not be judged: ${
      stopped ?? errors[0]
    }`,
  );
  return EXIT.noVerdict;
}
