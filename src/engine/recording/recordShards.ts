import type { Run } from "../../evals/run.ts";
import { UNKNOWN_SPENT } from "../../evals/spent.ts";
import { joinOtherSides, joinShards, type ShardFile } from "../../importers/shards.ts";
import { findSkill } from "../../skills/find.ts";
import { hasTriggerName } from "../../skills/triggerFiles.ts";
import { memberName } from "../../store/histories.ts";
import { differencesBetween } from "../../store/journal.ts";
import { InputError } from "../../support/errors.ts";
import { quoted } from "../../support/text.ts";
import type { Membership } from "../../verdict/gate/stake.ts";
import { makePlan } from "../planning/makePlan.ts";
import type { Plan } from "../planning/plan.ts";
import type { Change, Result } from "../result.ts";
import { conclude } from "../running/conclude.ts";
import { type PreparedRun, prepareRun } from "../running/prepare.ts";
import { startRun } from "../running/startRun.ts";
import { trialSourceFor } from "../running/trialSource.ts";
import type { Session } from "../session.ts";
import { concludeByRule, standalone } from "./byRule.ts";

export interface ShardOptions {
  /** Whether it is an error if the shards' agent cannot be run here. */
  needsAgent: boolean;
  /** May refuse the plan, before any call. */
  check(plan: Plan): void;
  /** With `--changed`, what the shards were chosen by. */
  change?: Change;
}

/** Joins shards into one run and, if their agent is at hand, puts it through the whole gate. */
export async function recordShards(
  session: Session,
  target: string,
  files: ShardFile[],
  options: ShardOptions,
): Promise<Result> {
  const membership = session.errorBudget.join();
  return await joinAndConclude(session, target, files, options, membership).finally(
    membership.leave,
  );
}

async function joinAndConclude(
  session: Session,
  target: string,
  files: ShardFile[],
  { needsAgent, check, change }: ShardOptions,
  membership: Membership,
): Promise<Result> {
  const run = await joinShards(files);
  const other = joinOtherSides(files);
  const member = memberName(session.project, target);
  if (run.member !== member) {
    throw new InputError(
      `${files[0].path} is a shard of ${quoted(run.member)}, not of ${quoted(member)}. ` +
        "Name that skill.",
    );
  }

  let prepared: PreparedRun;
  try {
    prepared = await prepareLike(run, files[0], session, target, change);
  } catch (error) {
    // The shards hold all that a record needs.
    if (!(error instanceof InputError) || needsAgent) throw error;
    session.say("note", `Recording the shards by themselves. ${error.message}`);
    const alone = standalone(session, target, run, files[0].shard.baseline);
    return concludeByRule({ ...alone, other, isPullRequest: change !== undefined });
  }
  const { plan } = prepared;
  check(plan);
  // The history here decides, whatever the shards' machines had.
  run.continues = plan.continues;
  run.note = session.note ?? run.note;
  if (!plan.agent) return concludeByRule({ ...plan, run, other });

  const journal = session.startJournal({ run });
  journal.finish();
  const header = { ...prepared.header, spent: run.spent ?? UNKNOWN_SPENT };
  const runner = startRun({ ...prepared, header }, journal);
  const source = trialSourceFor(prepared, runner, membership);
  return conclude({ ...plan, run, other, runner, source, membership });
}

/** The run that the shards were slices of, prepared again from this checkout. */
async function prepareLike(
  run: Run,
  { shard, path }: ShardFile,
  session: Session,
  target: string,
  change?: Change,
): Promise<PreparedRun> {
  const plan = await makePlan(session, findSkill(session.project.root, target), {
    only: run.narrowed ? run.tasks.map(({ id }) => id) : undefined,
    triggers: hasTriggerName(run.suitePath ?? ""),
    offers: run.tasks.some(({ shouldLoad }) => shouldLoad !== undefined),
    isIdle: !session.hasAgent,
    change,
  });
  const prepared = await prepareRun(plan);
  const difference = differencesBetween(prepared.header, { run, suiteHash: shard.suiteHash })
    .find((what) => plan.agent || what === "skill" || what === "suite");
  if (!difference) return prepared;
  throw new InputError(
    `The ${difference} here is not the one that ${path} ran, so no extra trials can be run. Use the same one.`,
  );
}
