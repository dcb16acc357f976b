import {
  type Agent,
  CallError,
  FatalCallError,
  type Reply,
  type Request,
} from "../agents/agent.ts";
import { withWorkspace } from "../agents/workspace.ts";
import type { Trial } from "../evals/run.ts";
import { grade } from "../grading/grade.ts";
import type { Skill } from "../skills/skill.ts";
import { attachedTo } from "../suites/attachments.ts";
import type { Task } from "../evals/task.ts";
import { Interrupted, reasonOf } from "../support/errors.ts";
import { redact } from "../support/secrets.ts";
import type { Budget } from "./budget.ts";

/** Who takes part in every trial of a run. */
export interface Cast {
  member: string;
  agent: Agent;
  judge?: Agent;
}

/** Runs a task once, with a version of the skill or none, and grades it. */
export async function runTrial(
  task: Task,
  skill: Skill | undefined,
  cast: Cast,
  budget: Budget,
  beforeJudging: () => Promise<void>,
): Promise<Trial> {
  const { member, agent, judge } = cast;
  const spent = { durationMs: 0, tokens: 0 };
  let answer: string | undefined;

  /** Gives `use` the request, in a fresh workspace if one is needed. */
  function prepared<T>(
    home: string | undefined,
    request: Request,
    use: (request: Request) => Promise<T>,
  ): Promise<T> {
    if (home === undefined) return use(request);
    return withWorkspace(
      { ...request, skillFolder: `${home}/${member}` },
      (workspace) => use({ ...request, workspace }),
    );
  }

  async function askJudge(input: string): Promise<string> {
    const request = { taskId: task.id, input, attachments: [], mayWrite: false };
    await beforeJudging();
    let reply: Reply;
    try {
      reply = await prepared(judge!.skillHome, request, (request) => judge!.ask(request, budget));
    } catch (error) {
      if (error instanceof CallError && error !== budget.signal.reason) {
        error.message = `judge: ${error.message}`;
      }
      throw error;
    }
    return reply.text;
  }

  const runsCommand = task.checks.some(({ test }) => test.kind === "command");
  const home = agent.skillHome ?? (runsCommand ? ".agents/skills" : undefined);
  const request = {
    taskId: task.id,
    input: task.input,
    skill,
    attachments: attachedTo(task, skill),
    mayWrite: true,
  };
  try {
    budget.signal.throwIfAborted();
    return await prepared(home, request, async (request) => {
      const start = performance.now();
      const reply = await agent.ask(request, budget).finally(() =>
        spent.durationMs = Math.round(performance.now() - start)
      );
      spent.tokens = reply.tokens;
      answer = redact(reply.text);
      const graded = await grade(task, request, reply.text, { askJudge, meter: budget.unmetered });
      return { status: "judged" as const, answer, ...graded, ...spent };
    });
  } catch (error) {
    if (budget.signal.reason instanceof Interrupted) throw budget.signal.reason;
    if (error instanceof FatalCallError) budget.stop(error);
    // Whatever went wrong, a full temporary disk included, it is not a failure.
    return { status: "error", error: redact(reasonOf(error)), answer, ...spent };
  }
}
