import type { Invocation } from "./commands/invocation.ts";
import { CHOICE_FLAGS, type FlagName, MODEL_FLAGS } from "./flags.ts";

export interface Command {
  operands: string;
  /** The fewest and the most operands. */
  arity: [number, number];
  summary: string;
  /** Its flags, under their headings in help. */
  flags: Record<string, FlagName[]>;
  /** Gives the function that runs it and returns the exit code. */
  load(): Promise<
    { default(invocation: Invocation): number | Promise<number> }
  >;
}

const CONVERGENCE: FlagName[] = ["windowSize", "threshold", "minRuns"];
const VERDICTS: FlagName[] = [
  "convergence",
  ...CONVERGENCE,
  "regressionThreshold",
  "confirm",
  "baseline",
  "updateBaseline",
];
const CALLS: FlagName[] = [
  "concurrency",
  "timeout",
  "maxTokens",
  "maxCalls",
  "maxCost",
  "price",
  "allowCommands",
  "trustConfig",
];
const MODEL_CALLS: FlagName[] = ["timeout", "maxCalls", "maxCost", "price", "trustConfig"];
const OUTPUT: FlagName[] = ["json", "benchmark", "junit", "markdown"];

export const COMMANDS: Record<string, Command> = {
  eval: {
    operands: "<member>...",
    arity: [0, Infinity],
    summary: "Run a skill's suite, record the run, and compare it with the best",
    flags: {
      Run: [
        "suite",
        "triggers",
        "all",
        "changed",
        "only",
        "tag",
        "repeat",
        "against",
        "shard",
        "resume",
        "dryRun",
        "noRecord",
        "note",
        "keepWorkspaces",
        ...CALLS,
      ],
      ...MODEL_FLAGS,
      Verdicts: [...VERDICTS, "blame"],
      Output: [...OUTPUT, "patch", "history", "limit"],
    },
    load: () => import("./commands/eval.ts"),
  },
  blame: {
    operands: "<member> [RUN]",
    arity: [1, 2],
    summary: "Find the lines of an edit that broke a task",
    flags: {
      Flags: ["suite", "triggers", "only", "patch", "resume", ...CALLS, "json"],
      ...MODEL_FLAGS,
    },
    load: () => import("./commands/blame.ts"),
  },
  coverage: {
    operands: "<member>",
    arity: [1, 1],
    summary: "Find the sections of a skill that no task would miss",
    flags: { Flags: ["suite", "only", "tag", "resume", ...CALLS, "json"], ...MODEL_FLAGS },
    load: () => import("./commands/coverage.ts"),
  },
  status: {
    operands: "[<member>]",
    arity: [0, 1],
    summary: "Print the verdict on the version on disk, and the trend",
    flags: { Flags: ["suite", "triggers", ...CONVERGENCE, "regressionThreshold", "json"] },
    load: () => import("./commands/status.ts"),
  },
  tasks: {
    operands: "<member>",
    arity: [1, 1],
    summary: "Print which tasks are steady, flaky, broken or fixed, run by run",
    flags: { Flags: ["suite", "triggers", "limit", "json"] },
    load: () => import("./commands/tasks.ts"),
  },
  show: {
    operands: "<member> [RUN]",
    arity: [1, 2],
    summary: "Print a run's transcripts, answers, checks and the judge's reasons",
    flags: { Flags: ["suite", "triggers", "task", "json"] },
    load: () => import("./commands/show.ts"),
  },
  regrade: {
    operands: "<member> [RUN]",
    arity: [1, 2],
    summary: "Grade a run's stored answers with today's checks and judge",
    flags: {
      Flags: ["suite", "triggers", "only", "tag", "concurrency", ...MODEL_CALLS, "json"],
      Judge: MODEL_FLAGS.Judge,
      "The agent's model, as the judge": ["provider", "model", "baseUrl", "agent"],
    },
    load: () => import("./commands/regrade.ts"),
  },
  diff: {
    operands: "<member> [RUN [RUN]]",
    arity: [1, 3],
    summary: "Print what changed between two runs: by default, best and latest",
    flags: { Flags: ["suite", "triggers", "json"] },
    load: () => import("./commands/diff.ts"),
  },
  accept: {
    operands: "<member>",
    arity: [1, 1],
    summary: "Make the latest run of the skill, as it is now, the new bar",
    flags: { Flags: ["suite", "triggers", "json"], ...MODEL_FLAGS },
    load: () => import("./commands/accept.ts"),
  },
  record: {
    operands: "<member> FILE...",
    arity: [1, Infinity],
    summary: "Record another harness's results, or a set of shards, and compare",
    flags: {
      Input: ["all", "suiteName", "select", "noRecord", "note"],
      Verdicts: VERDICTS,
      Output: OUTPUT,
      "Extra trials, for shards": ["suite", "triggers", ...CALLS],
      ...MODEL_FLAGS,
    },
    load: () => import("./commands/record.ts"),
  },
  clear: {
    operands: "<member>",
    arity: [1, 1],
    summary: "Delete a member's history, answers and snapshots, after asking",
    flags: { Flags: ["yes", "json"] },
    load: () => import("./commands/clear.ts"),
  },
  trust: {
    operands: "",
    arity: [0, 0],
    summary: "Consent to the programs and addresses that the config names now",
    flags: { Flags: ["revoke", "json"] },
    load: () => import("./commands/trust.ts"),
  },
  init: {
    operands: "<member>",
    arity: [1, 1],
    summary: "Write a starter suite and config, overwriting nothing",
    flags: {
      Flags: ["draft", "json"],
      "With --draft": [
        ...CHOICE_FLAGS,
        "maxTokens",
        ...MODEL_CALLS,
      ],
    },
    load: () => import("./commands/init.ts"),
  },
};
