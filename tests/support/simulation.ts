// Drives the shipped gate with an agent that is only a pass rate for each task.
import { type Confirm, type GateResult, runGate } from "../../src/verdict/gate/gate.ts";
import type { EvalRunRecord } from "../../src/evals/record.ts";
import { recordOf, type TaskRun } from "../../src/evals/run.ts";
import type { Trial } from "../../src/evals/trial.ts";

export class Simulation {
  history: EvalRunRecord[] = [];
  /** The pass rates of each version of the skill, by its hash. */
  versions = new Map<string, number[]>();

  constructor(readonly random: () => number) {}

  /** The answer is only the outcome, so it reveals no noise that the grade does not. */
  trial(hash: string, task: number): Trial {
    const passed = this.random() < this.versions.get(hash)![task];
    const checks = [{ label: "check", passed }];
    return {
      status: "judged",
      answer: `${passed}`,
      passed,
      checks,
      scores: {},
      reasons: {},
      durationMs: 0,
      tokens: 0,
    };
  }

  draw(skillHash: string): { run: EvalRunRecord; tasks: TaskRun[] } {
    const tasks = this.versions.get(skillHash)!.map((_, i) => ({
      id: `t${i}`,
      fingerprint: `${i}`,
      input: "",
      trials: [this.trial(skillHash, i)],
    }));
    const runId = `${this.history.length}`;
    return {
      tasks,
      run: recordOf({ runId, member: "m", suiteName: "s", version: "0", skillHash, tasks }, ""),
    };
  }

  /** Adds a run to the history without putting it through the gate. */
  remember(hash: string): void {
    this.history.push(this.draw(hash).run);
  }

  /** Runs a version, puts it through the gate, and records it. */
  async evaluate(hash: string, confirm: Confirm = "auto", threshold = 0.1): Promise<GateResult> {
    const { run, tasks } = this.draw(hash);
    const on = (hash: string) => (task: string) => Promise.resolve(this.trial(hash, Number(task)));
    const result = await runGate({
      run,
      tasks,
      confirm,
      threshold,
      candidates: this.history,
      history: this.history,
      trials: { current: on(hash), on: (reference) => Promise.resolve(on(reference.skillHash!)) },
    });
    this.history.push({
      ...run,
      verdict: result.verdict,
      confirmed: result.confirmed,
      noise: result.noise,
    });
    return result;
  }
}
