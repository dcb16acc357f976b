import type { CallPattern, Search, Task, Test } from "../evals/task.ts";
import { hashOf, hashOfContent } from "../support/hash.ts";
import { hashOfScaffold } from "./cases/scaffold.ts";

// Histories know a task by its fingerprint, so the form that is hashed is frozen:
// its keys, their order, and that an absent value is left out. Internal types may
// change freely. Something new that grades a task is added only where it is used.

/** Covers the input and all that grades it, but not ids, tags, labels or weights. */
export async function fingerprintOf(task: Omit<Task, "fingerprint">): Promise<string> {
  const { files, more } = await frozenSetup(task);
  const checks = task.checks.map(({ test, negated }) => [frozenTest(test), negated]);
  const { input, reference, skillPaths, metrics } = task;
  return hashOf([input, reference, files, skillPaths, checks, metrics, ...more]);
}

/** Covers what the agent is given beside the prompt; empty if that is nothing. */
export async function setupHashOf(task: Task): Promise<string> {
  const { files, more } = await frozenSetup(task);
  const parts = [files, task.skillPaths, more];
  return parts.some((part) => part.length > 0) ? hashOf(parts) : "";
}

async function frozenSetup(
  task: Omit<Task, "fingerprint">,
): Promise<Record<"files" | "more", unknown[]>> {
  const files = await Promise.all(
    task.attachments.map(async ({ path, bytes }) => [path, await hashOfContent(bytes)]),
  );
  const { offered, followUps } = task;
  const turns = offered || followUps ? [{ offered, followUps }] : [];
  const scaffold = task.scaffold && await hashOfScaffold(task.scaffold);
  const env = task.env && Object.entries(task.env).sort();
  return { files, more: [...turns, ...scaffold || env ? [{ scaffold, env }] : []] };
}

function frozenTest(test: Test): unknown {
  switch (test.kind) {
    case "prose":
      return { kind: "prose", text: test.text, threshold: test.threshold, file: test.file };
    case "exact":
      return { kind: "exact", text: test.text };
    case "json":
      return { kind: "json" };
    case "answer":
      return { kind: "answer", search: frozenSearch(test.search), scope: test.scope };
    case "file": {
      const { paths, entry, search, count } = test;
      return { kind: "file", paths, entry, search: search && frozenSearch(search), count };
    }
    case "match": {
      const { source, regex, count } = test;
      const place = typeof source === "string" ? source : { path: source.path };
      return {
        kind: "match",
        source: place,
        search: frozenSearch({ patterns: [{ regex }] }),
        count,
      };
    }
    case "command":
      return { kind: "command", command: test.command };
    case "tool":
      return { kind: "tool", call: frozenCall(test.call), min: test.min, max: test.max };
    case "order":
      return { kind: "order", before: frozenCall(test.before), after: frozenCall(test.after) };
    case "skill":
      return { kind: "skill", name: test.name };
  }
}

function frozenCall({ tool, input }: CallPattern): unknown {
  return { tool, input: input && { source: input.source, flags: input.flags } };
}

function frozenSearch({ patterns, any }: Search): unknown {
  return {
    patterns: patterns.map(({ literal, regex }) => ({
      literal,
      regex: regex && { source: regex.source, flags: regex.flags },
    })),
    any: any || undefined,
  };
}
