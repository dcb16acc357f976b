import * as v from "valibot";
import { kindCount, ProviderSchema } from "../agents/choice.ts";
import { CLI_NAMES } from "../agents/clis/registry.ts";
import { PROVIDER_NAMES } from "../agents/models/providers.ts";
import type { ConvergenceResult } from "../evals/convergence.ts";
import type { EvalRunRecord, Verdict } from "../evals/record.ts";
import type { TaskRun } from "../evals/run.ts";
import type { Spent } from "../evals/spent.ts";
import { findSkill } from "../skills/find.ts";
import { openProject } from "../store/project.ts";
import { InputError } from "../support/errors.ts";
import { statOf } from "../support/files.ts";
import { Secrets } from "../support/secrets.ts";
import { quoted } from "../support/text.ts";
import { exactObject, Text, validate } from "../support/validate.ts";
import {
  CONVERGENCE_OPTIONS,
  type JoinedOptions,
  type LibraryFlags,
  optionalSchemas,
  optionNames,
  type Options,
} from "./options.ts";
import { makePlan } from "./planning/makePlan.ts";
import { prepareRun } from "./running/prepare.ts";
import { runSuite } from "./running/runSuite.ts";
import { type SessionHooks, withSession } from "./session.ts";

/** Most options do what the flag of that name does. */
export interface EvaluateOptions
  extends LibraryFlags, JoinedOptions, Pick<SessionHooks, "signal" | "onEvent"> {
  /** The path of a skill's folder, or its name in the project. */
  skill: string;
  agent: Required<Options>["agent"];
  /** A folder in the project. By default, the current one. */
  root?: string;
}

const HOW_TO_CHOOSE = "Give a function, {provider, model}, {cli} or {command}";

const Filled = v.pipe(v.string(), v.trim(), v.nonEmpty());
const Dollars = v.pipe(v.number(), v.finite(), v.minValue(0));
const MaybeText = v.optional(Filled);

const ChoiceSchema = exactObject({
  provider: v.optional(v.picklist(PROVIDER_NAMES)),
  model: MaybeText,
  baseUrl: MaybeText,
  cli: v.optional(v.picklist(CLI_NAMES)),
  cliArgs: v.optional(v.array(v.string())),
  command: MaybeText,
  commandReadsSkill: v.optional(v.boolean()),
});

/** An agent must name a provider, a CLI or a command. A judge that names none uses the agent's. */
function functionOrChoice(fewestKinds: number): v.GenericSchema {
  const choice = v.pipe(
    ChoiceSchema,
    v.check((given) => {
      const kinds = kindCount(given);
      return kinds >= fewestKinds && kinds <= 1;
    }, `expected one of provider, cli and command. ${HOW_TO_CHOOSE}.`),
  );
  return v.lazy((given) => typeof given === "function" ? v.function() : choice);
}

/** The schemas of the options that have no flag of the same name and shape. */
const LIBRARY_ONLY = {
  skill: Filled,
  root: MaybeText,
  agent: functionOrChoice(1),
  agentName: MaybeText,
  judge: v.optional(functionOrChoice(0)),
  judgeName: MaybeText,
  providers: v.optional(v.array(ProviderSchema)),
  prices: v.optional(
    v.record(
      Text,
      exactObject({ input: Dollars, output: Dollars, cachedInput: v.optional(Dollars) }),
    ),
  ),
  convergence: v.optional(exactObject(optionalSchemas(CONVERGENCE_OPTIONS))),
  signal: v.optional(v.instance(AbortSignal)),
  onEvent: v.optional(v.function()),
} satisfies Record<Exclude<keyof EvaluateOptions, keyof LibraryFlags>, v.GenericSchema>;

const OptionsSchema = exactObject({
  ...LIBRARY_ONLY,
  ...optionalSchemas(optionNames(({ commands }) => commands.includes("evaluate()"))),
});

/** Types allow some bad values, such as an empty command, and JavaScript callers have no types. */
function checkOptions(options: EvaluateOptions, secrets: Secrets): void {
  validate(OptionsSchema, options);
  const { root } = options;
  if (root !== undefined && !statOf(root)?.isDirectory) {
    throw new InputError(`root: ${quoted(root)} is not a folder. Give one in the project.`);
  }
  for (const role of ["agent", "judge"] as const) {
    const name = options[`${role}Name`];
    if (name === undefined) continue;
    if (typeof options[role] !== "function") {
      throw new InputError(`${role}Name: only a function takes a name. Drop it.`);
    }
    if (secrets.areIn(name)) {
      throw new InputError(`${role}Name: holds a key, which the history would keep. Take it out.`);
    }
  }
}

export interface Evaluation {
  verdict: Verdict;
  /** What the command line would exit with: 0, 1 for a regression, or 3 for no verdict. */
  exitCode: number;
  /** From 0 to 1, or -1 if no task could be judged. */
  passRate: number;
  /** The ids of the tasks whose own trials show that they changed. */
  broken: string[];
  fixed: string[];
  /** The tasks that did worse or better than before, though chance may explain it. */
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
    // The error is made anew, because the old one's stack still holds the message with its secret.
    throw new InputError(secrets.redact(error.message));
  }
}

async function evaluateChecked(
  { skill, root, signal, onEvent, ...options }: EvaluateOptions,
  secrets: Secrets,
): Promise<Evaluation> {
  const howToChoose = `${HOW_TO_CHOOSE} as the judge option`;
  const { record, exitCode, gate, run, convergence, problems, spent } = await withSession(
    openProject(root),
    { ...options, howToChoose },
    secrets,
    { signal, onEvent },
    async (session) => {
      const plan = await makePlan(session, findSkill(session.project.root, skill));
      return runSuite(session, await prepareRun(session, plan));
    },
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
