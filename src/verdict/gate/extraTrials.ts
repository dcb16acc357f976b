import { type EvalRunRecord, type Noise, type Reruns, versionIdOf } from "../../evals/record.ts";
import { outcomeOf, type TaskRun } from "../../evals/run.ts";
import { isJudged, type JudgedTrial, type Trial } from "../../evals/trial.ts";
import { byFingerprint, type CheckRef, type Tally } from "../rates.ts";
import type { Version } from "./past.ts";

/** Runs one fresh trial of a task. */
export type RunTrial = (fingerprint: string) => Promise<Trial>;

/** Why an old version cannot be tried. */
export type NoOldVersion = "old-version-missing" | "command-ignores-skill" | "same-version";

/** The caller's means of running extra trials, so that the gate does no I/O of its own. */
export interface TrialSource {
  concurrency: number;
  current: RunTrial;
  /** Prepares the version of the skill that `run` tested, or says why that is not possible. */
  on(run: EvalRunRecord): Promise<RunTrial | NoOldVersion>;
  /**
   * A random number in [0, 1). A resumed run gets the same numbers again, so it asks for the same
   * trials and can reuse the stored ones.
   */
  random(): number;
  /**
   * Starts at 1, and grows by one with each `--resume`. The limits on trials are multiplied by it.
   */
  attempt: number;
  /** How many runs of this command place bets, including this one. See `ErrorBudget`. */
  rivals(): Promise<number>;
}

/** A trial to run. It uses the current version of the skill, unless `old` is set. */
export interface TrialRequest {
  fingerprint: string;
  old?: Version;
}

/** Thrown when errors, or the limit on calls, end a test before it has an answer. */
export class CutShort extends Error {
  override name = "CutShort";
}

export class CannotRunOld extends Error {
  override name = "CannotRunOld";
  constructor(readonly why: NoOldVersion) {
    super(why);
  }
}

/** After this many errors in a row on one version, no more trials of it are started. */
const MOST_ERRORS = 6;

/**
 * The key for trials of the current version. The version's id would not do: an unchanged skill is
 * its own old version, and its retries must not be counted on the old side.
 */
const THIS_VERSION = "this";

export function passedIn(trial: JudgedTrial, check?: number): boolean {
  return (check === undefined ? trial : trial.checks[check]).passed;
}

/** Runs and keeps the extra trials of one run, on every version. Only judged trials are kept. */
export class ExtraTrials {
  readonly source?: TrialSource;
  readonly #version: string;
  readonly #own: Map<string, TaskRun>;
  readonly #judged = new Map<string, Map<string, JudgedTrial[]>>();
  readonly #opened = new Map<string, { version: Version; run: RunTrial | NoOldVersion }>();
  readonly #errorsInARow = new Map<string, number>();
  /** How many extra trials were judged. */
  count = 0;
  /**
   * What differed between two trials of one task on one version: the grades, or only the wording.
   */
  noise?: Noise;
  /** The last error on an old version, and the last on the current one. */
  readonly errors: { old?: string; current?: string } = {};

  /** `tasks` holds the run's original trials. Without a `source`, no extra trial can be run. */
  constructor(run: EvalRunRecord, tasks: TaskRun[], source?: TrialSource) {
    this.source = source;
    this.#version = versionIdOf(run) ?? "";
    this.#own = byFingerprint({ tasks });
    for (const { trials } of tasks) this.#lookForNoise(trials);
  }

  /** Runs several trials at once, starting them in the order given. Throws `CutShort` on errors. */
  async runWave(wave: TrialRequest[]): Promise<JudgedTrial[]> {
    const runs: RunTrial[] = [];
    for (const { old } of wave) runs.push(old ? await this.open(old) : this.source!.current);
    const started = wave.map((wanted, i) => this.#untilJudged(wanted, runs[i]));
    // If one trial throws, the others must still end before the gate goes on.
    await Promise.allSettled(started);
    const trials = await Promise.all(started);
    wave.forEach((wanted, i) => trials[i] && this.#keep(wanted, trials[i]));
    if (!trials.every((trial) => trial !== undefined)) throw new CutShort();
    return trials;
  }

  /**
   * Adds the trials that `--against` already ran on an old version. They are evidence like any
   * other, but `count` leaves them out.
   */
  adopt(old: Version, tasks: TaskRun[]): void {
    const judged = tasks.map(({ fingerprint, trials }) =>
      [fingerprint, trials.filter(isJudged)] as const
    );
    this.#judged.set(old.id, new Map(judged));
  }

  /** Prepares an old version for trials, once. Throws `CannotRunOld` if it cannot be run. */
  async open(version: Version): Promise<RunTrial> {
    const run = this.#opened.get(version.id)?.run ?? await this.source!.on(version.run);
    this.#opened.set(version.id, { version, run });
    if (typeof run === "string") throw new CannotRunOld(run);
    return run;
  }

  /** The extra trials of a task on `old`, or on the current version if `old` is not set. */
  of({ fingerprint, old }: TrialRequest): JudgedTrial[] {
    return this.#judged.get(old?.id ?? THIS_VERSION)?.get(fingerprint) ?? [];
  }

  tally({ fingerprint, check }: CheckRef, old?: Version): Tally {
    const trials = this.of({ fingerprint, old });
    return {
      passes: trials.filter((trial) => passedIn(trial, check)).length,
      trials: trials.length,
    };
  }

  /** The old versions that a test asked for, whether or not they could be run. */
  get oldVersions(): Version[] {
    return [...this.#opened.values()].map(({ version }) => version);
  }

  /** The extra trials in the form that the history stores, so that later runs can reuse them. */
  reruns(): Reruns[] {
    return [...this.#judged].filter(([, tasks]) => tasks.size > 0).map(([version, tasks]) => ({
      version: version === THIS_VERSION ? this.#version : version,
      tasks: [...tasks].map(([fingerprint, trials]) =>
        outcomeOf({ ...this.#own.get(fingerprint)!, timeouts: undefined, trials })
      ),
    }));
  }

  /**
   * Repeats a trial on the same version until it is judged. If errors were simply dropped, the
   * version with fewer errors would be seen more often, and the coin would no longer be fair.
   */
  async #untilJudged(
    { fingerprint, old }: TrialRequest,
    run: RunTrial,
  ): Promise<JudgedTrial | undefined> {
    const id = old?.id ?? THIS_VERSION;
    while ((this.#errorsInARow.get(id) ?? 0) < MOST_ERRORS) {
      const trial = await run(fingerprint);
      this.#errorsInARow.set(id, isJudged(trial) ? 0 : (this.#errorsInARow.get(id) ?? 0) + 1);
      if (isJudged(trial)) return trial;
      this.errors[old ? "old" : "current"] = trial.error;
    }
  }

  #keep(wanted: TrialRequest, trial: JudgedTrial): void {
    const { fingerprint, old } = wanted;
    const id = old?.id ?? THIS_VERSION;
    const trials = [...this.of(wanted), trial];
    this.#judged.set(id, (this.#judged.get(id) ?? new Map()).set(fingerprint, trials));
    this.#lookForNoise([old ? trials[0] : this.#own.get(fingerprint)!.trials[0], trial]);
    this.count++;
  }

  #lookForNoise(trials: Trial[]): void {
    const [first, ...rest] = trials.filter(isJudged);
    const hasSameGrades = ({ passed, checks }: JudgedTrial): boolean =>
      passed === first.passed && checks.every(({ passed }, i) => passed === first.checks[i].passed);
    if (!rest.every(hasSameGrades)) this.noise = "grades";
    else if (rest.some(({ answer }) => answer !== first.answer)) this.noise ??= "wording";
  }
}
