// Drives the code that decides the exit code, with an agent that is only a pass rate for each task.
import type { TaskRun } from "../../src/evals/run.ts";
import { recordOf } from "../../src/evals/run.ts";
import type { Trial } from "../../src/evals/trial.ts";
import { conclusionOf } from "../../src/verdict/conclusion.ts";
import { decide } from "../../src/verdict/decide.ts";
import type { Confirm } from "../../src/verdict/gate/inquiry.ts";
import type { EvalRunRecord } from "../../src/evals/record.ts";

export interface RunOptions {
  confirm?: Confirm;
  threshold?: number;
  /** Scales every rate in the run itself, but not in extra trials. */
  off?: number;
}

export class Simulation {
  history: EvalRunRecord[] = [];
  /** The pass rates of each version of the skill, by its hash. */
  versions = new Map<string, number[]>();
  /** How many checks each task has; one by default. */
  checks: number[] = [];
  /** A real model words each answer anew. A terse agent's answer is only its grade. */
  isTerse = false;
  extraTrialsFail = false;
  #answers = 0;

  constructor(readonly random: () => number) {}

  trial(hash: string, task: number, scale = 1): Trial {
    const passed = this.random() < this.versions.get(hash)![task] * scale;
    // A trial that fails takes its first check with it, and a random share of the others.
    const count = this.checks[task] ?? 1;
    const depth = passed || count === 1 ? 0 : this.random();
    const checks = Array.from({ length: count }, (_, i) => ({
      label: "check",
      passed: passed || (i > 0 && this.random() > depth),
    }));
    const answer = this.isTerse ? `${passed}` : `${this.#answers++}`;
    return {
      status: "judged",
      answer,
      passed,
      checks,
      scores: {},
      reasons: {},
      durationMs: 0,
      tokens: 0,
    };
  }

  #draw(hash: string, scale?: number) {
    const tasks: TaskRun[] = this.versions.get(hash)!.map((_, i) => ({
      id: `t${i}`,
      fingerprint: `${i}`,
      input: "",
      trials: [this.trial(hash, i, scale)],
    }));
    const names = { runId: `${this.history.length}`, member: "m", suiteName: "s", version: "0" };
    return { ...names, skillHash: hash, versionHash: hash, agent: "agent", tasks };
  }

  /** Adds a run to the history without putting it through the gate. */
  remember(hash: string): void {
    this.history.push(recordOf(this.#draw(hash), "2026-01-01T00:00:00.000Z"));
  }

  /** Runs a version, has its verdict decided, and records it. */
  async evaluate(hash: string, { confirm = "auto", threshold = 0.1, off }: RunOptions = {}) {
    let waves = 0;
    let inFlight = 0;
    const on = (hash: string) => async (task: string) => {
      if (inFlight++ % 4 === 0) waves++;
      await undefined;
      inFlight = 0;
      const error = { status: "error", error: "down", durationMs: 0, tokens: 0 } as const;
      return this.extraTrialsFail ? error : this.trial(hash, Number(task));
    };
    const decision = await decide({
      run: this.#draw(hash, off),
      timeline: { suiteName: "s", runs: this.history, acceptances: [] },
      confirm,
      threshold,
      trials: {
        concurrency: 4,
        current: on(hash),
        on: (reference) => Promise.resolve(on(reference.skillHash!)),
      },
    });
    this.history = [...this.history, decision.record];
    const { exitCode } = conclusionOf({ ...decision, problems: [], isBaselineStored: false });
    return { ...decision.gate, exitCode, waves };
  }
}
