import type { Noise, Reruns, TaskOutcome } from "../../evals/record.ts";
import { outcomeOf, type TaskRun } from "../../evals/run.ts";
import { isJudged, type JudgedTrial, type Trial } from "../../evals/trial.ts";
import type { Side } from "../weighing/weigh.ts";

/** One version of the skill, and the way to run a fresh trial of a task on it. */
export interface Runnable {
  version: string;
  side: Side;
  run(fingerprint: string): Promise<Trial>;
}

/** Errors, or the limit on calls, ended a check before it was settled. */
export class CutShort extends Error {
  override name = "CutShort";
}

/** A check goes on through this many errors, and one more for every ten trials. */
const ERRORS_ALLOWED = 3;

/** The extra trials of one run, on every version. An error is never among them. */
export class Evidence {
  readonly #own: Map<string, TaskRun>;
  readonly #versions = new Map<string, Map<string, JudgedTrial[]>>();
  #errorCount = 0;
  /** How many were judged. */
  count = 0;
  /** How two trials of one task on one version were seen to differ, if they were. */
  noise?: Noise;
  /** The last error on each side. */
  readonly errors: Partial<Record<Side, string>> = {};

  /** `tasks` holds the run's own trials. */
  constructor(tasks: TaskRun[]) {
    this.#own = new Map(tasks.map((task) => [task.fingerprint, task]));
    for (const { trials } of tasks) this.#compare(trials);
  }

  get canGoOn(): boolean {
    return this.#errorCount < ERRORS_ALLOWED + this.count / 10;
  }

  /** Runs a wave of trials at once. Throws `CutShort` after too many errors. */
  async gather(wave: [Runnable, string][]): Promise<(JudgedTrial | undefined)[]> {
    if (!this.canGoOn) throw new CutShort();
    const trials = await Promise.all(wave.map(([{ run }, fingerprint]) => run(fingerprint)));
    return trials.map((trial, i) => {
      const [{ version, side }, fingerprint] = wave[i];
      if (!isJudged(trial)) {
        this.#errorCount++;
        this.errors[side] = trial.error;
        return undefined;
      }
      const extra = [...this.trials(version, fingerprint), trial];
      this.#versions.set(
        version,
        (this.#versions.get(version) ?? new Map()).set(fingerprint, extra),
      );
      this.#compare(side === "old" ? extra : [...this.#own.get(fingerprint)!.trials, ...extra]);
      this.count++;
      return trial;
    });
  }

  trials(version: string | undefined, fingerprint: string): JudgedTrial[] {
    return this.#versions.get(version!)?.get(fingerprint) ?? [];
  }

  outcome(version: string | undefined, fingerprint: string): TaskOutcome {
    return outcomeOf({ ...this.#own.get(fingerprint)!, trials: this.trials(version, fingerprint) });
  }

  /** As the history keeps it, so that no later run pays for it again. */
  reruns(): Reruns[] {
    return [...this.#versions].map(([version, tasks]) => ({
      version,
      tasks: [...tasks.keys()].map((fingerprint) => this.outcome(version, fingerprint)),
    }));
  }

  #compare(trials: Trial[]): void {
    const [first, ...rest] = trials.filter(isJudged);
    const grades = ({ passed, checks }: JudgedTrial): string =>
      [passed, ...checks.map((check) => check.passed)].join();
    if (rest.some((trial) => grades(trial) !== grades(first))) this.noise = "grades";
    else if (rest.some(({ answer }) => answer !== first.answer)) this.noise ??= "wording";
  }
}
