import { type EvalRunRecord, type Noise, type Reruns, versionIdOf } from "../../evals/record.ts";
import { outcomeOf, type TaskRun } from "../../evals/run.ts";
import { isJudged, type JudgedTrial, type Trial } from "../../evals/trial.ts";
import type { Tally } from "../rates.ts";
import type { Version } from "./past.ts";
import { byFingerprint, type Unit } from "./units.ts";

/** Runs one fresh trial of a task. */
export type RunTrial = (fingerprint: string) => Promise<Trial>;

/** Why an old version cannot be tried. */
export type NoOldVersion = "old-version-missing" | "command-ignores-skill" | "same-version";

/** How the gate runs extra trials. It does no I/O of its own. */
export interface TrialSource {
  concurrency: number;
  current: RunTrial;
  /** Gets the version that a run tested ready for trials. */
  on(run: EvalRunRecord): Promise<RunTrial | NoOldVersion>;
  /** Tosses the coins. A resumed run gets the same numbers again, and so retraces its trials. */
  random(): number;
  /** 1, and one more for each `--resume`. Each attempt adds to the limit on trials. */
  attempt: number;
  /** Waits to learn how many of the command's runs, this one included, share the error budget. */
  rivals(): Promise<number>;
}

/** A trial to run: of this version of the skill, unless `old` is set. */
export interface Wanted {
  fingerprint: string;
  old?: Version;
}

/** Errors, or the limit on calls, ended a test before it was settled. */
export class CutShort extends Error {
  override name = "CutShort";
}

export class CannotRunOld extends Error {
  override name = "CannotRunOld";
  constructor(readonly why: NoOldVersion) {
    super(why);
  }
}

/** After this many errors in a row on one version, it is taken to be out of order. */
const MOST_ERRORS = 6;

/** An unchanged skill is compared with its own record, which its fresh trials must not join. */
const THIS_VERSION = "this";

export function passedIn(trial: JudgedTrial, check?: number): boolean {
  return (check === undefined ? trial : trial.checks[check]).passed;
}

/** The extra trials of one run, on every version. An error is never among them. */
export class ExtraTrials {
  readonly source?: TrialSource;
  readonly #version: string;
  readonly #own: Map<string, TaskRun>;
  readonly #judged = new Map<string, Map<string, JudgedTrial[]>>();
  readonly #opened = new Map<string, { version: Version; run: RunTrial | NoOldVersion }>();
  readonly #errorsInARow = new Map<string, number>();
  /** How many were judged. */
  count = 0;
  /** How two trials of one task on one version were seen to differ, if they were. */
  noise?: Noise;
  /** The last error on each side. */
  readonly errors: { old?: string; current?: string } = {};

  /** `tasks` holds the run's own trials. */
  constructor(run: EvalRunRecord, tasks: TaskRun[], source?: TrialSource) {
    this.source = source;
    this.#version = versionIdOf(run) ?? "";
    this.#own = byFingerprint({ tasks });
    for (const { trials } of tasks) this.#lookForNoise(trials);
  }

  /** Runs a wave of trials at once, starting them in the order given. */
  async gather(wave: Wanted[]): Promise<JudgedTrial[]> {
    const runs: RunTrial[] = [];
    for (const { old } of wave) runs.push(old ? await this.open(old) : this.source!.current);
    const trials = await Promise.all(wave.map((wanted, i) => this.#untilJudged(wanted, runs[i])));
    wave.forEach((wanted, i) => trials[i] && this.#keep(wanted, trials[i]));
    if (!trials.every((trial) => trial !== undefined)) throw new CutShort();
    return trials;
  }

  /** Takes in the trials that an old version has run beside this run. They are fresh, but not extra. */
  adopt(old: Version, tasks: TaskRun[]): void {
    const judged = tasks.map(({ fingerprint, trials }) =>
      [fingerprint, trials.filter(isJudged)] as const
    );
    this.#judged.set(old.id, new Map(judged));
  }

  /** Throws `CannotRunOld` unless trials of this version can be had. */
  async open(version: Version): Promise<RunTrial> {
    const run = this.#opened.get(version.id)?.run ?? await this.source!.on(version.run);
    this.#opened.set(version.id, { version, run });
    if (typeof run === "string") throw new CannotRunOld(run);
    return run;
  }

  /** The extra trials of a task on an old version, or else on this one. */
  of({ fingerprint, old }: Wanted): JudgedTrial[] {
    return this.#judged.get(old?.id ?? THIS_VERSION)?.get(fingerprint) ?? [];
  }

  tally({ fingerprint, check }: Unit, old?: Version): Tally {
    const trials = this.of({ fingerprint, old });
    return {
      passes: trials.filter((trial) => passedIn(trial, check)).length,
      trials: trials.length,
    };
  }

  /** The old versions that were to be tried. */
  get oldVersions(): Version[] {
    return [...this.#opened.values()].map(({ version }) => version);
  }

  /** As the history keeps them, so that no later run pays for them again. */
  reruns(): Reruns[] {
    return [...this.#judged].filter(([, tasks]) => tasks.size > 0).map(([version, tasks]) => ({
      version: version === THIS_VERSION ? this.#version : version,
      tasks: [...tasks].map(([fingerprint, trials]) =>
        outcomeOf({ ...this.#own.get(fingerprint)!, timeouts: undefined, trials })
      ),
    }));
  }

  /**
   * A trial that errs is repeated on the same version. To drop it would bias a blind trial's coin
   * toward the version that errs less.
   */
  async #untilJudged(
    { fingerprint, old }: Wanted,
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

  #keep(wanted: Wanted, trial: JudgedTrial): void {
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
