import { type ImportedFile, readResults } from "../importers/read.ts";
import type { ShardFile } from "../importers/shards.ts";
import { memberName } from "../project/histories.ts";
import { publish } from "../reports/publish.ts";
import { InputError } from "../support/errors.ts";
import { baselinePath } from "../workflow/baselineFile.ts";
import { checkOutputs, filesOf } from "../workflow/outputs.ts";
import { recordImported } from "../workflow/record.ts";
import { recordShards } from "../workflow/recordShards.ts";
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
