import * as v from "valibot";
import { versionIdOf } from "../evals/record.ts";
import { type Run, RunSchema } from "../evals/run.ts";
import { totalSpent, UNKNOWN_SPENT } from "../evals/spent.ts";
import { at, InputError } from "../support/errors.ts";
import { readText } from "../support/files.ts";
import { hashOf } from "../support/hash.ts";
import { LIMITS } from "../support/limits.ts";
import { listed } from "../support/text.ts";
import { Count, parseJson, validate } from "../support/validate.ts";
import { isObject } from "../support/values.ts";

/** What `eval --shard` prints. */
export const ShardSchema = v.object({
  shard: v.object({
    index: Count,
    count: v.pipe(Count, v.maxValue(100_000)),
    repeat: Count,
    suiteHash: v.string(),
    /** The fingerprints of the whole run's tasks, in the suite's order. */
    order: v.array(v.string()),
    /** The baseline that the suite names. The job that joins the shards may not have the suite. */
    baseline: v.optional(v.string()),
  }),
  run: RunSchema,
  /** Under `--changed`, the merge base's trials of the tasks that failed in this slice. */
  against: v.optional(v.object({
    name: v.string(),
    skillHash: v.optional(v.string()),
    versionHash: v.optional(v.string()),
    tasks: RunSchema.entries.tasks,
  })),
});

export type ShardDocument = v.InferOutput<typeof ShardSchema>;
export type ShardFile = ShardDocument & { path: string };

/**
 * Checks that every shard is given exactly once, and that they all agree on what `traitsOf`
 * returns.
 */
function checkSet<T extends { path: string; shard: { index: number; count: number } }>(
  files: T[],
  traitsOf: (file: T) => Record<string, unknown>,
): void {
  const [first] = files;
  const byIndex = new Map<number, T>();
  const other = traitsOf(first);
  for (const file of files) {
    const difference = Object.entries(traitsOf(file)).find(([trait, value]) =>
      other[trait] !== value
    )?.[0];
    if (difference) {
      throw new InputError(
        `${first.path} and ${file.path} differ in ${difference}. Run every shard from one checkout, with the same flags.`,
      );
    }
    const twin = byIndex.get(file.shard.index);
    if (twin) {
      throw new InputError(
        `Shard ${file.shard.index} is repeated, in ${twin.path} and ${file.path}. Give each shard once.`,
      );
    }
    byIndex.set(file.shard.index, file);
  }
  const { count } = first.shard;
  const indexes = Array.from({ length: count }, (_, i) => i + 1);
  const missing = indexes.filter((index) => !byIndex.has(index));
  if (missing.length > 0) {
    throw new InputError(
      `${missing.length > 1 ? "Shards" : "Shard"} ${listed(missing)} of ${count} ` +
        `${missing.length > 1 ? "are" : "is"} missing. Give all ${count} files.`,
    );
  }
}

/** Joins a full set of shards into the run that one machine would have made. */
export async function joinShards(files: ShardFile[]): Promise<Run> {
  const [first] = files;
  checkSet(files, traitsOf);
  const { order, repeat } = first.shard;
  const all = files.flatMap(({ run }) => run.tasks);
  const byFingerprint = new Map(all.map((task) => [task.fingerprint, task]));
  const tasks = order.flatMap((fingerprint) => byFingerprint.get(fingerprint) ?? []);
  if (
    tasks.length !== order.length || all.length !== order.length ||
    all.some(({ trials }) => trials.length !== repeat)
  ) {
    throw new InputError(
      `The shards do not hold each of the run's ${order.length} tasks once. Run them again.`,
    );
  }
  // The same shards always give the same id, so they are recorded only once.
  const runId = (await hashOf(files.map(({ run }) => run.runId).sort())).slice(0, 12);
  const spent = totalSpent(files.map(({ run }) => run.spent ?? UNKNOWN_SPENT));
  return { ...first.run, runId, spent, tasks };
}

/** Joins the shards' trials of the merge base. Call `joinShards` first, which checks the set. */
export function joinOtherSides(files: ShardFile[]): ShardDocument["against"] {
  const [{ against }] = files;
  return against && { ...against, tasks: files.flatMap((file) => file.against!.tasks) };
}

function traitsOf({ shard, run, against }: ShardDocument): Record<string, unknown> {
  return {
    "their number of shards": shard.count,
    "their skill": `${run.member} ${versionIdOf(run)}`,
    "their suite": `${run.suiteName} ${shard.suiteHash} ${shard.order}`,
    "their agent": run.agent,
    "their judge": run.judge,
    "--repeat": shard.repeat,
    "what they were compared with": against?.versionHash,
  };
}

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
