import { at, InputError } from "../support/errors.ts";
import { readBytes, requireText } from "../support/files.ts";
import { hashOf } from "../support/hash.ts";
import { LIMITS } from "../support/limits.ts";
import { parseJson, validate } from "../support/validate.ts";
import { isObject } from "../support/values.ts";
import { readAgenthoodBenchmark } from "./agenthood.ts";
import type { ImportedFile } from "./imported.ts";
import { readPromptfoo } from "./promptfoo.ts";
import { type ShardFile, ShardSchema } from "./shards.ts";
import { readBenchmark, readGrading } from "./skillCreator.ts";

const ACCEPTED =
  "skill-creator's benchmark.json or grading.json, promptfoo's JSON output, JUnit XML, " +
  'agenthood\'s benchmark.json, or the shards from "skilltrack eval --shard"';

/** Reads a file of results, in whichever format it turns out to be. */
export async function readResults(path: string): Promise<ImportedFile | ShardFile> {
  const text = textIn(path);
  const junit = /^\s*</.test(text) ? await import("./junit.ts") : undefined;
  const json = /^\s*[{/]/.test(text) ? parseJson(path, text) : undefined;

  const read = at(path, () => {
    if (!isObject(json)) return junit?.readJunit(text);
    if ("shard" in json && "skills" in json) {
      throw new InputError(
        "it is a shard of several skills. Write: skilltrack record --all FILE...",
      );
    }
    if ("shard" in json) return validate(ShardSchema, json);
    if ("runs" in json) return readBenchmark(json);
    if ("expectations" in json || "assertion_results" in json) return readGrading(json, path);
    if (isObject(json.results)) return readPromptfoo(json);
    if ("tasks" in json && "suite" in json) return readAgenthoodBenchmark(json);
  });
  if (!read) {
    const problem = text.trim() ? "not a file of results that can be recorded" : "empty";
    throw new InputError(`${path} is ${problem}. Give ${ACCEPTED}.`);
  }
  return {
    ...read,
    path,
    realPath: Deno.realPathSync(path),
    hash: await hashOf(json ?? text.trim()),
  };
}

function textIn(path: string): string {
  const bytes = readBytes(path, LIMITS.resultsBytes);
  // A NUL byte usually marks a binary file. But Node copies them from a test's output into its XML.
  const isXml = /^<[?a-z]/.test(String.fromCharCode(...bytes.subarray(0, 2)));
  const text = requireText(path, isXml && bytes.includes(0) ? bytes.filter(Boolean) : bytes);
  // A model writes grading.json, and may put it in a code fence. The fence's lines are emptied and
  // not removed, so that line numbers in errors stay right.
  return /^\s*```/.test(text) ? text.replace(/^```\w*$/gm, "") : text;
}
