import { type ImportedFile, readResults } from "../../importers/read.ts";
import type { ShardFile } from "../../importers/shards.ts";
import { memberName } from "../../store/histories.ts";
import { publish } from "../publish.ts";
import { InputError } from "../../support/errors.ts";
import { baselinePath } from "../../store/baselines.ts";
import { checkOutputs, filesOf } from "../outputs.ts";
import { recordImported } from "../../engine/recordImported.ts";
import { recordShards } from "../../engine/recordShards.ts";
import type { Invocation } from "./invocation.ts";

/** `skilltrack record`. */
export default async function record(
  { project, operands: [target, ...paths], flags }: Invocation,
): Promise<number> {
  const files = await Promise.all(paths.map(readResults));
  const shards = files.filter((file): file is ShardFile => "shard" in file);
  const imported = files.filter((file): file is ImportedFile => "rows" in file);
  if (shards.length > 0 && imported.length > 0) {
    throw new InputError(
      `${shards[0].path} is a shard and ${imported[0].path} is not. Record them one at a time.`,
    );
  }
  const member = memberName(project, target);
  const baseline = baselinePath(project, member, flags, shards[0]?.shard.baseline);
  const own = await filesOf(project, target, flags);
  checkOutputs(project, flags, [...paths, ...own], [baseline]);
  const result = shards.length > 0
    ? await recordShards(project, target, shards, flags)
    : await recordImported(project, target, imported, flags);
  return publish([result], [], flags);
}
