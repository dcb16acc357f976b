import * as v from "valibot";
import { CLI_NAMES, PROVIDER_NAMES } from "../agents/names.ts";
import { Note } from "../evals/note.ts";
import { Count, Seconds, Share, Text } from "../support/validate.ts";

/** A flag, declared once for parsing, help, the config and the reference. */
export interface Flag<S extends v.GenericSchema = v.GenericSchema> {
  /** What its value is called in help; nothing for a switch. */
  value?: string;
  schema: S;
  help: string;
}

const flag = <S extends v.GenericSchema>(
  value: string,
  schema: S,
  help: string,
): Flag<S> => ({ value, schema, help });
const toggle = (help: string): Flag<v.BooleanSchema<undefined>> => ({ schema: v.boolean(), help });

const Provider = v.picklist(PROVIDER_NAMES);
const Cli = v.picklist(CLI_NAMES);
const Texts = v.array(Text);
const upTo = (most: number): v.GenericSchema<number> => v.pipe(Count, v.maxValue(most));

const Price = v.pipe(
  v.string(),
  v.regex(
    /^.+=\d{1,9}(\.\d+)?(,\d{1,9}(\.\d+)?){1,2}$/,
    "expected MODEL=IN,OUT in dollars for a million tokens. Write it like my-model=0.5,2.",
  ),
);

const Slice = v.pipe(
  v.string(),
  v.transform((text) => (/^(\d+)\/(\d+)$/.exec(text) ?? []).slice(1).map(Number)),
  v.check(
    ([index, count]) => index >= 1 && index <= count,
    "expected I/N with I from 1 to N. Write it like 2/4.",
  ),
  v.transform(([index, count]) => ({ index, count })),
);

/** The flags that the config can also set, under `eval`. */
export const SETTINGS = {
  provider: flag("NAME", Provider, `Run a model over HTTP: ${PROVIDER_NAMES.join(", ")}`),
  model: flag("MODEL", Text, "The model, for --provider or --agent; eval compares several"),
  baseUrl: flag("URL", Text, "The provider's address, if it is not the usual one"),
  agent: flag("CLI", Cli, `Run an agent CLI: ${CLI_NAMES.join(", ")}`),
  agentArg: flag("ARG", Texts, "Pass an argument on to the agent CLI"),
  command: flag("CMD", Text, "Run a shell command: the task on stdin, the answer on stdout"),
  commandReadsSkill: toggle("Say that the command reads the skill from $SKILLTRACK_SKILL"),

  judgeProvider: flag(
    "NAME",
    Provider,
    "The judge's provider; by default the agent judges, without the skill",
  ),
  judgeModel: flag("MODEL", Text, "The judge's model"),
  judgeBaseUrl: flag("URL", Text, "The judge's address"),
  judgeAgent: flag("CLI", Cli, "Judge with an agent CLI"),
  judgeAgentArg: flag("ARG", Texts, "Pass an argument on to the judge's CLI"),
  judgeCommand: flag("CMD", Text, "Judge with a shell command"),

  windowSize: flag("N", Count, "The runs that convergence looks back over"),
  threshold: flag("X", Share, "The variance below which pass rates have converged"),
  minRuns: flag("N", Count, "The fewest runs that can be called converged"),
  regressionThreshold: flag("X", Share, "The drop below the best run that raises the alarm"),
  confirm: flag(
    "WHEN",
    v.picklist(["auto", "always", "never"]),
    "Extra trials: auto, always (any broken check fails the run) or never",
  ),

  concurrency: flag("N", upTo(1000), "The trials to run at once"),
  timeout: flag("SECONDS", Seconds, "The time allowed for one call"),
  maxTokens: flag("N", Count, "The longest answer from a model over HTTP"),
  repeat: flag("N", upTo(1000), "The trials of each task"),
  maxCalls: flag("N", Count, "A hard limit on calls, with the judge's, the gate's and retries"),
  maxCost: flag(
    "USD",
    v.pipe(v.number(), v.gtValue(0)),
    "Start no call once this many dollars are spent",
  ),
  price: flag("MODEL=IN,OUT", v.array(Price), "An unlisted model's dollars for a million tokens"),
};

