import { InputError } from "../support/errors.ts";
import { suggestion } from "../support/spelling.ts";
import { listed, quoted } from "../support/text.ts";
import type { Task } from "../evals/task.ts";

export interface Shard {
  /** Counted from 1. */
  index: number;
  count: number;
}

/** The tasks that have one of the ids and one of the tags, where any are given. */
export function narrow(tasks: Task[], ids: string[] = [], tags: string[] = []): Task[] {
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

/** An even slice, dealt by fingerprint so that the suite's order plays no part. */
export function sliceOf<T extends { fingerprint: string }>(
  tasks: T[],
  { index, count }: Shard,
): T[] {
  const dealt = tasks.map((task) => task.fingerprint).sort().filter((_, i) =>
    i % count === index - 1
  );
  const mine = new Set(dealt);
  return tasks.filter((task) => mine.has(task.fingerprint));
}
