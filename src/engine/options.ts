// Every option, declared once. The flags, their help, the config's schema and the options of
// `evaluate()` all come from this table, and a value arrives in `Settings` under the same name.
import * as v from "valibot";
import type { AgentChoice } from "../agents/choice.ts";
import { CLI_NAMES } from "../agents/clis/registry.ts";
import type { AgentOptions } from "../agents/factory.ts";
import { PROVIDER_NAMES } from "../agents/models/providers.ts";
import {
  type ConvergenceConfig,
  DEFAULT_CONVERGENCE,
  DEFAULT_REGRESSION_THRESHOLD,
} from "../evals/convergence.ts";
import { Note } from "../evals/run.ts";
import { InputError } from "../support/errors.ts";
import { Count, Seconds, Share, Text } from "../support/validate.ts";
import { defined } from "../support/values.ts";

/** What can take an option: a command, or the library's `evaluate()`. */
export type Caller =
  | "evaluate()"
  | "eval"
  | "blame"
  | "coverage"
  | "status"
  | "tasks"
  | "show"
  | "regrade"
  | "diff"
  | "accept"
  | "record"
  | "clear"
  | "trust"
  | "init";

/**
 * What a value could do if a stranger's config set it. All but `harmless` need the user's consent.
 */
export type RiskKind = "harmless" | "shell" | "program" | "argument" | "model" | "address";

export type Role = "agent" | "judge";

export type Option =
  & {
    help: string;
    commands: readonly Caller[];
    /** The config can set an option only if it declares its risk. */
    risk?: RiskKind;
    /** A switch that is on by default is typed as `--no-<name>`. */
    default?: unknown;
    /** The flag's name, where that is not the option's. */
    flag?: string;
    /** Set if the option is a part of the choice of an agent or a judge. */
    chooses?: readonly [Role, keyof AgentChoice];
  }
  /** `value` is what help calls the option's value. A switch has none. */
  & ({ value: string; schema: v.GenericSchema } | { value?: never; schema?: never });

const EVAL = ["eval", "evaluate()"] as const;
/** The commands that reach a verdict. */
const GATES = ["eval", "record"] as const;
/** The commands that run trials. `record` runs the gate's extra trials for shards. */
const RUNS = [...GATES, "blame", "coverage"] as const;
/** The commands that call a model. */
const CALLS = [...RUNS, "regrade", "init"] as const;
/** The commands that take an agent. `accept` runs none, but needs to know whose runs are meant. */
const AGENT = [...RUNS, "accept"] as const;
const JUDGE = [...AGENT, "regrade"] as const;
const READS = ["status", "tasks", "show", "diff", "accept", "regrade"] as const;

const Provider = v.picklist(PROVIDER_NAMES);
const Cli = v.picklist(CLI_NAMES);
const Texts = v.array(Text);
const UpTo1000 = v.pipe(Count, v.maxValue(1000));

const PriceText = v.pipe(
  v.string(),
  v.regex(
    /^.+=\d{1,9}(\.\d+)?(,\d{1,9}(\.\d+)?){1,2}$/,
    "expected MODEL=IN,OUT in dollars for a million tokens. Write it like my-model=0.5,2.",
  ),
);

const ShardText = v.pipe(
  v.string(),
  v.transform((text) => (/^(\d+)\/(\d+)$/.exec(text) ?? []).slice(1).map(Number)),
  v.check(
    ([index, count]) => index >= 1 && index <= count,
    "expected I/N with I from 1 to N. Write it like 2/4.",
  ),
  v.transform(([index, count]) => ({ index, count })),
);

