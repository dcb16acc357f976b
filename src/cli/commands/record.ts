import { isChosen } from "../../agents/choice.ts";
import type { Flags } from "../../engine/options.ts";
import type { Plan } from "../../engine/planning/plan.ts";
import { recordImported, recordShards } from "../../engine/record.ts";
import type { Result } from "../../engine/result.ts";
import type { ImportedFile } from "../../importers/imported.ts";
import { readResults } from "../../importers/read.ts";
import { readBundles, type ShardFile } from "../../importers/shards.ts";
import { baselinePath } from "../../store/baselines.ts";
import { skillNameOf } from "../../store/histories.ts";
import { InputError } from "../../support/errors.ts";
import { choiceIn, type Invocation } from "../config.ts";
import { refuseWith } from "../flags.ts";
import { checkOutputs, checkOutputsOf, publish, skillFilesOf } from "../publish.ts";
import { withCliSession } from "../session.ts";

const namesAgent = (flags: Flags): boolean => isChosen(choiceIn(flags, "agent"));

/** `skilltrack record`. */
export async function recordCommand(invocation: Invocation): Promise<number> {
  const { project, operands: [target, ...paths], flags } = invocation;
  if (flags.all) return recordAll(invocation);
  if (paths.length === 0) {
    throw new InputError("An argument is missing. Write: skilltrack record <member> FILE...");
  }
  const files = await Promise.all(paths.map(readResults));
  const shards = files.filter((file): file is ShardFile => "shard" in file);
  const imported = files.filter((file): file is ImportedFile => "rows" in file);
  if (shards.length > 0 && imported.length > 0) {
    throw new InputError(
      `${shards[0].path} is a shard and ${imported[0].path} is not. Record them one at a time.`,
    );
  }
  if (shards.length > 0 && (flags.suiteName || flags.select)) {
    throw new InputError("Shards name their own suite. Drop --suite-name and --select.");
  }
  if (imported.length > 0 && namesAgent(flags)) {
    throw new InputError(
      "Another harness's tasks cannot be run again here. Drop the agent's flags.",
    );
  }
  const member = skillNameOf(project, target);
  const baseline = baselinePath(project, member, flags, shards[0]?.shard.baseline);
  const own = await skillFilesOf(project, target, flags);
  checkOutputs(project, flags, [...paths, ...own], [baseline]);
  const again = "Nothing was recorded: run the same command again.";
  const result = await withCliSession(
    invocation,
    { ifInterrupted: again, makesCalls: shards.length > 0 },
    (session) =>
      shards.length === 0
        ? recordImported(session, target, imported, flags)
        : recordShards(session, target, shards, {
          needsAgent: namesAgent(flags),
          check: (plan) => checkOutputsOf(project, flags, [plan]),
        }),
  );
  return publish([result], invocation);
}

/** `skilltrack record --all`. A skill that cannot be recorded stops no other. */
async function recordAll(invocation: Invocation): Promise<number> {
  const { project, operands: paths, flags } = invocation;
  refuseWith(flags, "all", ["suite", "suiteName", "select", "baseline", "benchmark"]);
  const { sets, ...notRun } = readBundles(paths);
  const firsts = sets.map(([first]) => first);
  const own = await Promise.all(firsts.map(({ run }) => skillFilesOf(project, run.member, flags)));
  checkOutputs(
    project,
    flags,
    [...paths, ...own.flat()],
    firsts.map(({ run, shard }) => baselinePath(project, run.member, flags, shard.baseline)),
  );

  const options = {
    needsAgent: namesAgent(flags),
    check: (plan: Plan) => checkOutputsOf(project, flags, [plan]),
    change: notRun.change,
  };
  const work = {
    ifInterrupted: "Run the same command again: no run is recorded twice.",
    makesCalls: sets.length > 0,
  };
  const results = await withCliSession(
    invocation,
    work,
    (session) =>
      Promise.all(sets.map(async (shards): Promise<Result[]> => {
        const { member } = shards[0].run;
        try {
          return [await recordShards(session, member, shards, options)];
        } catch (error) {
          if (!(error instanceof InputError)) throw error;
          notRun.skipped.push({ member, error: error.message });
          return [];
        }
      })),
  );
  return publish(results.flat(), invocation, notRun);
}
