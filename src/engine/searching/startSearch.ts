import { HOW_TO_RUN_OLD_VERSIONS } from "../../agents/agent.ts";
import { needsJudge, type Task } from "../../evals/task.ts";
import { isJudged, type JudgedTrial } from "../../evals/trial.ts";
import type { Purpose } from "../../runner/runner.ts";
import type { Skill } from "../../skills/skill.ts";
import { InputError } from "../../support/errors.ts";
import { dollars } from "../../support/text.ts";
import type { Tally } from "../../verdict/rates.ts";
import type { Cause } from "../../verdict/search/posterior.ts";
import { type Answer, OVERRUN, search } from "../../verdict/search/search.ts";
import { estimateOf, meanTrial } from "../planning/estimate.ts";
import type { Plan } from "../planning/plan.ts";
import { prepareRun } from "../running/prepare.ts";
import { announce, runnerFor } from "../running/startRun.ts";
import type { SearchEnd } from "./findings.ts";

/** One check of a task, by its index, or else the whole task. `record` is how it usually does. */
export interface Target {
  task: Task;
  check?: number;
  record: Tally;
}

export interface CheckAnswer extends Answer {
  /** The task's id, and the check's label if the task has several. */
  task: string;
  check?: string;
}

/** The searches of one command. Their trials are kept for `--resume`, and never enter the history. */
export interface Searches {
  ask(target: Target, known?: Cause[]): Promise<CheckAnswer>;
  /** Says how many trials were judged, and if a search was cut short, why. */
  finish(answers: Answer[]): SearchEnd;
}

interface SearchOptions {
  kind: "blame" | "coverage";
  parts: number[];
  /** The skill with these parts altered, and what the progress display says of it. */
  mixture(altered: number[]): Promise<Skill>;
  purposeOf(altered: number[]): Purpose;
  /** What is searched, and the range of trials that this is likely to take. */
  scope: string;
  estimate: [low: number, high: number];
  /** Whether a run of the suite has just named the agent. */
  followsRun?: boolean;
}

export function requireOtherVersions({ agent }: Plan): void {
  if (agent!.abilities.otherVersions) return;
  throw new InputError(
    `This command would ignore every change to the skill. ${HOW_TO_RUN_OLD_VERSIONS}`,
  );
}

/** Says what the search is likely to cost, before its first call. */
export async function startSearch(plan: Plan, options: SearchOptions): Promise<Searches> {
  const { session } = plan;
  const { parts, mixture, purposeOf, estimate } = options;
  const prepared = await prepareRun(plan, options.kind);
  const journal = session.startJournal(prepared.header, prepared.resumes);
  if (!options.followsRun) announce(prepared);
  session.say("note", `Searching ${options.scope}: ${costOf(plan, estimate)}.`);

  // With no gap where an error was, a resumed search retraces its steps.
  const resumed = [...Map.groupBy(prepared.resumed, ({ skill, task }) => skill + task).values()]
    .flatMap((entries) => entries.map((entry, number) => ({ ...entry, number })));
  const runner = runnerFor({ ...prepared, resumed }, journal);
  // Nobody should get a bill far above the one that they were told of.
  const mostTrials = resumed.length + OVERRUN * estimate[1];
  let trials = 0;
  let error: string | undefined;

  /** The searches of one task. A trial grades every check, so each uses those of the others. */
  function searchesOf(task: Task): Searches["ask"] {
    const judged: { altered: Set<number>; trial: JudgedTrial }[] = [];
    const unused = resumed.filter((entry) => entry.task === task.fingerprint)
      .map(({ skill }) => skill);

    async function run(altered: number[]): Promise<JudgedTrial | undefined> {
      if (trials >= mostTrials) {
        return void (error = `It has taken ${OVERRUN} times the top of its estimate.`);
      }
      const skill = await mixture(altered);
      if (unused.includes(skill.versionHash)) unused.splice(unused.indexOf(skill.versionHash), 1);
      const trial = await runner.trial(task, skill, purposeOf(altered));
      if (!isJudged(trial)) return void (error = trial.error);
      trials++;
      judged.push({ altered: new Set(altered), trial });
      return trial;
    }

    async function ask({ check, record }: Target, known?: Cause[]): Promise<CheckAnswer> {
      const passes = (trial: JudgedTrial): boolean =>
        check === undefined ? trial.passed : trial.checks[check].passed;
      const answer = await search({
        parts,
        record,
        known,
        observed: judged.map(({ altered, trial }) => ({ altered, passed: passes(trial) })),
        run: (altered) => run(altered).then((trial) => trial && passes(trial)),
        isPaidFor: async (altered) =>
          unused.length > 0 && unused.includes((await mixture(altered)).versionHash),
      });
      const isNamed = check !== undefined && task.checks.length > 1;
      const label = isNamed ? session.secrets.redact(task.checks[check].label) : undefined;
      return { ...answer, task: task.id, check: label };
    }

    // They take turns, so that the order of the task's trials does not depend on timing.
    let last: Promise<CheckAnswer> | undefined;
    return (target, known) => last = Promise.resolve(last).then(() => ask(target, known));
  }

  const byTask = new Map(plan.tasks.map((task) => [task, searchesOf(task)]));
  return {
    ask: (target, known) => byTask.get(target.task)!(target, known),
    finish(answers) {
      session.budget.interrupt.throwIfAborted();
      const isCutShort = answers.some(({ ending }) => ending === "cut-short");
      if (!isCutShort) journal.finish();
      return {
        trials,
        spent: runner.spent,
        problem: isCutShort ? session.budget.stopped ?? error : undefined,
      };
    },
  };
}

function costOf(plan: Plan, estimate: SearchOptions["estimate"]): string {
  const judging = plan.tasks.some(needsJudge) ? ", and the judge's calls" : "";
  const mean = meanTrial(plan);
  const [low, high] = estimate.map((trials) => mean && estimateOf([trials, mean]).costUsd);
  const money = low && high ? `, for about ${dollars(low)} to ${dollars(high)}` : "";
  return `about ${estimate.join(" to ")} trials${judging}${money}`;
}