const RUN_OPTIONS = {
  suite: {
    help: "The suite or folder of cases; where nothing is run, its name will do",
    commands: [...RUNS, ...READS, "evaluate()"],
    value: "FILE",
    schema: Text,
  },
  triggers: {
    help: "Take the trigger suite, which tests whether the agent chooses the skill",
    commands: [...EVAL, "record", "blame", ...READS],
  },
  all: {
    help: "Take every skill that has a suite; for `record`, every skill in the shards",
    commands: GATES,
  },
  changed: {
    help: "Run the skills that differ from the merge base with a git ref",
    commands: ["eval"],
    value: "REF",
    schema: Text,
  },
  only: {
    help: "Run only this task",
    commands: [...EVAL, "blame", "coverage", "regrade"],
    value: "ID",
    schema: Texts,
  },
  tags: {
    help: "Run only the tasks with this tag",
    commands: [...EVAL, "coverage", "regrade"],
    value: "TAG",
    schema: Texts,
    flag: "tag",
  },
  task: { help: "Show this task alone", commands: ["show"], value: "ID", schema: Text },
  repeat: {
    help: "The trials of each task",
    commands: EVAL,
    value: "N",
    schema: UpTo1000,
    risk: "harmless",
    default: 1,
  },
  against: {
    help: "Also run the skill as it is at a git ref, or `none` for no skill",
    commands: EVAL,
    value: "REF",
    schema: Text,
  },
  shard: {
    help: "Run one slice of the suite and print it as JSON, for `record`",
    commands: ["eval"],
    value: "I/N",
    schema: ShardText,
  },
  suiteName: {
    help: "The suite's name in the history, if not the file's own",
    commands: ["record"],
    value: "NAME",
    schema: Text,
  },
  select: {
    help: "Which model, prompt or configuration in the file to record",
    commands: ["record"],
    value: "NAME",
    schema: Text,
  },
  resume: {
    help: "Finish the last run, paying only for the trials that it lacks",
    commands: [...EVAL, "blame", "coverage"],
  },
  dryRun: { help: "List the tasks, checks and calls, and run nothing", commands: ["eval"] },
  record: {
    help: "Compare, but add nothing to the history",
    commands: [...EVAL, "record"],
    default: true,
  },
  note: {
    help: "Label the run in the history",
    commands: [...EVAL, "record"],
    value: "TEXT",
    schema: Note,
  },
  keepWorkspaces: {
    help: "Keep the folders of the trials that do not pass, and print their paths",
    commands: EVAL,
  },
  allowCommands: {
    help: "Let the suite's checks run shell commands",
    commands: [...RUNS, "evaluate()"],
  },
  trustConfig: {
    help: "Let the config run programs and say where keys go, for this run",
    commands: CALLS,
  },
  revoke: { help: "Withdraw all consent given in this project", commands: ["trust"] },
  draft: {
    help: "Have the chosen model draft cases and trigger queries from SKILL.md",
    commands: ["init"],
  },
  yes: { help: "Do not ask", commands: ["clear"] },
} as const satisfies Record<string, Option>;

const LIMIT_OPTIONS = {
  concurrency: {
    help: "The trials to run at once",
    commands: [...RUNS, "regrade", "evaluate()"],
    value: "N",
    schema: UpTo1000,
    risk: "harmless",
    default: 4,
  },
  timeout: {
    help: "The time allowed for one call",
    commands: [...CALLS, "evaluate()"],
    value: "SECONDS",
    schema: Seconds,
    risk: "harmless",
    default: 300,
  },
  maxTokens: {
    help: "The longest answer from a model over HTTP",
    commands: [...RUNS, "init", "evaluate()"],
    value: "N",
    schema: Count,
    risk: "harmless",
  },
  maxCalls: {
    help: "A hard limit on calls, with the judge's, the gate's and retries",
    commands: [...CALLS, "evaluate()"],
    value: "N",
    schema: Count,
    risk: "harmless",
  },
  maxCost: {
    help: "Start no call once this many dollars are spent",
    commands: [...CALLS, "evaluate()"],
    value: "USD",
    schema: v.pipe(v.number(), v.gtValue(0)),
    risk: "harmless",
  },
  price: {
    help: "An unlisted model's dollars for a million tokens",
    commands: CALLS,
    value: "MODEL=IN,OUT",
    schema: v.array(PriceText),
    // A config cannot undercut `maxCost` with this, since listed prices and flags come first.
    risk: "harmless",
  },
} as const satisfies Record<string, Option>;

const AGENT_OPTIONS = {
  provider: {
    help: `Run a model over HTTP: ${PROVIDER_NAMES.join(", ")}`,
    commands: [...CALLS, "accept"],
    value: "NAME",
    schema: Provider,
    risk: "harmless",
    chooses: ["agent", "provider"],
  },
  model: {
    help: "The model, for --provider or --agent; eval compares several",
    commands: [...CALLS, "accept"],
    value: "MODEL",
    schema: Text,
    risk: "model",
    chooses: ["agent", "model"],
  },
  baseUrl: {
    help: "The provider's address, if it is not the usual one",
    commands: [...CALLS, "accept"],
    value: "URL",
    schema: Text,
    risk: "address",
    chooses: ["agent", "baseUrl"],
  },
  agent: {
    help: `Run an agent CLI: ${CLI_NAMES.join(", ")}`,
    commands: [...CALLS, "accept"],
    value: "CLI",
    schema: Cli,
    risk: "program",
    chooses: ["agent", "cli"],
  },
  agentArg: {
    help: "Pass an argument on to the agent CLI",
    commands: [...AGENT, "init"],
    value: "ARG",
    schema: Texts,
    risk: "argument",
    chooses: ["agent", "cliArgs"],
  },
  command: {
    help: "Run a shell command: the task on stdin, the answer on stdout",
    commands: [...AGENT, "init"],
    value: "CMD",
    schema: Text,
    risk: "shell",
    chooses: ["agent", "command"],
  },
  commandReadsSkill: {
    help: "Say that the command reads the skill from $SKILLTRACK_SKILL",
    commands: AGENT,
    risk: "harmless",
    chooses: ["agent", "commandReadsSkill"],
  },
  allowShell: {
    help: "Let the agent run shell commands, such as the skill's scripts, with no sandbox",
    commands: [...AGENT, "evaluate()"],
  },
  tools: {
    help: "Give a model over HTTP no tools, if it cannot call them",
    commands: [...AGENT, "evaluate()"],
    default: true,
  },
  isolate: {
    help: "Give an agent CLI your own skills, memory, hooks and MCP servers",
    commands: [...AGENT, "evaluate()"],
    default: true,
  },
} as const satisfies Record<string, Option>;

