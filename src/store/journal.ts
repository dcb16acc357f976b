import { ensureDirSync } from "@std/fs/ensure-dir";
import * as v from "valibot";
import { versionIdOf } from "../evals/record.ts";
import { type Run, RunSchema } from "../evals/run.ts";
import { NOTHING_SPENT, type Spent, SpentSchema, UNKNOWN_SPENT } from "../evals/spent.ts";
import {
  abridged,
  isJudged,
  LimitSchema,
  type Trial,
  type TrialEntry,
  TrialEntrySchema,
} from "../evals/trial.ts";
import { entriesOf, statOf, writeAll } from "../support/files.ts";
import { keepOutOfGit } from "../support/ignored.ts";
import { LIMITS } from "../support/limits.ts";
import { forEachLine, indexLines } from "../support/lines.ts";
import { join } from "../support/paths.ts";
import type { Secrets } from "../support/secrets.ts";
import { tryJson } from "../support/values.ts";

// A journal holds a run's answers and transcripts. Each is written as a JSON line when it arrives,
// so that `--resume` can go on after a crash.

const OverrunSchema = v.object({
  task: v.string(),
  limit: LimitSchema,
  /** What the limit was, or undefined if it was the provider's own. */
  value: v.optional(v.number()),
});

/** An attempt in which the agent ran into a limit. */
export type Overrun = v.InferOutput<typeof OverrunSchema>;

/**
 * What the agent was given besides its prompts. `regrade` needs it to tell which checks can run.
 */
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
  /** The overruns of the earlier runs that this one resumes. */
  overruns: v.optional(v.array(OverrunSchema)),
  /**
   * The seed of the gate's random choices, and how many times the run has been started or resumed.
   */
  gate: v.optional(v.object({ seed: v.number(), attempt: v.number() })),
  /** What the run had cost when this journal began. Later lines update the total. */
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
  spent: Spent;
  /** Set if release 0.1.0 ran an agent CLI for it. That release did not isolate the CLI. */
  predatesIsolation: boolean;
}

export interface Journal {
  add(entry: TrialEntry): void;
  /** Writes the cost so far, so that it is not lost if the process is killed during a trial. */
  tally(spent: Spent): void;
  /** Keeps the file open until `work` ends, which saves opening it for every line. */
  keepOpenDuring<T>(work: () => Promise<T>): Promise<T>;
  /** Marks the run as one that `--resume` has nothing to add to. */
  finish(): void;
}

interface JournalOptions {
  header: JournalHeader;
  secrets: Secrets;
  /** The id of an earlier run, whose judged trials this one takes over. */
  resumes?: string;
  /** Called once if the journal cannot be written. The run goes on. */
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

/** Any number of skills can run at once, but a process may hold only so many files open. */
const MOST_OPEN_JOURNALS = 4;
const openJournals = new Set<Deno.FsFile>();

/** The journals of one skill. */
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
    const path = this.#path(runId);
    let file: Deno.FsFile | undefined;
    const write = (line: unknown, append = true): void =>
      attempt(() => {
        const text = `${secrets.redactedJson(line)}\n`;
        if (file) writeAll(file, text);
        else Deno.writeTextFileSync(path, text, { append });
      });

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
      async keepOpenDuring(work) {
        if (openJournals.size < MOST_OPEN_JOURNALS) {
          attempt(() => openJournals.add(file = Deno.openSync(path, { append: true })));
        }
        try {
          return await work();
        } finally {
          if (file && openJournals.delete(file)) file.close();
          file = undefined;
        }
      },
      finish: () => write({ finished: true }),
    };
  }

  /**
   * Reads a journal, and skips a line that a crash left incomplete. A journal may be large, so
   * `keep` chooses what to hold in memory of each trial. `reread` gives the whole trial again
   * later.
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
    let judgedCount = 0;
    let lacksTranscript = false;
    forEachLine(path, LIMITS.resultsBytes, (text) => {
      const index = count++;
      const { success, output: line } = v.safeParse(LineSchema, tryJson(text ?? ""));
      if (!success) return;
      if ("trial" in line) {
        if (isJudged(line.trial)) {
          judgedCount++;
          lacksTranscript ||= line.trial.transcript === undefined;
        }
        const kept = keep(line, () => trialAt(index));
        if (kept) entries.push(kept);
      } else if ("run" in line) header = line;
      else if ("spent" in line) header &&= { ...header, spent: line.spent };
      else finished = true;
    });
    if (!header) return undefined;

    // Release 0.1.0 kept no running total and no transcripts. The second is the only way to tell
    // its runs of an agent CLI from today's, since their labels are the same.
    const { run, spent } = header;
    const usedCli = [run.agent, run.judge].some((label) => label?.startsWith("cli:"));
    return {
      ...header,
      entries,
      finished,
      spent: spent ?? (judgedCount > 0 ? { ...UNKNOWN_SPENT, calls: judgedCount } : NOTHING_SPENT),
      predatesIsolation: usedCli && lacksTranscript,
    };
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

  /** The runs that have a journal, starting with the most recently written. */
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
