import type { ConvergenceResult } from "../evals/convergence.ts";
import type { EvalRunRecord, Verdict } from "../evals/record.ts";
import type { TaskRun } from "../evals/run.ts";
import type { Spent } from "../evals/spent.ts";
import { findSkill } from "../skills/find.ts";
import { openProject } from "../store/project.ts";
import { InputError } from "../support/errors.ts";
import { Secrets } from "../support/secrets.ts";
import { checkOptions, type EvaluateOptions, HOW_TO_CHOOSE } from "./evaluateOptions.ts";
import { makePlan } from "./planning/makePlan.ts";
import { prepareRun } from "./running/prepare.ts";
import { runSuite } from "./running/runSuite.ts";
import { Session } from "./session.ts";

export interface Evaluation {
  verdict: Verdict;
  /** What the command line would exit with: 0, 1 for a regression, or 3 for no verdict. */
  exitCode: number;
  /** From 0 to 1, or -1 if no task could be judged. */
  passRate: number;
  /** The ids of the tasks whose own trials show that they changed. */
  broken: string[];
  fixed: string[];
  /** Those that did worse or better than in the reference, with no more known. */
  worse: string[];
  better: string[];
  /** Each task with its trials: their answers, checks and errors. */
  tasks: TaskRun[];
  convergence: ConvergenceResult;
  /** What went wrong, other than errors in single trials. */
  problems: string[];
  /** Every call to the agent and the judge, with their tokens and their cost. */
  spent: Spent;
  /** The run's line of history. */
  record: EvalRunRecord;
}

/** Runs one skill's suite in a session of its own. */
export async function evaluateSkill(options: EvaluateOptions): Promise<Evaluation> {
  const { providers, agent, judge } = { ...options };
  const secrets = new Secrets().addEnvironment().addEntries([providers, agent, judge]);
  try {
    checkOptions(options, secrets);
    return await evaluateChecked(options, secrets);
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    // A new error, since the old one's stack repeats its message.
    throw new InputError(secrets.redact(error.message));
  }
}

async function evaluateChecked(
  { skill, root, ...options }: EvaluateOptions,
  secrets: Secrets,
): Promise<Evaluation> {
  const howToChoose = `${HOW_TO_CHOOSE} as the judge option`;
  const session = new Session(openProject(root), { ...options, secrets, howToChoose });
  const plan = await makePlan(session, findSkill(session.project.root, skill));
  const { record, exitCode, gate, run, convergence, problems, spent } = await session.settle(
    runSuite(await prepareRun(plan)),
  );
  return {
    verdict: record.verdict!,
    exitCode,
    passRate: record.passRate,
    broken: gate.broken.map(({ id }) => id),
    fixed: gate.fixed.map(({ id }) => id),
    worse: gate.worse.map(({ id }) => id),
    better: gate.better.map(({ id }) => id),
    tasks: run.tasks,
    convergence,
    problems,
    spent,
    record,
  };
}
