import { highest } from "../support/numbers.ts";
import type { Spent } from "./spent.ts";

/**
 * How a run ended. `inconclusive`: errors cut the check of a drop short. `undecided`: its trials ran
 * out while harm was likely, but not proven.
 */
export type Verdict =
  | "first-run"
  | "pass"
  | "noise"
  | "regression"
  | "inconclusive"
  | "undecided"
  | "incomplete"
  | "narrowed";

/** Whether the gate has more to do on a run, which `--resume` goes on with. */
export function isUnfinished(verdict: Verdict | undefined): boolean {
  return verdict === "inconclusive" || verdict === "undecided";
}

/** How one task did in one run. */
export interface TaskOutcome {
  readonly id: string;
  /** Identifies the task across runs: its input and all that grades it. */
  readonly fingerprint: string;
  readonly passes: number;
  /** The trials that were judged; 0 if every one ended in an error. */
  readonly trials: number;
  /** For each of the task's checks, the trials that passed it. */
  readonly checks?: readonly number[];
  /** The tries that timed out, before `--resume` too. */
  readonly timeouts?: number;
}

/** The extra trials of one version of the skill. */
export interface Reruns {
  readonly version: string;
  readonly tasks: readonly TaskOutcome[];
}

/** A break that extra trials proved. It may be within the threshold, and so no regression. */
export interface Confirmation {
  /** `stays-broken`: by something other than an edit. Only 0.1.0 wrote `outlier`. */
  by: "edit" | "stays-broken" | "unexplained" | "outlier";
  /** What it fell below: the key of a run, or `ref:` and the version at a git ref. */
  below?: string;
  /** The drop when it was first confirmed. */
  drop: number;
  /** The fingerprints of the broken tasks; none if the suite is down as a whole. */
  tasks: readonly string[];
  /** For each of those, the index of its broken check, or null for the task as a whole. */
  checks?: readonly (number | null)[];
}

/** How two trials of one task on one version were seen to differ. */
export type Noise = "wording" | "grades";

/** What one trial of a run's pass rate took, on average. */
export interface TrialCost {
  agentTokens: number;
  /** These two include the judge's share. */
  tokens: number;
  costUsd: number | null;
}

/** What the runs of one skill on one suite are kept under. */
export interface HistoryName {
  member: string;
  suiteName: string;
}

/** One recorded run: a line of the history. Only the first eight are required. */
export interface EvalRunRecord {
  /** The skill's version, or `0.0.0`. */
  version: string;
  timestamp: string;
  member: string;
  suiteName: string;
  /** From 0 to 1, or -1 if no task could be judged. */
  passRate: number;
  aggregate: Record<string, number>;
  taskCount: number;
  /** The sum of the tasks' durations. */
  durationMs: number;

  format?: number;
  runId?: string;
  /** Covers the content of the files in the skill's folder. */
  skillHash?: string;
  /** Also covers their executable bits, and the files elsewhere that they link to. */
  versionHash?: string;
  /** The skill's folder, from the project root. */
  skillPath?: string;
  suitePath?: string;
  agent?: string;
  judge?: string;
  commit?: string;
  /** The user's label for the run. */
  note?: string;
  /** Set when its model was one of several that one command ran. */
  compared?: boolean;
  /** The tasks that could not be judged. */
  errorCount?: number;
  /** Those among them that passed before, and that another harness's results now lack. */
  goneCount?: number;
  /** Set when tasks, or the check of a drop, ended in errors. */
  incomplete?: boolean;
  /** Set when `--only` or `--tag` left tasks out. */
  narrowed?: boolean;
  tasks?: readonly TaskOutcome[];
  /** All that the run took, with its extra trials and its parts before `--resume`. */
  spent?: Spent;
  perTrial?: TrialCost;
  verdict?: Verdict;
  confirmed?: Confirmation;
  /** Set if fresh passes cleared the break that an earlier run of this version had proved. */
  cleared?: boolean;
  /** For a regression under `--changed`, the version at the merge base. */
  base?: VersionPlace & { name: string };
  /** The `GRADING` of the release that ran it. */
  grading?: number;
  noise?: Noise;
  reruns?: readonly Reruns[];
  /** The history that this one carries on, from before the skill or the suite was renamed. */
  continues?: HistoryName;
  /** Makes this line an acceptance, not a run: the key of the run accepted. */
  accepts?: string;
  /** With `accepts`, the keys of the runs that no longer set the bar. */
  supersedes?: readonly string[];
  /** Older such runs, too many to name: the keys of the first and the last, and their number. */
  supersedesSpan?: { first: string; last: string; count: number };
}

/** The version of the history line's format. */
export const FORMAT = 1;

/** Rises whenever a release changes its prompts or its grading, since that can move pass rates. */
export const GRADING = 2;

/** Lines did not say this at first. 0.1.0's are told from 0.2.0's by their lack of `spent`. */
export function gradingOf({ grading, spent }: EvalRunRecord): number {
  return grading ?? (spent ? 2 : 1);
}

/** Whether a run may be the best, a baseline, or count toward convergence. */
export function isComplete(run: EvalRunRecord): boolean {
  return run.passRate >= 0 && !run.incomplete && !run.narrowed;
}

/** The complete runs, newest first. Most questions need only the last few. */
export function* completeFromLast(runs: EvalRunRecord[]): Generator<EvalRunRecord> {
  for (let i = runs.length - 1; i >= 0; i--) {
    if (isComplete(runs[i])) yield runs[i];
  }
}

/** The last `count` complete runs, oldest first. */
export function lastComplete(runs: EvalRunRecord[], count: number): EvalRunRecord[] {
  const last: EvalRunRecord[] = [];
  for (const run of completeFromLast(runs)) {
    if (last.length >= count) break;
    last.push(run);
  }
  return last.reverse();
}

/** What an acceptance points at. Lines from other tools have no id. */
export function keyOf(run: EvalRunRecord): string {
  return run.runId ?? run.timestamp;
}

/** Who ran the tasks, and who judged them. */
export type Models = Pick<EvalRunRecord, "agent" | "judge">;

/**
 * Whether two runs had the same agent and judge. One that names no agent goes with
 * any. So does one with no judge, since only its suite decided that it needed none.
 */
export function sameSeries(a: Models, b: Models): boolean {
  return (a.agent === b.agent || a.agent === undefined || b.agent === undefined) &&
    (a.judge === b.judge || a.judge === undefined || b.judge === undefined);
}

export type Hashes = Pick<EvalRunRecord, "skillHash" | "versionHash">;

/** Where a version's files can be found again. */
export type VersionPlace = Hashes & Pick<EvalRunRecord, "skillPath" | "commit">;

/** What tells a run's version of the skill from others; nothing for another harness's run. */
export function versionIdOf({ versionHash, skillHash }: Hashes): string | undefined {
  return versionHash ?? skillHash;
}

/** Whether two runs had one version, as far as their lines tell. 0.1.0's have one hash only. */
export function isSameVersion(a: Hashes, b: Hashes): boolean {
  return a.skillHash !== undefined && a.skillHash === b.skillHash &&
    (a.versionHash === b.versionHash || !a.versionHash || !b.versionHash);
}

/** The best run: the latest complete one with the highest pass rate. */
export function bestRun(runs: EvalRunRecord[]): EvalRunRecord | undefined {
  return highest(runs, (run) => isComplete(run) ? run.passRate : undefined);
}
