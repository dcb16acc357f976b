import type { Plan } from "../../engine/planning/plan.ts";
import { recordShards } from "../../engine/recording/recordShards.ts";
import type { Result } from "../../engine/result.ts";
import { readBundles } from "../../importers/bundles.ts";
import { baselinePath } from "../../store/baselines.ts";
import { InputError } from "../../support/errors.ts";
import { namesAgent } from "../options.ts";
import { checkOutputs, filesOf, inputsOf } from "../outputs.ts";
import { refuseWith } from "../parse.ts";
import { publish } from "../publish.ts";
import { withSession } from "../session.ts";
import type { Invocation } from "./invocation.ts";

/** `skilltrack record --all`. A skill that cannot be recorded stops no other. */
export default async function recordAll(invocation: Invocation): Promise<number> {
  const { project, operands: paths, flags } = invocation;
  refuseWith(flags, "all", ["suite", "suiteName", "select", "baseline", "benchmark"]);
  const { sets, ...notRun } = readBundles(paths);
  const firsts = sets.map(([first]) => first);
  const own = await Promise.all(firsts.map(({ run }) => filesOf(project, run.member, flags)));
  checkOutputs(
    project,
    flags,
    [...paths, ...own.flat()],
    firsts.map(({ run, shard }) => baselinePath(project, run.member, flags, shard.baseline)),
  );

  const options = {
    needsAgent: namesAgent(flags),
    check: (plan: Plan) => checkOutputs(project, flags, inputsOf(plan), [plan.baseline.path]),
    change: notRun.change,
  };
  const purpose = {
    ifInterrupted: "Run the same command again: no run is recorded twice.",
    makesCalls: sets.length > 0,
  };
  const results = await withSession(
    invocation,
    purpose,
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
