import { ensureDirSync } from "@std/fs/ensure-dir";
import * as v from "valibot";
import { type Run, RunSchema, type Trial, TrialSchema } from "../evals/run.ts";
import { entriesOf, isFile, statOf, writeAll } from "../support/files.ts";
import { LIMITS } from "../support/limits.ts";
import { forEachLine } from "../support/lines.ts";
import { join } from "../support/paths.ts";
import { redactedJson } from "../support/secrets.ts";
import { tryJson } from "../support/values.ts";

// A journal is a run's answers, a JSON line each, written as they arrive.

/** The version of a skill that stands for running without it. */
export const NO_SKILL = "none";

const HeaderSchema = v.object({
  run: RunSchema,
  suiteHash: v.optional(v.string()),
  repeat: v.optional(v.number()),
  /** Which of several shards this is, such as `2/4`. */
  shard: v.optional(v.string()),
});

const EntrySchema = v.object({
  /** The hash of the version of the skill that ran. */
  skill: v.string(),
  task: v.string(),
  /** Counts the trials of this task on this version, from 0. */
  number: v.number(),
  /** Set for a trial that is no part of the run's pass rate. */
  extra: v.optional(v.boolean()),
  trial: TrialSchema,
});

const LineSchema = v.union([EntrySchema, HeaderSchema, v.object({ finished: v.literal(true) })]);

export type JournalHeader = v.InferOutput<typeof HeaderSchema>;
export type Entry = v.InferOutput<typeof EntrySchema>;

export interface JournalContents extends JournalHeader {
  entries: Entry[];
  finished: boolean;
}

/** Which of the skill, suite, agent and judge two parts of one run disagree on. */
export function differencesBetween(a: JournalHeader, b: JournalHeader): string[] {
  return Object.entries({
    skill: a.run.skillHash !== b.run.skillHash,
    suite: a.suiteHash !== b.suiteHash,
    agent: a.run.agent !== b.run.agent,
    judge: a.run.judge !== b.run.judge,
  }).filter(([, differs]) => differs).map(([what]) => what);
}

/** The journals of one member. */
export class Journals {
  readonly #root: string;
  readonly #dir: string;

  constructor(root: string, member: string) {
    this.#root = root;
    this.#dir = join(root, member);
  }

  /** Starts a journal. If it cannot be written, `warn` hears once and the run goes on. */
  start(head: JournalHeader, entries: Entry[], warn: (error: unknown) => void): Journal {
    return new Journal(warn, [head, ...entries], () => {
      ensureDirSync(this.#dir);
      const ignore = join(this.#root, ".gitignore");
      if (!isFile(ignore)) Deno.writeTextFileSync(ignore, "*\n");
      return Deno.openSync(this.#path(head.run.runId), {
        write: true,
        create: true,
        truncate: true,
      });
    });
  }

  /** Reads a journal, passing over a line that a crash left torn. */
  read(runId: string): JournalContents | undefined {
    if (!/^[\w-]+$/.test(runId)) return undefined;
    let head: JournalHeader | undefined;
    const entries: Entry[] = [];
    let finished = false;
    forEachLine(this.#path(runId), LIMITS.resultsBytes, (text) => {
      const { success, output: line } = v.safeParse(LineSchema, tryJson(text ?? ""));
      if (!success) return;
      if ("trial" in line) entries.push(line);
      else if ("run" in line) head = line;
      else finished = true;
    });
    return head && { ...head, entries, finished };
  }

  /** The journals, the one written to last first. */
  *latestFirst(): Generator<JournalContents> {
    if (!statOf(this.#dir)?.isDirectory) return;
    const files = entriesOf(this.#dir)
      .map(({ name }) => ({
        runId: name.replace(/\.jsonl$/, ""),
        time: Number(statOf(join(this.#dir, name))?.mtime),
      }));
    for (const { runId } of files.sort((a, b) => b.time - a.time)) {
      const contents = this.read(runId);
      if (contents) yield contents;
    }
  }

  remove(): void {
    if (statOf(this.#dir)) Deno.removeSync(this.#dir, { recursive: true });
  }

  #path(runId: string): string {
    return join(this.#dir, `${runId}.jsonl`);
  }
}

export class Journal {
  #file?: Deno.FsFile;
  readonly #warn: (error: unknown) => void;

  constructor(warn: (error: unknown) => void, first: unknown[], open: () => Deno.FsFile) {
    this.#warn = warn;
    try {
      this.#file = open();
    } catch (error) {
      warn(error);
    }
    this.#write(first);
  }

  add(entry: Entry): void {
    this.#write([entry]);
  }

  /** Marks the run as one that `--resume` has nothing to add to. */
  finish(): void {
    this.#write([{ finished: true }]);
  }

  #write(lines: unknown[]): void {
    if (!this.#file) return;
    try {
      writeAll(this.#file, lines.map((line) => `${redactedJson(line)}\n`).join(""));
    } catch (error) {
      this.#file = undefined;
      this.#warn(error);
    }
  }
}

/** A journal's run, with the trials that make up its pass rate. */
export function runIn({ run, entries }: JournalContents): Run {
  const own = Map.groupBy(entries.filter(({ extra }) => !extra), ({ task }) => task);
  const trialsOf = (fingerprint: string): Trial[] =>
    (own.get(fingerprint) ?? []).toSorted((a, b) => a.number - b.number).map(({ trial }) => trial);
  return {
    ...run,
    tasks: run.tasks.map((task) => ({
      ...task,
      trials: [...task.trials, ...trialsOf(task.fingerprint)],
    })),
  };
}