const JUDGE_OPTIONS = {
  judgeProvider: {
    help: "The judge's provider; by default the agent judges, without the skill",
    commands: JUDGE,
    value: "NAME",
    schema: Provider,
    risk: "harmless",
    chooses: ["judge", "provider"],
  },
  judgeModel: {
    help: "The judge's model",
    commands: JUDGE,
    value: "MODEL",
    schema: Text,
    risk: "model",
    chooses: ["judge", "model"],
  },
  judgeBaseUrl: {
    help: "The judge's address",
    commands: JUDGE,
    value: "URL",
    schema: Text,
    risk: "address",
    chooses: ["judge", "baseUrl"],
  },
  judgeAgent: {
    help: "Judge with an agent CLI",
    commands: JUDGE,
    value: "CLI",
    schema: Cli,
    risk: "program",
    chooses: ["judge", "cli"],
  },
  judgeAgentArg: {
    help: "Pass an argument on to the judge's CLI",
    commands: JUDGE,
    value: "ARG",
    schema: Texts,
    risk: "argument",
    chooses: ["judge", "cliArgs"],
  },
  judgeCommand: {
    help: "Judge with a shell command",
    commands: JUDGE,
    value: "CMD",
    schema: Text,
    risk: "shell",
    chooses: ["judge", "command"],
  },
} as const satisfies Record<string, Option>;

const VERDICT_OPTIONS = {
  showConvergence: {
    help: "Say whether the pass rate has converged, and its trend",
    commands: GATES,
    flag: "convergence",
  },
  windowSize: {
    help: "The runs that convergence looks back over",
    commands: [...GATES, "status"],
    value: "N",
    schema: Count,
    risk: "harmless",
    default: DEFAULT_CONVERGENCE.windowSize,
  },
  threshold: {
    help: "The variance below which pass rates have converged",
    commands: [...GATES, "status"],
    value: "X",
    schema: Share,
    risk: "harmless",
    default: DEFAULT_CONVERGENCE.threshold,
  },
  minRuns: {
    help: "The fewest runs that can be called converged",
    commands: [...GATES, "status"],
    value: "N",
    schema: Count,
    risk: "harmless",
    default: DEFAULT_CONVERGENCE.minRuns,
  },
  regressionThreshold: {
    help: "The drop below the best run that raises the alarm",
    commands: [...EVAL, "record", "status"],
    value: "X",
    schema: Share,
    risk: "harmless",
    default: DEFAULT_REGRESSION_THRESHOLD,
  },
  confirm: {
    help: "Extra trials: auto, always (any broken check fails the run) or never",
    commands: [...EVAL, "record"],
    value: "WHEN",
    schema: v.picklist(["auto", "always", "never"]),
    risk: "harmless",
    default: "auto",
  },
  baseline: {
    help: "The baseline, if not .agenthood/baselines/<member>.json",
    commands: [...EVAL, "record"],
    value: "FILE",
    schema: Text,
  },
  updateBaseline: { help: "Store this run as the baseline", commands: [...EVAL, "record"] },
  blame: {
    help: "After a regression, find the lines of the edit that caused it",
    commands: ["eval"],
  },
} as const satisfies Record<string, Option>;

const OUTPUT_OPTIONS = {
  json: { help: "Print one JSON document", commands: [...CALLS, ...READS, "clear", "trust"] },
  benchmark: { help: "Write a benchmark.json", commands: GATES, value: "FILE", schema: Text },
  junit: { help: "Write JUnit XML", commands: GATES, value: "FILE", schema: Text },
  markdown: {
    help: "Write Markdown for a pull request comment",
    commands: GATES,
    value: "FILE",
    schema: Text,
  },
  patch: {
    help: "Write what undoes the guilty lines, for `git apply`",
    commands: ["eval", "blame"],
    value: "FILE",
    schema: Text,
  },
  history: { help: "Print the history and run nothing", commands: ["eval"] },
  limit: {
    help: "With --history or tasks, print only the last runs",
    commands: ["eval", "tasks"],
    value: "N",
    schema: Count,
  },
  help: { help: "Print help", commands: [] },
  version: { help: "Print the version", commands: [] },
} as const satisfies Record<string, Option>;

