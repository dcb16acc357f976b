import type { Agent, AgentRequest } from "../agents/agent.ts";
import {
  CallError,
  FatalCallError,
  LimitError,
  type Model,
  type ReplySchema,
} from "../agents/model.ts";
import { TriggerDecided } from "../agents/offer.ts";
import { Recorder } from "../agents/recorder.ts";
import { changesIn, withWorkspace, type Workspace } from "../agents/workspace.ts";
import { needsOf } from "../checks/registry.ts";
import type { TaskRun } from "../evals/run.ts";
import { type Spent, tokensIn } from "../evals/spent.ts";
import {
  abridged,
  describeCall,
  NO_SKILL,
  toolCallsIn,
  type Trial,
  type TrialEntry,
} from "../evals/trial.ts";
import { exhibitChanges } from "../grading/exhibits.ts";
import { type Grade, grade } from "../grading/grade.ts";
import { callJudge } from "../grading/judge.ts";
import type { Skill } from "../skills/skill.ts";
import { attachedTo } from "../suites/attachments.ts";
import { shouldLoad, type Task } from "../suites/task.ts";
import { reasonOf } from "../support/errors.ts";
import { LIMITS } from "../support/limits.ts";
import type { Secrets } from "../support/secrets.ts";
import { cut, excerpt } from "../support/text.ts";
import { Account, type Budget, stopwatch } from "./budget.ts";
import { hindranceIn, withheldTool } from "./hindrance.ts";
import type { Pool } from "./pool.ts";
import { offerFor, runScaffold, skillsFor, type Stage } from "./staging.ts";

/** The reason for an extra trial, which does not count towards the pass rate. */
export interface Purpose {
  label: string;
  /** What the trials are for. It is not set for the version that `--against` names. */
  activity?: string;
}

export interface RunnerOptions extends TrialSetup {
  pool: Pool;
  /** How much of each answer is held in memory. */
  answerChars: number;
  /** The judged trials of an unfinished run, which are not paid for again. */
  resumed?: TrialEntry[];
  onQueued(task: Task, purpose?: Purpose): void;
  /** Called with each finished trial, before its transcript is dropped. */
  onFinished(task: Task, entry: TrialEntry, purpose?: Purpose): void;
}

/** The parts of the set-up that differ when an older version of the skill is run. */
type OtherSetup = Partial<Pick<TrialSetup, "agent" | "siblings">>;

/**
 * Identifies a trial for `--resume`. Extra trials have no fixed number, so a resumed run takes them
 * in the order in which they ended.
 */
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

  /** Runs one more trial of a task. With a `purpose`, it does not count towards the pass rate. */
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

  /** Runs every task `repeat` times, or as often as the task itself asks. */
  tasks(
    tasks: Task[],
    skill: Skill | undefined,
    repeat: number,
    purpose?: Purpose,
    setup?: OtherSetup,
  ): Promise<TaskRun[]> {
    return Promise.all(tasks.map(async (task) => ({
      ...emptyTaskRun(task, this.#options.budget.secrets),
      trials: await Promise.all(
        Array.from({ length: task.runs ?? repeat }, () => this.trial(task, skill, purpose, setup)),
      ),
    })));
  }
}

