import type { EngineEvent, RunStarted, TrialFinished, TrialQueued } from "../engine/session.ts";
import { counted } from "../support/text.ts";
import { stderr } from "./screen.ts";
import { progressBar, versionOf } from "./text/format.ts";

/** Shows the engine's events. Trials are one live line on a terminal, and a line each elsewhere. */
export class Progress {
  readonly #namesMembers: boolean;
  readonly #counts = { pass: 0, fail: 0, error: 0 };
  #queued = 0;
  #done = 0;
  #activity?: string;
  #isDrawPending = false;

  constructor(namesMembers: boolean) {
    this.#namesMembers = namesMembers;
  }

  show(event: EngineEvent): void {
    switch (event.type) {
      case "notice":
        return stderr.say(event.level, event.message);
      case "run-started":
        return announce(event);
      case "trial-queued":
        return this.#queue(event);
      case "trial-finished":
        return this.#finish(event);
    }
  }

  #queue({ purpose }: TrialQueued): void {
    this.#queued++;
    this.#activity = purpose?.activity;
    // A whole suite is queued at once, so draw once after that, and not for every trial.
    if (!stderr.isTerminal || this.#isDrawPending) return;
    this.#isDrawPending = true;
    queueMicrotask(() => this.#draw());
  }

  #finish({ member, model, taskId, purpose, trial }: TrialFinished): void {
    const outcome = trial.status === "error" ? "error" : trial.passed ? "pass" : "fail";
    this.#done++;
    if (purpose === undefined) this.#counts[outcome]++;
    if (stderr.isTerminal) return this.#draw();
    const name = (this.#namesMembers ? `${member}: ` : "") +
      (model ? `${model}: ` : "") + taskId.replace(/\s+/g, " ");
    const why = purpose ? ` (${purpose.label})` : "";
    stderr.print([`[${this.#done}/${this.#queued}] ${outcome} ${name}${why}`]);
  }

  close(): void {
    if (stderr.isTerminal) stderr.write("");
  }

  #draw(): void {
    this.#isDrawPending = false;
    const { pass, fail, error } = this.#counts;
    const doing = this.#activity ??
      `${pass} passed, ${fail} failed${error > 0 ? `, ${error} not judged` : ""}`;
    stderr.live(
      `${progressBar(this.#done / this.#queued, 20)} ${this.#done}/${this.#queued}  ${doing}`,
    );
  }
}

/** Names the agent, the judge and their hosts before the first call. */
function announce(run: RunStarted): void {
  const { resumedCount } = run;
  const kept = resumedCount > 0 ? `, resuming with ${counted(resumedCount, "trial")} kept` : "";
  stderr.print([
    `${run.member} ${versionOf(run)}: ` +
    `${counted(run.taskCount, "task")} from the suite ${run.suiteName}${kept}`,
    `Agent: ${run.agent}`,
    ...run.judge ? [`Judge: ${run.judge}`] : [],
  ]);
}
