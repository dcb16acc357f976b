import type { Trial } from "../evals/run.ts";
import type { TrialEvent, Watcher } from "../runner/runner.ts";
import { bar } from "./format.ts";
import { stderr } from "./screen.ts";

/** One live line on a terminal, and a plain line for each trial elsewhere. */
export class Progress implements Watcher {
  readonly #namesMembers: boolean;
  readonly #counts = { pass: 0, fail: 0, error: 0 };
  #queued = 0;
  #done = 0;
  #isChecking = false;
  #isDrawPending = false;

  constructor(namesMembers: boolean) {
    this.#namesMembers = namesMembers;
  }

  queued({ purpose }: TrialEvent): void {
    this.#queued++;
    this.#isChecking = purpose?.isCheck ?? false;
    // A whole suite is queued in one go, and is drawn once after that.
    if (!stderr.isTerminal || this.#isDrawPending) return;
    this.#isDrawPending = true;
    queueMicrotask(() => this.#draw());
  }

  finished({ member, taskId, purpose }: TrialEvent, trial: Trial): void {
    const outcome = trial.status === "error" ? "error" : trial.passed ? "pass" : "fail";
    this.#done++;
    if (purpose === undefined) this.#counts[outcome]++;
    if (stderr.isTerminal) return this.#draw();
    const name = (this.#namesMembers ? `${member}: ` : "") +
      taskId.replace(/\s+/g, " ");
    const why = purpose ? ` (${purpose.label})` : "";
    stderr.print([`[${this.#done}/${this.#queued}] ${outcome} ${name}${why}`]);
  }

  close(): void {
    if (stderr.isTerminal) stderr.write("");
  }

  #draw(): void {
    this.#isDrawPending = false;
    const { pass, fail, error } = this.#counts;
    const doing = this.#isChecking
      ? "checking the drop with extra trials"
      : `${pass} passed, ${fail} failed${error > 0 ? `, ${error} not judged` : ""}`;
    stderr.live(`${bar(this.#done / this.#queued, 20)} ${this.#done}/${this.#queued}  ${doing}`);
  }
}
