import { at, InputError } from "../support/errors.ts";
import { readText, statOf } from "../support/files.ts";
import { hashOf } from "../support/hash.ts";
import { parseJson } from "../support/json.ts";
import { LIMITS } from "../support/limits.ts";
import { validate } from "../support/validate.ts";
import { isObject } from "../support/values.ts";
import { readAgenthoodBenchmark } from "./agenthood.ts";
import type { Imported } from "./imported.ts";
import { readPromptfoo } from "./promptfoo.ts";
import { type ShardFile, ShardSchema } from "./shards.ts";
import { readBenchmark, readGrading } from "./skillCreator.ts";

export type ImportedFile = Imported & { path: string; realPath: string; hash: string };

const ACCEPTED =
  "skill-creator's benchmark.json or grading.json, promptfoo's JSON output, JUnit XML, " +
  'agenthood\'s benchmark.json, or the shards from "skilltrack eval --shard"';

/** Reads a file of results, in whichever format it turns out to be. */
export async function readResults(path: string): Promise<ImportedFile | ShardFile> {
  const text = readText(path, LIMITS.resultsBytes);
  const junit = /^\s*</.test(text) ? await import("./junit.ts") : undefined;
  const json = /^\s*[{/]/.test(text) ? parseJson(path, text) : undefined;

  const read = at(path, () => {
    if (!isObject(json)) return junit?.readJunit(text);
    if ("shard" in json) return validate(ShardSchema, json);
    if ("runs" in json) return readBenchmark(json);
    if ("expectations" in json || "assertion_results" in json) return readGrading(json, path);
    if (isObject(json.results)) return readPromptfoo(json);
    if ("tasks" in json && "suite" in json) return readAgenthoodBenchmark(json);
  });
  if (!read) {
    throw new InputError(
      `${path} is not a file of results that can be recorded. Give ${ACCEPTED}.`,
    );
  }
  return { ...read, path, realPath: realPathOf(path), hash: await hashOf(json ?? text.trim()) };
}

/** A pipe, as from a shell's `<(…)`, has no real path. */
function realPathOf(path: string): string {
  return statOf(path)?.isFile ? Deno.realPathSync(path) : path;
}
