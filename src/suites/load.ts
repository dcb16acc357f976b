import { type Suite, type TaskSpec, testsLoading } from "../evals/task.ts";
import { holdsTriggers } from "../skills/triggerFiles.ts";
import { at, InputError } from "../support/errors.ts";
import { statOf } from "../support/files.ts";
import { basename, displayPath, isInside } from "../support/paths.ts";
import { quoted } from "../support/text.ts";
import { isObject, uniqueNames } from "../support/values.ts";
import { readAgenthoodSuite } from "./agenthood.ts";
import { attachmentReader, type SuiteHome } from "./attachments.ts";
import { readCases } from "./cases/read.ts";
import { readEvalsJson } from "./evalsJson/read.ts";
import { fingerprintOf } from "./fingerprint.ts";
import { readSuiteJson } from "./foreign.ts";
import { readTriggers } from "./triggers.ts";
import { vacuousPatterns } from "./vacuous.ts";

/** Reads a suite of any format, without opening its attachments. */
export function readSuite(path: string): Suite<TaskSpec> {
  if (statOf(path)?.isDirectory) {
    return at(displayPath(path), () => readCases(Deno.realPathSync(path)));
  }
  const json = readSuiteJson(path);
  const name = basename(path).normalize().replace(/\.jsonc?$/i, "");
  const isAgenthood = isObject(json) && !("evals" in json || "cases" in json) &&
    ("tasks" in json || "name" in json);
  const read = holdsTriggers(json)
    ? readTriggers
    : isAgenthood
    ? readAgenthoodSuite
    : readEvalsJson;
  return at(displayPath(path), () => read(json, name));
}

/** Reads a suite and its attachments, and gives each task its identity. */
export async function loadSuite(home: SuiteHome): Promise<Suite> {
  if (isInside(home.path, home.skillDir)) {
    throw new InputError(
      `${
        displayPath(home.path)
      } holds the skill itself. Give --suite the folder of cases, or a file.`,
    );
  }
  const suite = readSuite(home.path);
  const attach = attachmentReader(home);
  const uniqueId = uniqueNames();
  const results = await Promise.allSettled(
    suite.tasks.map(async ({ files, ...spec }) => {
      const task = { ...spec, id: uniqueId(spec.id), ...await attach(files) };
      if (task.checks.some(({ test }) => testsLoading(test))) task.offered ??= "whole";
      return { ...task, fingerprint: await fingerprintOf(task) };
    }),
  );

  const file = displayPath(home.path);
  const uniqueFingerprint = uniqueNames();
  const tasks = results.map((result, i) =>
    at(`${file}: case ${quoted(suite.tasks[i].id)}`, () => {
      if (result.status === "rejected") throw result.reason;
      return { ...result.value, fingerprint: uniqueFingerprint(result.value.fingerprint) };
    })
  );
  return { ...suite, tasks, vacuous: await vacuousPatterns(tasks) };
}