/** The options, under their headings in help. */
export const OPTION_GROUPS = {
  Run: RUN_OPTIONS,
  Limits: LIMIT_OPTIONS,
  Agent: AGENT_OPTIONS,
  Judge: JUDGE_OPTIONS,
  Verdicts: VERDICT_OPTIONS,
  Output: OUTPUT_OPTIONS,
};

const TABLE = {
  ...RUN_OPTIONS,
  ...LIMIT_OPTIONS,
  ...AGENT_OPTIONS,
  ...JUDGE_OPTIONS,
  ...VERDICT_OPTIONS,
  ...OUTPUT_OPTIONS,
};

export type OptionName = keyof typeof TABLE;
export const OPTIONS: Record<OptionName, Option> = TABLE;

/** The names of the options whose declaration fits `T`. */
type NamesWith<T> = { [K in OptionName]: typeof TABLE[K] extends T ? K : never }[OptionName];

type ValueOf<T> = T extends { schema: v.GenericSchema } ? v.InferOutput<T["schema"]> : boolean;

/** The values that the command line gives, or the config's `eval`. */
export type Flags =
  & { [K in OptionName]?: ValueOf<typeof TABLE[K]> }
  & {
    /** Every `--model`, if there are several. `model` is then the first. */
    models?: string[];
  };

/** The options that `evaluate()` takes under the same name and with the same values. */
export type LibraryFlags = Pick<
  Flags,
  {
    [K in OptionName]: "evaluate()" extends typeof TABLE[K]["commands"][number] ? K : never;
  }[OptionName]
>;

/** The names of the options that pass a test, in the table's order. */
export function optionNames(
  test: (option: Option) => unknown,
  among: object = OPTIONS,
): OptionName[] {
  return (Object.keys(among) as OptionName[]).filter((name) => test(OPTIONS[name]));
}

export function schemaOf(name: OptionName): v.GenericSchema {
  return OPTIONS[name].schema ?? v.boolean();
}

/** The schemas of some options, for an object in which each may be left out. */
export function optionalSchemas(names: readonly OptionName[]): v.ObjectEntries {
  return Object.fromEntries(names.map((name) => [
    name,
    v.optional(v.pipe(schemaOf(name), v.description(OPTIONS[name].help))),
  ]));
}

export const CONVERGENCE_OPTIONS = ["windowSize", "threshold", "minRuns"] as const;

/** The options that the command line gives as several flags, and the library as one value. */
export interface JoinedOptions
  extends
    Pick<AgentOptions, "agent" | "judge" | "agentName" | "judgeName" | "providers" | "prices"> {
  /** Overrides the suite's own `convergence`. */
  convergence?: Partial<ConvergenceConfig>;
}

/** What the user chose, by flags, the config or `evaluate()`. */
export interface Options extends Omit<Flags, Joined>, JoinedOptions {
  /** The config's convergence settings, which a suite's own override. */
  defaultConvergence?: Partial<ConvergenceConfig>;
  /** Replaces the advice on a missing judge, for a caller that has no flags. */
  howToChoose?: string;
}

/** The flags that are to be read only in their joined form. */
type Joined = NamesWith<{ chooses: unknown }> | keyof ConvergenceConfig | "price";

/** The options, with the defaults filled in. */
export type Settings =
  & Options
  & Required<Pick<Options, Exclude<NamesWith<{ default: unknown }>, Joined>>>;

export function withDefaults(options: Options): Settings {
  const defaults = Object.entries(OPTIONS).map(([name, option]) => [name, option.default]);
  return { ...Object.fromEntries(defaults), ...defined(options) };
}

/** The convergence settings. A flag beats the suite, and the suite beats the config. */
export function convergenceFor(
  { convergence = {}, defaultConvergence = {} }: Options,
  inSuite: Partial<ConvergenceConfig> = {},
): ConvergenceConfig {
  const config: ConvergenceConfig = Object.assign(
    { ...DEFAULT_CONVERGENCE },
    ...[defaultConvergence, inSuite, convergence].map(defined),
  );
  if (config.minRuns > config.windowSize) {
    throw new InputError(
      `A window of ${config.windowSize} can never hold the ${config.minRuns} runs needed to converge. ` +
        "Raise --window-size or lower --min-runs (windowSize and minRuns in a suite or the config).",
    );
  }
  return config;
}
