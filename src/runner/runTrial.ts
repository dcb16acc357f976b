import type { Agent, Request } from "../agents/agent.ts";
import { CallError, FatalCallError, LimitError } from "../agents/errors.ts";
import type { Model, ReplySchema } from "../agents/model.ts";
import { Settled } from "../agents/offer.ts";
import { Recorder } from "../agents/recorder.ts";
import { withWorkspace, type Workspace } from "../agents/workspace.ts";
import { changesIn } from "../agents/workspaceFiles.ts";
import { tokensIn } from "../evals/spent.ts";
import { callsNamedBy, type Task } from "../evals/task.ts";
import { describeCall, toolCallsIn } from "../evals/transcript.ts";
import type { Trial } from "../evals/trial.ts";
import { exhibitChanges } from "../grading/exhibits.ts";
import { type Grade, grade } from "../grading/grade.ts";
import { callJudge } from "../grading/judge.ts";
import type { Skill } from "../skills/skill.ts";
import { attachedTo } from "../suites/attachments.ts";
import { reasonOf } from "../support/errors.ts";
import { LIMITS } from "../support/limits.ts";
import { cut, excerpt } from "../support/text.ts";
import { Account } from "./account.ts";
import type { Budget } from "./budget.ts";
import { hindranceIn, withheldTool } from "./hindrance.ts";
import { runScaffold } from "./scaffold.ts";
import { offerFor, skillsFor, type Stage } from "./staging.ts";
import { stopwatch } from "./stopwatch.ts";

/** What is the same for every trial of a run. */
export interface TrialSetup extends Omit<Stage, "skillHome"> {
  agent: Agent;
  judge?: Model;
  budget: Budget;
  /** The run's own, since several runs may share a budget. */
  account: Account;
  /** Whether the workspace of a trial that does not pass is left on disk. */
  keepWorkspaces?: boolean;
}

const MOST_DENIALS = 5;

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
  recorder.keepsTexts = task.checks.some(({ test }) =>
    test.kind === "match" && test.source === "trace"
  );
  recorder.keepsInputs = task.checks.some(({ test }) =>
    callsNamedBy(test).some(({ input }) => input)
  );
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
    const request: Request = { taskId, input, followUps, skill, offer, attachments, workspace };
    const meter = stopwatch(budget.meterFor(account, task.timeout));
    const reply = await agent.run(request, recorder, meter).catch((error) => {
      if (error instanceof Settled) return "";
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
      .slice(0, MOST_DENIALS).map((call) => excerpt(describeCall(call), 200));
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
    // Once there is an answer, a limit that is met is the judge's or a check's.
    const overran = result.error instanceof LimitError && answer === undefined
      ? result.error.limit
      : undefined;
    // Whatever went wrong, a full temporary disk included, it is not a failure.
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
  if (!agent.abilities.workspace && !task.checks.some(({ test }) => test.kind === "command")) {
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
