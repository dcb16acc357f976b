import * as v from "valibot";
import type { ConvergenceResult } from "../evals/convergence.ts";
import type { EvalRunRecord, Verdict } from "../evals/record.ts";
import type { TaskRun } from "../evals/run.ts";
import { findSkill } from "../skills/find.ts";
import { openProject } from "../store/project.ts";
import { Count, Share, validate } from "../support/validate.ts";
import { makePlan } from "./makePlan.ts";
import type { Options } from "./options.ts";
import { prepareRun } from "./prepare.ts";
import { runSuite } from "./runSuite.ts";
import { Session } from "./session.ts";

export interface EvaluateOptions
  extends Omit<Options, "shard" | "dryRun" | "defaultConvergence" | "secrets"> {
  /** The path of a skill's folder, or its name in the project. */
  skill: string;
  agent: Required<Options>["agent"];
  /** A folder in the project. By default, the current one. */
  root?: string;
}

export interface Evaluation {
  verdict: Verdict;
  /** What the command line would exit with: 0, 1 for a regression, or 3 for no verdict. */
  exitCode: number;
  /** From 0 to 1, or -1 if no task could be judged. */
  passRate: number;
  /** The ids of the tasks that differ from the run that this one was compared with. */
  broken: string[];
  fixed: string[];
  /** Each task with its trials: their answers, checks and errors. */
  tasks: TaskRun[];
  convergence: ConvergenceResult;
  /** What went wrong, other than errors in single trials. */
  problems: string[];
  /** The run's line of history. */
  record: EvalRunRecord;
}

/** Types do not rule out a concurrency of 0, which would wait for ever. */
const NumbersSchema = v.partial(v.object({
  repeat: Count,
  concurrency: Count,
  maxCalls: Count,
  maxTokens: Count,
  timeout: v.pipe(v.number(), v.gtValue(0), v.maxValue(86_400)),
  regressionThreshold: Share,
}));

/** Runs one skill's suite in a session of its own. */
export async function evaluateSkill(
  { skill, root, ...options }: EvaluateOptions,
): Promise<Evaluation> {
  validate(NumbersSchema, options);
  const session = new Session(openProject(root), options);
  const plan = await makePlan(session, findSkill(session.project.root, skill));
  const { record, exitCode, gate, run, convergence, problems } = await session.settle(
    runSuite(await prepareRun(plan)),
  );
  return {
    verdict: record.verdict!,
    exitCode,
    passRate: record.passRate,
    broken: gate.broken.map(({ id }) => id),
    fixed: gate.fixed.map(({ id }) => id),
    tasks: run.tasks,
    convergence,
    problems,
    record,
  };
}
