import * as v from "valibot";
import { at, InputError } from "../support/errors.ts";
import { readText } from "../support/files.ts";
import { parseJson } from "../support/json.ts";
import { LIMITS } from "../support/limits.ts";
import { validate } from "../support/validate.ts";
import { isObject } from "../support/values.ts";
import { checkSet, type ShardFile, ShardSchema } from "./shards.ts";

/** What `eval --shard` prints for several skills: one shard of each. */
const BundleSchema = v.object({
  shard: v.pick(ShardSchema.entries.shard, ["index", "count"]),
  skills: v.array(ShardSchema),
  skipped: v.array(v.object({ member: v.string(), error: v.string() })),
  withoutSuite: v.array(v.string()),
  change: v.optional(
    v.object({ ref: v.string(), base: v.string(), gateChanges: v.array(v.string()) }),
  ),
});

export type Bundle = v.InferOutput<typeof BundleSchema>;

/** Reads a full set of bundles, and gives each skill's shards. */
export function readBundles(
  paths: string[],
): { sets: ShardFile[][] } & Omit<Bundle, "shard" | "skills"> {
  const bundles = paths.map((path) => {
    const json = parseJson(path, readText(path, LIMITS.resultsBytes));
    if (!isObject(json) || !("skills" in json)) {
      throw new InputError(
        `${path} is not a shard of several skills. Write: skilltrack record <member> FILE...`,
      );
    }
    return { ...at(path, () => validate(BundleSchema, json)), path };
  });
  checkSet(bundles, ({ shard, skills, change }) => ({
    "their number of shards": shard.count,
    "their merge base": change?.base,
    "their skills": JSON.stringify(skills.map(({ run }) => run.member).sort()),
  }));
  const shards = bundles.flatMap(({ skills, path }) => skills.map((shard) => ({ ...shard, path })));
  const [{ skipped, withoutSuite, change }] = bundles;
  const sets = [...Map.groupBy(shards, ({ run }) => run.member).values()];
  return { sets, skipped, withoutSuite, change };
}
