import { HOW_TO_RUN_OLD_VERSIONS } from "../../agents/agent.ts";
import type { Spent } from "../../evals/spent.ts";
import { isJudged, type JudgedTrial } from "../../evals/trial.ts";
import type { Purpose } from "../../runner/runner.ts";
import type { Skill } from "../../skills/skill.ts";
import { needsJudge, type Task } from "../../suites/task.ts";
import { InputError } from "../../support/errors.ts";
import { dollars } from "../../support/text.ts";
import type { Tally } from "../../verdict/rates.ts";
import { type Cause, isPresent } from "../../verdict/search/posterior.ts";
import {
  type Answer,
  OVERRUN,
  search,
  tallyObservations,
  withOnly,
  withoutAny,
} from "../../verdict/search/search.ts";
import { estimateOf, meanTrial } from "../planning/dryRun.ts";
import type { Plan } from "../planning/plan.ts";
import { prepareRun } from "../running/prepare.ts";
import { announce, openJournal, runnerFor } from "../running/trials.ts";
import type { Session } from "../session.ts";

// What `blame` and `coverage` share: running trials on mixtures of a skill, and reading the
// results.

export interface SearchEnd {
  trials: number;
  spent: Spent;
  /** Why it was cut short, if it was. */
  problem?: string;
}

/** What altering one part, which is a hunk or a section, does to one check. */
export interface Effect {
  task: string;
  /** The check's label, if the task has several. */
  check?: string;
  /** Whether the check still passed too often to be called broken. */
  isPartial: boolean;
  /** Whether the harm needs another part to be altered too. */
  isJoint: boolean;
  /** The check's trials with this cause, and with none of its causes. */
  withCause: Tally;
  withoutCause: Tally;
}

/** All that altering one part does. */
export interface Harm {
  tasks: string[];
  /** Whether it does harm only together with another part. */
  isJoint: boolean;
  effects: Effect[];
}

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

/**
 * The searches of one command. Their trials are kept for `--resume`, and never enter the history.
 */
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
  /** Set if a run of the suite came just before, and has already announced the agent. */
  followsRun?: boolean;
}

export function requireOtherVersions({ agent }: Plan): void {
  if (agent!.abilities.otherVersions) return;
  throw new InputError(
    `This command would ignore every change to the skill. ${HOW_TO_RUN_OLD_VERSIONS}`,
  );
}

/**
 * Opens a journal for the searches, and says what they are likely to cost before the first call.
 */
export async function startSearch(
  session: Session,
  plan: Plan,
  options: SearchOptions,
): Promise<Searches> {
  const { parts, mixture, purposeOf, estimate } = options;
  const prepared = await prepareRun(session, plan, options.kind);
  const journal = openJournal(session, prepared.header, prepared.resumes);
  if (!options.followsRun) announce(session, prepared);
  session.log.say("note", `Searching ${options.scope}: ${costOf(plan, estimate)}.`);

  // Trials that erred were not kept. The rest are numbered anew, so the search takes the same path.
  const resumed = [...Map.groupBy(prepared.resumed, ({ skill, task }) => skill + task).values()]
    .flatMap((entries) => entries.map((entry, number) => ({ ...entry, number })));
  const runner = runnerFor(session, { ...prepared, resumed }, journal);
  // Nobody should get a bill far above the one that they were told of.
  const mostTrials = resumed.length + OVERRUN * estimate[1];
  let trials = 0;
  let error: string | undefined;

  /**
   * The searches for one task's checks. A trial grades all of them, so the searches share trials.
   */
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

    // The searches take turns, so that the order of the task's trials does not depend on timing.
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

/** A check is only called broken if it passed at most this share of its trials. */
const BROKEN_RATE = 0.1;

/** What the trials show of one part, for each check that it harms. */
function effectsOf(part: number, answers: CheckAnswer[]): Effect[] {
  const isBroken = ({ passes, trials }: Tally): boolean => passes <= BROKEN_RATE * trials;
  return answers.flatMap(({ task, check, causes, observations }) => {
    const cause = causes.find((cause) => cause.includes(part));
    if (!cause) return [];
    // A trial that also had another cause says nothing about the size of this one's effect.
    const clean = withoutAny(causes.filter((other) => other !== cause), observations);
    const withCause = tallyObservations(clean.filter(({ altered }) => isPresent(cause, altered)));
    return {
      task,
      check,
      isPartial: !isBroken(withCause) ||
        !isBroken(tallyObservations(withOnly(cause, observations))),
      isJoint: cause.length > 1,
      withCause,
      withoutCause: tallyObservations(withoutAny(causes, observations)),
    };
  });
}

export function harmBy(part: number, answers: CheckAnswer[]): Harm {
  const effects = effectsOf(part, answers);
  return {
    tasks: [...new Set(effects.map(({ task }) => task))],
    isJoint: effects.length > 0 && effects.every(({ isJoint }) => isJoint),
    effects,
  };
}