export function emptyTaskRun(task: Task, secrets: Secrets): TaskRun {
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

/** What is the same for every trial of a run. */
export interface TrialSetup extends Omit<Stage, "skillHome"> {
  agent: Agent;
  judge?: Model;
  budget: Budget;
  /** What this run has spent. It is kept apart from the budget, which several runs may share. */
  account: Account;
  /** Whether the workspace of a trial that does not pass is left on disk. */
  keepWorkspaces?: boolean;
}

const MAX_DENIALS = 5;

/** Runs a task once, with a version of the skill or none, and grades it. */
export async function runTrial(
  task: Task,
  skill: Skill | undefined,
  setup: TrialSetup,
  beforeJudging: () => Promise<void>,
): Promise<Trial> {
  const { agent, budget, keepWorkspaces } = setup;
  const stage = { ...setup, skillHome: agent.skillHome };
  const { secrets } = budget;
  const recorder = new Recorder(secrets);
  const needs = task.checks.map(needsOf);
  recorder.keepsTexts = needs.some(({ steps }) => steps);
  recorder.keepsInputs = needs.some(({ calls }) => calls?.some(({ input }) => input));
  recorder.maxTurns = task.maxTurns ?? Infinity;
  const { transcript } = recorder;
  const attachments = attachedTo(task, skill);
  const account = new Account((charge) => setup.account.charge(charge));
  let durationMs = 0;
  let answer: string | undefined;

  async function askJudge(user: string, schema: ReplySchema): Promise<string> {
    await beforeJudging();
    return callJudge(setup.judge!, { taskId: task.id, user, schema }, budget.meterFor(account));
  }

  async function attempt(workspace?: Workspace): Promise<Grade> {
    const { id: taskId, input, followUps = [] } = task;
    const offer = workspace && offerFor(stage, task, skill, workspace);
    if (offer) recorder.watch(offer);
    const request: AgentRequest = {
      taskId,
      input,
      followUps,
      skill,
      offer,
      attachments,
      workspace,
    };
    const meter = stopwatch(budget.meterFor(account, task.timeout));
    const reply = await agent.run(request, recorder, meter).catch((error) => {
      if (error instanceof TriggerDecided) return "";
      throw error;
    }).finally(() => {
      durationMs = Math.round(meter.elapsedMs);
      if (workspace) transcript.files = exhibitChanges(changesIn(workspace), task, secrets);
    });
    answer = cut(secrets.redact(reply), LIMITS.answerChars);
    const graded = await grade(task, request, reply, transcript, {
      askJudge,
      meter: budget.unmetered,
    });
    const hindrance = graded.passed ? undefined : hindranceIn(recorder, skill, workspace) ??
      withheldTool(task.checks, transcript, agent.abilities);
    if (hindrance !== undefined) throw new CallError(hindrance);
    return graded;
  }

  function trialOf(result: Grade | { error: unknown }): Trial {
    const { usage } = recorder;
    const denied = toolCallsIn(transcript).filter(({ status }) => status === "denied")
      .slice(0, MAX_DENIALS).map((call) => excerpt(describeCall(call), 200));
    const common = {
      durationMs,
      tokens: tokensIn(usage),
      usage,
      spent: account.spent,
      denied: denied.length > 0 ? denied : undefined,
      offer: transcript.offer,
      transcript,
    };
    if (!("error" in result)) return { status: "judged", answer: answer!, ...result, ...common };
    budget.interrupt.throwIfAborted();
    if (result.error instanceof FatalCallError) budget.stop(result.error);
    // If there is an answer, the limit was hit by the judge or a check, and not by the agent.
    const overran = result.error instanceof LimitError && answer === undefined
      ? result.error.limit
      : undefined;
    // An error, even a full disk, leaves the trial unjudged. It never counts as a failure.
    return {
      status: "error",
      error: secrets.redact(reasonOf(result.error)),
      overran,
      answer,
      ...common,
    };
  }

  const failed = (error: unknown): Trial => trialOf({ error });
  if (budget.signal.aborted) return failed(budget.signal.reason);
  if (!agent.abilities.workspace && !needs.some(({ command }) => command)) {
    return await attempt().then(trialOf, failed);
  }
  return await withWorkspace(
    {
      ...skillsFor(stage, task, skill),
      attachments,
      env: task.env,
      scaffold: task.scaffold &&
        ((workspace) => runScaffold(task.scaffold!, workspace, budget.unmetered)),
    },
    async (workspace) => {
      const trial = await attempt(workspace).then(trialOf, failed);
      if (!keepWorkspaces || (trial.status === "judged" && trial.passed)) return trial;
      workspace.keep();
      return { ...trial, workspace: workspace.dir };
    },
  ).catch(failed);
}