export const FLAGS = {
  ...SETTINGS,
  suite: flag("FILE", Text, "The suite or folder of cases; where nothing is run, its name will do"),
  triggers: toggle("Take the trigger suite, which tests whether the agent chooses the skill"),
  all: toggle("Take every skill that has a suite; for `record`, every skill in the shards"),
  changed: flag("REF", Text, "Run the skills that differ from the merge base with a git ref"),
  history: toggle("Print the history and run nothing"),
  limit: flag("N", Count, "With --history or tasks, print only the last runs"),
  note: flag("TEXT", Note, "Label the run in the history"),
  convergence: toggle("Say whether the pass rate has converged, and its trend"),
  baseline: flag("FILE", Text, "The baseline, if not .agenthood/baselines/<member>.json"),
  updateBaseline: toggle("Store this run as the baseline"),
  only: flag("ID", Texts, "Run only this task"),
  tag: flag("TAG", Texts, "Run only the tasks with this tag"),
  shard: flag("I/N", Slice, "Run one slice of the suite and print it as JSON, for `record`"),
  resume: toggle("Finish the last run, paying only for the trials that it lacks"),
  against: flag("REF", Text, "Also run the skill as it is at a git ref, or `none` for no skill"),
  blame: toggle("After a regression, find the lines of the edit that caused it"),
  patch: flag("FILE", Text, "Write what undoes the guilty lines, for `git apply`"),
  allowCommands: toggle("Let the suite's checks run shell commands"),
  trustConfig: toggle("Let the config run programs and say where keys go, for this run"),
  revoke: toggle("Withdraw all consent given in this project"),
  allowShell: toggle(
    "Let the agent run shell commands, such as the skill's scripts, with no sandbox",
  ),
  noTools: toggle("Give a model over HTTP no tools, if it cannot call them"),
  noIsolate: toggle("Give an agent CLI your own skills, memory, hooks and MCP servers"),
  keepWorkspaces: toggle("Keep the folders of the trials that do not pass, and print their paths"),
  dryRun: toggle("List the tasks, checks and calls, and run nothing"),
  noRecord: toggle("Compare, but add nothing to the history"),
  benchmark: flag("FILE", Text, "Write a benchmark.json"),
  junit: flag("FILE", Text, "Write JUnit XML"),
  markdown: flag("FILE", Text, "Write Markdown for a pull request comment"),
  suiteName: flag("NAME", Text, "The suite's name in the history, if not the file's own"),
  select: flag("NAME", Text, "Which model, prompt or configuration in the file to record"),
  task: flag("ID", Text, "Show this task alone"),
  draft: toggle("Have the chosen model draft cases and trigger queries from SKILL.md"),
  yes: toggle("Do not ask"),
  json: toggle("Print one JSON document"),
  help: toggle("Print help"),
  version: toggle("Print the version"),
};

export type FlagName = keyof typeof FLAGS;
export type Flags =
  & {
    [K in FlagName]?: v.InferOutput<typeof FLAGS[K]["schema"]>;
  }
  & {
    /** Every `--model`, if there are several. `model` is then the first. */
    models?: string[];
  };

/** `baseUrl` is `base-url` on the command line. */
export function spellingOf(name: string): string {
  return name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
}

export function isRepeatable({ schema }: Flag): boolean {
  return schema.type === "array";
}

/** The flags that name a model, an agent CLI or a command. */
export const CHOICE_FLAGS: FlagName[] = [
  "provider",
  "model",
  "baseUrl",
  "agent",
  "agentArg",
  "command",
];

/** The flags that choose the agent and the judge, under their headings in help. */
export const MODEL_FLAGS: Record<"Agent" | "Judge", FlagName[]> = {
  Agent: [
    ...CHOICE_FLAGS,
    "commandReadsSkill",
    "allowShell",
    "noTools",
    "noIsolate",
  ],
  Judge: [
    "judgeProvider",
    "judgeModel",
    "judgeBaseUrl",
    "judgeAgent",
    "judgeAgentArg",
    "judgeCommand",
  ],
};
