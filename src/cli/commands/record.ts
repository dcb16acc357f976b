import { recordImported } from "../../engine/recording/recordImported.ts";
import { recordShards } from "../../engine/recording/recordShards.ts";
import { type ImportedFile, readResults } from "../../importers/read.ts";
import type { ShardFile } from "../../importers/shards.ts";
import { baselinePath } from "../../store/baselines.ts";
import { memberName } from "../../store/histories.ts";
import { InputError } from "../../support/errors.ts";
import { namesAgent } from "../options.ts";
import { checkOutputs, filesOf, inputsOf } from "../outputs.ts";
import { publish } from "../publish.ts";
import { withSession } from "../session.ts";
import type { Invocation } from "./invocation.ts";

/** `skilltrack record`. */
export default async function record(invocation: Invocation): Promise<number> {
  const { project, operands: [target, ...paths], flags } = invocation;
  if (flags.all) return (await import("./recordAll.ts")).default(invocation);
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
  const member = memberName(project, target);
  const baseline = baselinePath(project, member, flags, shards[0]?.shard.baseline);
  const own = await filesOf(project, target, flags);
  checkOutputs(project, flags, [...paths, ...own], [baseline]);
  const again = "Nothing was recorded: run the same command again.";
  const result = await withSession(
    invocation,
    { ifInterrupted: again, makesCalls: shards.length > 0 },
    (session) =>
      shards.length === 0
        ? recordImported(session, target, imported, flags)
        : recordShards(session, target, shards, {
          needsAgent: namesAgent(flags),
          check: (plan) => checkOutputs(project, flags, inputsOf(plan), [plan.baseline.path]),
        }),
  );
  return publish([result], invocation);
}
