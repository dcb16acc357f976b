import type { Noise } from "../../evals/record.ts";
import type { TaskRun } from "../../evals/run.ts";
import { isJudged, type JudgedTrial, type Trial } from "../../evals/trial.ts";
import type { Tally, Unit } from "./units.ts";

/** Runs one fresh trial of a task on one version of the skill. */
export type RunTrial = (fingerprint: string) => Promise<Trial>;

export interface Extra {
  fingerprint: string;
  trial: JudgedTrial;
}

/** Errors, or the limit on calls, ended a check before it was settled. */
export class CutShort extends Error {
  override name = "CutShort";
}

const ERRORS_ALLOWED = 3;
const ERROR_SHARE_ALLOWED = 0.1;

export function passedUnit(trial: JudgedTrial, { check }: Unit): boolean {
  return check === undefined ? trial.passed : trial.checks[check].passed;
}

/** The extra trials of one version of the skill. */
export class Evidence {
  readonly #runTrial: RunTrial;
  readonly #first: Map<string, Trial[]>;
  readonly #extra = new Map<string, JudgedTrial[]>();
  #errors = 0;
  readonly all: Extra[] = [];
  noise?: Noise;
  lastError?: string;

  /** `tasks` holds this version's trials in the run itself, where they are known. */
  constructor(runTrial: RunTrial, tasks: TaskRun[] = []) {
    this.#runTrial = runTrial;
    this.#first = new Map(tasks.map((task) => [task.fingerprint, task.trials]));
  }

  /** Runs the unit's task once more. An error gives nothing and is no evidence. */
  async gather({ fingerprint }: Unit): Promise<JudgedTrial | undefined> {
    const trial = await this.#runTrial(fingerprint);
    if (!isJudged(trial)) {
      this.#errors++;
      this.lastError = trial.error;
      return undefined;
    }
    const extra = [...this.extra(fingerprint), trial];
    this.#extra.set(fingerprint, extra);
    this.all.push({ fingerprint, trial });
    this.noise = strongest([
      this.noise,
      noiseIn([...this.#first.get(fingerprint) ?? [], ...extra]),
    ]);
    return trial;
  }

  /** Call between waves of trials, when none is in flight. */
  checkErrors(): void {
    if (this.#errors >= ERRORS_ALLOWED + this.all.length * ERROR_SHARE_ALLOWED) {
      throw new CutShort();
    }
  }

  extra(fingerprint: string): JudgedTrial[] {
    return this.#extra.get(fingerprint) ?? [];
  }

  tally(unit: Unit): Tally {
    const trials = this.extra(unit.fingerprint);
    return {
      passes: trials.filter((trial) => passedUnit(trial, unit)).length,
      trials: trials.length,
    };
  }
}

/** How trials of one task on one version disagree, if they do. */
export function noiseIn(trials: Trial[]): Noise | undefined {
  const [first, ...rest] = trials.filter(isJudged);
  const grades = ({ passed, checks }: JudgedTrial): string =>
    [passed, ...checks.map((check) => check.passed)].join();
  if (rest.some((trial) => grades(trial) !== grades(first))) return "grades";
  return rest.some(({ answer }) => answer !== first.answer) ? "wording" : undefined;
}

export function strongest(seen: (Noise | undefined)[]): Noise | undefined {
  return seen.includes("grades") ? "grades" : seen.find(Boolean);
}
