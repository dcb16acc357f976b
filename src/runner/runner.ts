import type { TaskRun, Trial } from "../evals/run.ts";
import type { Skill } from "../skills/skill.ts";
import type { Task } from "../evals/task.ts";
import type { Budget } from "./budget.ts";
import { type Entry, type Journal, NO_SKILL } from "../store/journal.ts";
import type { Pool } from "./pool.ts";
import { type Cast, runTrial } from "./trial.ts";

/** Why a trial is run that is no part of the pass rate. */
export interface Purpose {
  label: string;
  /** Whether it checks a drop, as opposed to running the other side of `--against`. */
  isCheck: boolean;
}

/** A trial, as progress shows it. */
export interface TrialEvent {
  member: string;
  taskId: string;
  purpose?: Purpose;
}

export interface Watcher {
  queued(event: TrialEvent): void;
  finished(event: TrialEvent, trial: Trial): void;
}

/** What all the runs of one command share. */
export interface Resources {
  pool: Pool;
  budget: Budget;
  watcher: Watcher;
}

const keyOf = ({ skill, task, number }: Omit<Entry, "trial">): string =>
  `${skill} ${task} ${number}`;

/** Runs the trials of one run, and journals each as it ends. */
export class Runner {
  readonly #resources: Resources;
  readonly #cast: Cast;
  readonly #journal: Journal;
  readonly #resumed: Map<string, Trial>;
  readonly #started = new Map<string, number>();

  /** `resumed` holds the judged trials of an unfinished run, which are not paid for again. */
  constructor(resources: Resources, cast: Cast, journal: Journal, resumed: Entry[] = []) {
    this.#resources = resources;
    this.#cast = cast;
    this.#journal = journal;
    this.#resumed = new Map(resumed.map((entry) => [keyOf(entry), entry.trial]));
  }

  /** One more trial of a task. With a `purpose`, it is no part of the pass rate. */
  async trial(task: Task, skill: Skill | undefined, purpose?: Purpose): Promise<Trial> {
    const { pool, budget, watcher } = this.#resources;
    const version = skill?.hash ?? NO_SKILL;
    const number = this.#started.get(version + task.fingerprint) ?? 0;
    this.#started.set(version + task.fingerprint, number + 1);
    const place = {
      skill: version,
      task: task.fingerprint,
      number,
      extra: purpose === undefined ? undefined : true,
    };
    const resumed = this.#resumed.get(keyOf(place));
    if (resumed) return resumed;

    const event = { member: this.#cast.member, taskId: task.id, purpose };
    watcher.queued(event);
    return await pool.run(async (giveWay) => {
      const trial = await runTrial(task, skill, this.#cast, budget, giveWay);
      this.#journal.add({ ...place, trial });
      watcher.finished(event, trial);
      return trial;
    });
  }

  /** Every task, `repeat` times. */
  tasks(
    tasks: Task[],
    skill: Skill | undefined,
    repeat: number,
    purpose?: Purpose,
  ): Promise<TaskRun[]> {
    return Promise.all(tasks.map(async (task) => ({
      ...untried(task),
      trials: await Promise.all(
        Array.from({ length: repeat }, () => this.trial(task, skill, purpose)),
      ),
    })));
  }
}

export function untried({ id, fingerprint, input, reference }: Task): TaskRun {
  return { id, fingerprint, input, reference, trials: [] };
}
