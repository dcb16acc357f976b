import {
  type Caller,
  type Option,
  OPTION_GROUPS,
  type OptionName,
  optionNames,
  OPTIONS,
} from "../engine/options.ts";
import { hanging, type Line, toned } from "../reports/text/layout.ts";
import type { Invocation } from "./config.ts";
import { isRepeatable, spellingOf } from "./flags.ts";

export type CommandName = Exclude<Caller, "evaluate()">;

interface Command {
  operands: string;
  /** The fewest and the most operands. */
  arity: [number, number];
  summary: string;
  /**
   * Gives the function that runs the command and returns its exit code. Each is loaded on demand,
   * so that a command such as `status` does not wait for the code that runs agents.
   */
  load(): Promise<(invocation: Invocation) => number | Promise<number>>;
}

export const COMMANDS: Record<CommandName, Command> = {
  eval: {
    operands: "<member>...",
    arity: [0, Infinity],
    summary: "Run a skill's suite, record the run, and compare it with the best",
    load: async () => (await import("./commands/eval.ts")).evalCommand,
  },
  blame: {
    operands: "<member> [RUN]",
    arity: [1, 2],
    summary: "Find the lines of an edit that broke a task",
    load: async () => (await import("./commands/search.ts")).blameCommand,
  },
  coverage: {
    operands: "<member>",
    arity: [1, 1],
    summary: "Find the sections of a skill that no task would miss",
    load: async () => (await import("./commands/search.ts")).coverageCommand,
  },
  status: {
    operands: "[<member>]",
    arity: [0, 1],
    summary: "Print the verdict on the version on disk, and the trend",
    load: async () => (await import("./commands/history.ts")).statusCommand,
  },
  tasks: {
    operands: "<member>",
    arity: [1, 1],
    summary: "Print which tasks are steady, flaky, broken or fixed, run by run",
    load: async () => (await import("./commands/history.ts")).tasksCommand,
  },
  show: {
    operands: "<member> [RUN]",
    arity: [1, 2],
    summary: "Print a run's transcripts, answers, checks and the judge's reasons",
    load: async () => (await import("./commands/runs.ts")).showCommand,
  },
  regrade: {
    operands: "<member> [RUN]",
    arity: [1, 2],
    summary: "Grade a run's stored answers with today's checks and judge",
    load: async () => (await import("./commands/regrade.ts")).regradeCommand,
  },
  diff: {
    operands: "<member> [RUN [RUN]]",
    arity: [1, 3],
    summary: "Print what changed between two runs: by default, best and latest",
    load: async () => (await import("./commands/runs.ts")).diffCommand,
  },
  accept: {
    operands: "<member>",
    arity: [1, 1],
    summary: "Make the latest run of the skill, as it is now, the new bar",
    load: async () => (await import("./commands/accept.ts")).acceptCommand,
  },
  record: {
    operands: "<member> FILE...",
    arity: [1, Infinity],
    summary: "Record another harness's results, or a set of shards, and compare",
    load: async () => (await import("./commands/record.ts")).recordCommand,
  },
  clear: {
    operands: "<member>",
    arity: [1, 1],
    summary: "Delete a member's history, answers and snapshots, after asking",
    load: async () => (await import("./commands/clear.ts")).clearCommand,
  },
  trust: {
    operands: "",
    arity: [0, 0],
    summary: "Consent to the programs and addresses that the config names now",
    load: async () => (await import("./consent.ts")).trustCommand,
  },
  init: {
    operands: "<member>",
    arity: [1, 1],
    summary: "Write a starter suite and config, overwriting nothing",
    load: async () => (await import("./commands/init.ts")).initCommand,
  },
};

const EXIT_CODES =
  "0 pass, 1 regression, 2 bad input or usage, 3 no verdict, 130 or 143 interrupted.";
const MEMBER = "the path of a skill's folder, or the name of a skill in the project.";
const RUN = 'an iteration number, a run\'s id, "best" or "latest".';

/** A flag as it is typed, and what it does. */
export function describeFlag(name: OptionName): [usage: string, help: string] {
  const option = OPTIONS[name];
  const usage = `--${spellingOf(name)}`;
  if (!option.value) return [usage, option.help];
  const aside = isRepeatable(option)
    ? " (repeatable)"
    : option.default === undefined
    ? ""
    : ` (default ${option.default})`;
  return [`${usage} ${option.value}`, option.help + aside];
}

/** A command with no more flags than this lists them under one heading. */
const FEW_FLAGS = 8;

/** A command's flags, under their headings. */
export function flagGroupsOf(command: CommandName): [title: string, names: OptionName[]][] {
  const isTaken = ({ commands }: Option): boolean => commands.includes(command);
  const all = optionNames(isTaken);
  if (all.length <= FEW_FLAGS) return [["Flags", all]];
  return Object.entries(OPTION_GROUPS)
    .map(([title, group]): [string, OptionName[]] => [title, optionNames(isTaken, group)])
    .filter(([, names]) => names.length > 0);
}

/** Help for one command, or for the whole program. */
export function help(name: CommandName | undefined, columns: number): Line[] {
  const section = (title: string, rows: string[][], width: number): Line[] => [
    "",
    toned("strong", title),
    ...rows.flatMap(([usage, text]) => hanging(`  ${usage}`.padEnd(width), text, columns)),
  ];
  const footer = (operands: string): Line[] => [
    "",
    ...hanging("<member> is ", MEMBER, columns),
    ...operands.includes("RUN") ? hanging("RUN is ", RUN, columns) : [],
    ...hanging("Exit codes: ", EXIT_CODES, columns),
  ];

  if (name === undefined) {
    return [
      "skilltrack: regression testing for AI agent skills",
      "",
      "Usage: skilltrack <command> [<member>] [flags]",
      ...section(
        "Commands",
        Object.entries(COMMANDS).map(([name, { summary }]) => [name, summary]),
        13,
      ),
      ...section("Flags", [describeFlag("help"), describeFlag("version")], 13),
      ...footer(""),
      "Start with: skilltrack eval --help",
    ];
  }
  const { summary, operands } = COMMANDS[name];
  return [
    summary,
    "",
    `Usage: skilltrack ${name} ${operands} [flags]`,
    ...flagGroupsOf(name).flatMap(([title, names]) => section(title, names.map(describeFlag), 28)),
    ...footer(operands),
  ];
}
