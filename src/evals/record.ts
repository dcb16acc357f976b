import { highest } from "../support/numbers.ts";
import type { Spent } from "./spent.ts";

/**
 * How a run ended. It is `inconclusive` if errors stopped the extra trials that check a drop. It is
 * `undecided` if those trials reached their limit while harm was likely, but not yet proven.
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

/** Whether a run needs more extra trials for a verdict. `--resume` runs them. */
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
  /** The attempts that timed out, including those before a `--resume`. */
  readonly timeouts?: number;
}

/** The extra trials of one version of the skill. */
export interface Reruns {
  readonly version: string;
  readonly tasks: readonly TaskOutcome[];
}

/** A break that extra trials proved. It may be within the threshold, and so no regression. */
export interface Confirmation {
  /** The cause. `stays-broken` means that it was not an edit. Only 0.1.0 wrote `outlier`. */
  by: "edit" | "stays-broken" | "unexplained" | "outlier";
  /** What the run was compared with: the key of a run, or `ref:` and the version at a git ref. */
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

/** The mean cost of a trial. Extra trials are not counted. */
export interface TrialCost {
  agentTokens: number;
  /** `tokens` and `costUsd` cover both the agent and the judge. */
  tokens: number;
  costUsd: number | null;
}

/** Names the history of one skill (the `member`) on one suite. */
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
  /** Also covers tracked dot-files, executable bits, and the files elsewhere that they link to. */
  versionHash?: string;
  /** The skill's folder, from the project root. */
  skillPath?: string;
  suitePath?: string;
  agent?: string;
  judge?: string;
  commit?: string;
  /** The user's label for the run. */
  note?: string;
  /** True if this run was one of several that one command ran to compare models. */
  compared?: boolean;
  /** The tasks that could not be judged. */
  errorCount?: number;
  /** How many of those passed before, but are missing from the results that were imported. */
  goneCount?: number;
  /** Set when tasks, or the check of a drop, ended in errors. */
  incomplete?: boolean;
  /** Set when `--only` or `--tag` left tasks out. */
  narrowed?: boolean;
  tasks?: readonly TaskOutcome[];
  /** The total cost of the run, including its extra trials and the work before a `--resume`. */
  spent?: Spent;
  perTrial?: TrialCost;
  verdict?: Verdict;
  confirmed?: Confirmation;
  /** Set if fresh passes cleared the break that an earlier run of this version had proved. */
  cleared?: boolean;
  /** For a regression under `--changed`, the version at the merge base. */
  base?: VersionPlace & { name: string };
  /** Set if extra trials ran a committed version in place of one that was lost. It says which. */
  standIn?: string;
  /** The `GRADING` of the release that ran it. */
  grading?: number;
  noise?: Noise;
  reruns?: readonly Reruns[];
  /** The history that this one carries on, from before the skill or the suite was renamed. */
  continues?: HistoryName;
  /** Makes this line an acceptance, not a run: the key of the run accepted. */
  accepts?: string;
  /** With `accepts`, the keys of the runs that later runs are no longer compared with. */
  supersedes?: readonly string[];
  /** If there are too many superseded runs to list, this gives the older ones as a range. */
  supersedesSpan?: { first: string; last: string; count: number };
}

/** The version of the stored files' format. In format 1, snapshots were committed. */
export const FORMAT = 2;

/** Rises whenever a release changes its prompts or its grading, since that can move pass rates. */
export const GRADING = 2;

/** Releases 0.1.0 and 0.2.0 did not record `grading`. Of the two, only 0.2.0 recorded `spent`. */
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

/** How other lines refer to a run. Lines from other tools have no id, so their time is used. */
export function keyOf(run: EvalRunRecord): string {
  return run.runId ?? run.timestamp;
}

/** Who ran the tasks, and who judged them. */
export type Models = Pick<EvalRunRecord, "agent" | "judge">;

/**
 * Whether two runs had the same agent and judge. A run that names no agent matches every agent. A
 * run with no judge matches every judge, since it lacks one only because its suite needed none.
 */
export function sameSeries(a: Models, b: Models): boolean {
  return (a.agent === b.agent || a.agent === undefined || b.agent === undefined) &&
    (a.judge === b.judge || a.judge === undefined || b.judge === undefined);
}

export type Hashes = Pick<EvalRunRecord, "skillHash" | "versionHash">;

/** Where a version's files can be found again. */
export type VersionPlace = Hashes & Pick<EvalRunRecord, "skillPath" | "commit">;

/** The hash that identifies a run's version of the skill. An imported run has none. */
export function versionIdOf({ versionHash, skillHash }: Hashes): string | undefined {
  return versionHash ?? skillHash;
}

/** Whether two runs tested the same version. Lines of 0.1.0 have only `skillHash` to go by. */
export function isSameVersion(a: Hashes, b: Hashes): boolean {
  return a.skillHash !== undefined && a.skillHash === b.skillHash &&
    (a.versionHash === b.versionHash || !a.versionHash || !b.versionHash);
}

/** The best run: the latest complete one with the highest pass rate. */
export function bestRun(runs: EvalRunRecord[]): EvalRunRecord | undefined {
  return highest(runs, (run) => isComplete(run) ? run.passRate : undefined);
}

/** The fingerprints of all the tasks that these runs had. */
export function fingerprintsIn(runs: EvalRunRecord[]): Set<string> {
  const fingerprints = new Set<string>();
  for (const { tasks = [] } of runs) for (const task of tasks) fingerprints.add(task.fingerprint);
  return fingerprints;
}
