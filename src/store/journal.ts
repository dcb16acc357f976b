import { ensureDirSync } from "@std/fs/ensure-dir";
import * as v from "valibot";
import { versionIdOf } from "../evals/record.ts";
import { type Run, RunSchema } from "../evals/run.ts";
import { type Spent, SpentSchema } from "../evals/spent.ts";
import {
  abridged,
  isJudged,
  LimitSchema,
  type Trial,
  type TrialEntry,
  TrialEntrySchema,
} from "../evals/trial.ts";
import { entriesOf, statOf } from "../support/files.ts";
import { keepOutOfGit } from "../support/ignored.ts";
import { LIMITS } from "../support/limits.ts";
import { forEachLine, indexLines } from "../support/lines.ts";
import { join } from "../support/paths.ts";
import type { Secrets } from "../support/secrets.ts";
import { tryJson } from "../support/values.ts";

// A journal is a run's answers and transcripts, a JSON line each, written as they arrive.

const OverrunSchema = v.object({
  task: v.string(),
  limit: LimitSchema,
  /** What the limit was; nothing if it was the provider's own. */
  value: v.optional(v.number()),
});

/** A try in which the agent ran into a limit. */
export type Overrun = v.InferOutput<typeof OverrunSchema>;

/** What the agent had beside its prompts, which `regrade` must know. */
const GivenSchema = v.object({
  /** The hash of each task's setup, in the order of the run's tasks. */
  setups: v.array(v.string()),
  abilities: v.object({
    workspace: v.boolean(),
    shell: v.boolean(),
    offers: v.optional(v.boolean()),
  }),
  allowShell: v.optional(v.boolean()),
  skillHome: v.optional(v.string()),
});

const HeaderSchema = v.object({
  run: RunSchema,
  given: v.optional(GivenSchema),
  suiteHash: v.optional(v.string()),
  repeat: v.optional(v.number()),
  /** Which of several shards this is, such as `2/4`. */
  shard: v.optional(v.string()),
  /** Set if it holds the trials of a search, and is no run of the suite. */
  search: v.optional(v.picklist(["blame", "coverage"])),
  limits: v.optional(v.object({ timeout: v.number(), maxTokens: v.optional(v.number()) })),
  /** Those of the runs that this one resumes. */
  overruns: v.optional(v.array(OverrunSchema)),
  /** The seed of the gate's coins, and how many times the run has been started or resumed. */
  gate: v.optional(v.object({ seed: v.number(), attempt: v.number() })),
  /** What the run had taken when this part began. Later lines bring it up to date. */
  spent: v.optional(SpentSchema),
});

const LineSchema = v.union([
  TrialEntrySchema,
  HeaderSchema,
  v.object({ spent: SpentSchema }),
  v.object({ finished: v.literal(true) }),
]);

export type JournalHeader = v.InferOutput<typeof HeaderSchema>;

export interface JournalContents extends JournalHeader {
  entries: TrialEntry[];
  finished: boolean;
}

export interface Journal {
  add(entry: TrialEntry): void;
  /** Keeps the running total, so that a trial that a kill cuts short still counts. */
  tally(spent: Spent): void;
  /** Marks the run as one that `--resume` has nothing to add to. */
  finish(): void;
}

interface JournalOptions {
  header: JournalHeader;
  secrets: Secrets;
  /** The id of an earlier run, whose judged trials this one takes over. */
  resumes?: string;
  /** Hears once if the journal cannot be written. The run goes on. */
  onError(error: unknown): void;
}

/** Which of the skill, suite, agent and judge two parts of one run disagree on. */
export function differencesBetween(a: JournalHeader, b: JournalHeader): string[] {
  return Object.entries({
    skill: versionIdOf(a.run) !== versionIdOf(b.run),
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

  start({ header, secrets, resumes, onError }: JournalOptions): Journal {
    const { runId } = header.run;
    let isBroken = false;
    const attempt = (write: () => void): void => {
      try {
        if (!isBroken) write();
      } catch (error) {
        isBroken = true;
        onError(error);
      }
    };
    // No file is held open, so any number of skills can run at once.
    const write = (line: unknown, append = true): void =>
      attempt(() =>
        Deno.writeTextFileSync(this.#path(runId), `${secrets.redactedJson(line)}\n`, { append })
      );

    attempt(() => {
      ensureDirSync(this.#dir);
      keepOutOfGit(this.#root);
    });
    if (resumes !== runId) {
      write(header, false);
      if (resumes) this.read(resumes, (entry) => void (isJudged(entry.trial) && write(entry)));
    }
    return {
      add: write,
      tally: (spent) => write({ spent }),
      finish: () => write({ finished: true }),
    };
  }

  /**
   * Reads a journal, passing over a line that a crash left torn. It may be
   * large, so `keep` says what to hold on to of each trial. With `reread` it can
   * have the whole trial again later.
   */
  read(
    runId: string,
    keep: (entry: TrialEntry, reread: () => Trial) => TrialEntry | undefined,
  ): JournalContents | undefined {
    if (!/^[\w-]+$/.test(runId)) return undefined;
    let header: JournalHeader | undefined;
    const entries: TrialEntry[] = [];
    let finished = false;
    const path = this.#path(runId);
    let lineAt: ((index: number) => string) | undefined;
    const trialAt = (index: number): Trial =>
      v.parse(TrialEntrySchema, tryJson((lineAt ??= indexLines(path))(index))).trial;
    let count = 0;
    forEachLine(path, LIMITS.resultsBytes, (text) => {
      const index = count++;
      const { success, output: line } = v.safeParse(LineSchema, tryJson(text ?? ""));
      if (!success) return;
      if ("trial" in line) {
        const kept = keep(line, () => trialAt(index));
        if (kept) entries.push(kept);
      } else if ("run" in line) header = line;
      else if ("spent" in line) header &&= { ...header, spent: line.spent };
      else finished = true;
    });
    return header && { ...header, entries, finished };
  }

  /**
   * Reads the trials of a run's pass rate without their texts, so that memory does not grow with
   * the answers. `whole` reads one again in full.
   */
  readAbridged(
    runId: string,
    isWanted: (entry: TrialEntry) => boolean = () => true,
  ): { journal?: JournalContents; whole(trial: Trial): Trial } {
    const rereads = new Map<Trial, () => Trial>();
    const journal = this.read(runId, (entry, reread) => {
      if (entry.extra || !isWanted(entry)) return undefined;
      const trial = abridged(entry.trial, 0);
      rereads.set(trial, reread);
      return { ...entry, trial };
    });
    return { journal, whole: (trial) => rereads.get(trial)?.() ?? trial };
  }

  /** The runs that have a journal, the one written to last first. */
  latestFirst(): { runId: string; time: number }[] {
    if (!statOf(this.#dir)?.isDirectory) return [];
    return entriesOf(this.#dir).map(({ name }) => ({
      runId: name.replace(/\.jsonl$/, ""),
      time: Number(statOf(join(this.#dir, name))?.mtime),
    })).sort((a, b) => b.time - a.time);
  }

  remove(): void {
    if (statOf(this.#dir)) Deno.removeSync(this.#dir, { recursive: true });
  }

  #path(runId: string): string {
    return join(this.#dir, `${runId}.jsonl`);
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
