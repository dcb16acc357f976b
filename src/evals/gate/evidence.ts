import { isJudged, type JudgedTrial, type Trial } from "../run.ts";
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
  readonly #first: (fingerprint: string) => Trial[];
  readonly #extra = new Map<string, JudgedTrial[]>();
  #errors = 0;
  readonly all: Extra[] = [];
  /** Whether this version was seen to answer one task in two ways. */
  noisy = false;

  /** `first` gives a task's trials in the run itself, where they are known. */
  constructor(
    runTrial: RunTrial,
    first: (fingerprint: string) => Trial[] = () => [],
  ) {
    this.#runTrial = runTrial;
    this.#first = first;
  }

  /** Runs the unit's task once more. An error gives nothing and is no evidence. */
  async gather({ fingerprint }: Unit): Promise<JudgedTrial | undefined> {
    const trial = await this.#runTrial(fingerprint);
    if (!isJudged(trial)) return void this.#errors++;
    const extra = [...this.extra(fingerprint), trial];
    this.#extra.set(fingerprint, extra);
    this.all.push({ fingerprint, trial });
    this.noisy ||= differ([...this.#first(fingerprint), ...extra]);
    return trial;
  }

  /** Call between waves of trials, when none is in flight. */
  checkErrors(): void {
    if (
      this.#errors >= ERRORS_ALLOWED + this.all.length * ERROR_SHARE_ALLOWED
    ) {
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

/** Whether trials of one task on one version disagree, in answer or in grade. */
export function differ(trials: Trial[]): boolean {
  const [first, ...rest] = trials.filter(isJudged);
  return rest.some(({ answer, passed }) =>
    answer !== first.answer || passed !== first.passed
  );
}
