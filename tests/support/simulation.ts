// Drives the code that decides the exit code, with an agent that is only a pass rate for each check.
import type { EvalRunRecord } from "../../src/evals/record.ts";
import { recordOf } from "../../src/evals/run.ts";
import type { Trial } from "../../src/evals/trial.ts";
import type { Confirm } from "../../src/verdict/compare.ts";
import { decide, exitCodeOf } from "../../src/verdict/decide.ts";
import type { Steering } from "../../src/verdict/gate/comparison.ts";
import type { Membership } from "../../src/verdict/gate/stake.ts";

/** For each task, the pass rate of each of its checks. */
export type Rates = number[][];

/** What a real agent and judge add to fixed rates. */
export interface Noise {
  /** The chance that the judge gives a check the wrong grade. */
  flips?: number;
  /** The chance that one draw decides all of a trial's checks, so that they fail together. */
  together?: number;
  /** How far the log-odds of every check move, up or down, from one run to the next. */
  shift?: number;
  /** The chance that a trial of each version ends in an error. */
  errors?: Record<string, number>;
  /** A real model words each answer anew. A terse agent's answer is only its grades. */
  isTerse?: boolean;
}

export interface RunOptions {
  confirm?: Confirm;
  threshold?: number;
  /** The version at the merge base, which makes it a run of `--changed`. */
  base?: string;
  /** The share of the run's own trials that come back as rubbish. */
  off?: number;
  steering?: Steering;
  membership?: Membership;
}

const CONCURRENCY = 4;
const ERROR: Trial = { status: "error", error: "down", durationMs: 0, tokens: 0 };

export class Simulation {
  history: EvalRunRecord[] = [];
  /** The rates of each version of the skill, by its hash. */
  versions = new Map<string, Rates>();
  #answers = 0;
  #oddsAgainst = 1;

  constructor(readonly random: () => number, public noise: Noise = {}) {}

  trial(version: string, task: number, isRubbish = false): Trial {
    const { random, noise: { flips = 0, together = 0, isTerse } } = this;
    const common = together > 0 && random() < together ? random() : undefined;
    const checks = this.versions.get(version)![task].map((p) => {
      const isRight = !isRubbish && (common ?? random()) < p / (p + (1 - p) * this.#oddsAgainst);
      return { label: "", passed: isRight !== (flips > 0 && random() < flips) };
    });
    const passed = checks.every((check) => check.passed);
    const answer = isTerse ? `${passed}` : `${this.#answers++}`;
    const rest = { scores: {}, reasons: {}, durationMs: 0, tokens: 0 };
    return { status: "judged", answer, passed, checks, ...rest };
  }

  #run(version: string, off = 0) {
    this.#oddsAgainst = Math.exp((this.noise.shift ?? 0) * (2 * this.random() - 1));
    const tasks = this.versions.get(version)!.map((_, i) => ({
      id: `t${i}`,
      fingerprint: `${i}`,
      input: "",
      trials: [this.trial(version, i, off > 0 && this.random() < off)],
    }));
    const names = { runId: `${this.history.length}`, member: "m", suiteName: "s", version: "0" };
    return { ...names, skillHash: version, versionHash: version, agent: "agent", tasks };
  }

  /** Adds a run to the history without putting it through the gate. */
  remember(version: string): void {
    this.history.push(recordOf(this.#run(version), "2026-01-01T00:00:00.000Z"));
  }

  /** Runs a version, has its verdict decided, and records it. */
  async evaluate(version: string, options: RunOptions = {}) {
    const { confirm = "auto", threshold, base, off, steering, membership } = options;
    let [waves, inFlight] = [0, 0];
    const on = (version: string) => async (task: string) => {
      if (inFlight++ % CONCURRENCY === 0) waves++;
      await undefined;
      inFlight = 0;
      const errors = this.noise.errors?.[version] ?? 0;
      return errors > 0 && this.random() < errors ? ERROR : this.trial(version, Number(task));
    };
    const atBase = { name: "main", skillHash: base, versionHash: base };
    const { record, gate } = await decide({
      run: this.#run(version, off),
      timeline: { suiteName: "s", runs: this.history, acceptances: [] },
      confirm,
      threshold: threshold ?? 0.1,
      steering,
      ...base && {
        against: { ...atBase, tasks: [] },
        pullRequest: { hasThreshold: threshold !== undefined, accepted: [], base: atBase },
      },
      source: {
        concurrency: CONCURRENCY,
        current: on(version),
        on: (run) => Promise.resolve(on(run.skillHash!)),
        random: this.random,
        attempt: 1,
        rivals: membership?.rivals ?? (() => Promise.resolve(1)),
      },
    }).finally(membership?.leave);
    this.history = [...this.history, record];
    return { ...gate, exitCode: exitCodeOf(gate.verdict), waves };
  }
}
