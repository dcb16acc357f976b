import type { TaskRun } from "../evals/run.ts";
import type { Spent } from "../evals/spent.ts";
import { shouldLoad, type Task } from "../evals/task.ts";
import { abridged, NO_SKILL, type Trial, type TrialEntry } from "../evals/trial.ts";
import type { Skill } from "../skills/skill.ts";
import type { Secrets } from "../support/secrets.ts";
import type { Pool } from "./pool.ts";
import { runTrial, type TrialSetup } from "./runTrial.ts";

/** Why a trial is run that is no part of the pass rate. */
export interface Purpose {
  label: string;
  /** What the trials are for, unless they are the other side of `--against`. */
  activity?: string;
}

export interface RunnerOptions extends TrialSetup {
  pool: Pool;
  /** How much of each answer is held in memory. */
  answerChars: number;
  /** The judged trials of an unfinished run, which are not paid for again. */
  resumed?: TrialEntry[];
  onQueued(task: Task, purpose?: Purpose): void;
  /** Hears of each trial in full, with its transcript. */
  onFinished(task: Task, entry: TrialEntry, purpose?: Purpose): void;
}

/** What an old version has in place of today's. */
type OtherSetup = Partial<Pick<TrialSetup, "agent" | "siblings">>;

/** An extra trial has no fixed place, so a resumed run takes those in the order that they ended. */
const keyOf = ({ skill, task, number, extra }: Omit<TrialEntry, "trial">): string =>
  `${skill} ${task} ${extra ? "extra" : number}`;

/** Runs the trials of one run. */
export class Runner {
  readonly #options: RunnerOptions;
  readonly #resumed: Map<string, TrialEntry[]>;
  readonly #started = new Map<string, number>();

  constructor(options: RunnerOptions) {
    this.#options = options;
    this.#resumed = Map.groupBy(options.resumed ?? [], keyOf);
  }

  /** All that the run has taken so far. */
  get spent(): Spent {
    return this.#options.account.spent;
  }

  /** One more trial of a task. With a `purpose`, it is no part of the pass rate. */
  async trial(
    task: Task,
    skill: Skill | undefined,
    purpose?: Purpose,
    setup: OtherSetup = {},
  ): Promise<Trial> {
    const { pool, answerChars, onQueued, onFinished } = this.#options;
    const { agent = this.#options.agent, siblings = this.#options.siblings } = setup;
    const version = skill?.versionHash ?? NO_SKILL;
    const number = this.#started.get(version + task.fingerprint) ?? 0;
    this.#started.set(version + task.fingerprint, number + 1);
    const place = {
      skill: version,
      task: task.fingerprint,
      number,
      extra: purpose === undefined ? undefined : true,
    };
    const resumed = this.#resumed.get(keyOf(place))?.shift();
    if (resumed) return resumed.trial;

    onQueued(task, purpose);
    return await pool.run(async (giveWay) => {
      const trial = await runTrial(task, skill, { ...this.#options, agent, siblings }, giveWay);
      onFinished(task, { ...place, trial }, purpose);
      return abridged(trial, answerChars);
    });
  }

  /** Every task, `repeat` times unless it has a number of its own. */
  tasks(
    tasks: Task[],
    skill: Skill | undefined,
    repeat: number,
    purpose?: Purpose,
    setup?: OtherSetup,
  ): Promise<TaskRun[]> {
    return Promise.all(tasks.map(async (task) => ({
      ...untried(task, this.#options.budget.secrets),
      trials: await Promise.all(
        Array.from({ length: task.runs ?? repeat }, () => this.trial(task, skill, purpose, setup)),
      ),
    })));
  }
}

export function untried(task: Task, secrets: Secrets): TaskRun {
  const { id, fingerprint, input, reference } = task;
  return {
    id,
    fingerprint,
    input: secrets.redact(input),
    reference: reference && secrets.redact(reference),
    shouldLoad: shouldLoad(task),
    trials: [],
  };
}
