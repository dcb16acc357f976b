import { needsOf } from "../checks/registry.ts";
import { at, InputError } from "../support/errors.ts";
import { type Regex, testRegex } from "../support/limits.ts";
import { displayPath, isInside } from "../support/paths.ts";
import { listed, quoted } from "../support/text.ts";
import { suggestion } from "../support/validate.ts";
import { uniqueNames } from "../support/values.ts";
import { attachmentReader, type SuiteHome } from "./attachments.ts";
import { fingerprintOf } from "./fingerprint.ts";
import { readSuite } from "./registry.ts";
import type { Suite, Task } from "./task.ts";

/** Reads a suite and its attachments, and gives each task a unique id and fingerprint. */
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
      if (task.checks.some((check) => needsOf(check).offer)) task.offered ??= "whole";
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

/** The expressions in these tasks' checks that match every text. */
async function vacuousPatterns(tasks: Task[]): Promise<string[]> {
  const regexes = tasks.flatMap(({ checks }) => checks)
    .flatMap((check) => needsOf(check).regexes ?? []);
  const sources: string[] = [];
  for (const regex of new Map(regexes.map((regex) => [regex.source, regex])).values()) {
    if (await matchesAnything(regex)) sources.push(regex.source);
  }
  return sources;
}

async function matchesAnything({ source, flags }: Regex): Promise<boolean> {
  // A lookaround such as `^(?!.*TODO)` matches the empty string but can still fail on other text.
  if (/\(\?<?[!=]/.test(source) || !await testRegex({ source, flags }, "")) return false;
  // `^\d*$` can fail too. An expression cannot fail if it matches the empty string at the start or
  // the end of any text, so that is tested here on the text "a".
  const atEnd = `(?:${source})(?<![^])|(?![^])(?:${source})`.replace(/\(\?<\w+>/g, "(");
  return await testRegex({ source: atEnd, flags }, "a") === true;
}

export interface Shard {
  /** Counted from 1. */
  index: number;
  count: number;
}

/** Returns the tasks that have one of `ids` and one of `tags`. An empty list allows every task. */
export function selectTasks(tasks: Task[], ids: string[] = [], tags: string[] = []): Task[] {
  requireKnown("--only", ids, tasks.map((task) => task.id));
  requireKnown("--tag", tags, tasks.flatMap((task) => task.tags));
  const chosen = tasks.filter((task) =>
    (ids.length === 0 || ids.includes(task.id)) &&
    (tags.length === 0 || tags.some((tag) => task.tags.includes(tag)))
  );
  if (chosen.length === 0) {
    throw new InputError("No task matches both --only and --tag. Drop one of them.");
  }
  return chosen;
}

function requireKnown(flag: string, wanted: string[], all: string[]): void {
  const missing = wanted.find((name) => !all.includes(name));
  if (missing === undefined) return;
  const known = [...new Set(all)];
  const choices = known.length > 0
    ? `Use one of: ${listed(known)}.`
    : "Tag some tasks in the suite first.";
  throw new InputError(
    `${flag} ${quoted(missing)} matches no task. ${suggestion(missing, known, choices)}`,
  );
}

/**
 * One shard's share of the tasks. They are shared out in order of fingerprint, so that reordering
 * the suite does not move a task to another shard.
 */
export function tasksOfShard<T extends { fingerprint: string }>(
  tasks: T[],
  { index, count }: Shard,
): T[] {
  const share = tasks.map((task) => task.fingerprint).sort().filter((_, i) =>
    i % count === index - 1
  );
  const mine = new Set(share);
  return tasks.filter((task) => mine.has(task.fingerprint));
}
