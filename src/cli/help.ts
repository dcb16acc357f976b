import { DEFAULTS } from "../engine/options.ts";
import { DEFAULT_CONVERGENCE } from "../evals/convergence.ts";
import { hanging, type Line, toned } from "../reports/text/layout.ts";
import { COMMANDS } from "./commands.ts";
import { type Flag, type FlagName, FLAGS, isRepeatable, spellingOf } from "./flags.ts";

const EXIT_CODES =
  "0 pass, 1 regression, 2 bad input or usage, 3 no verdict, 130 or 143 interrupted.";
const MEMBER = "the path of a skill's folder, or the name of a skill in the project.";
const RUN = 'an iteration number, a run\'s id, "best" or "latest".';

/** A flag as it is typed, and what it does. */
export function describeFlag(name: FlagName): [usage: string, help: string] {
  const flag: Flag = FLAGS[name];
  const fallback = ({ ...DEFAULTS, ...DEFAULT_CONVERGENCE } as Record<string, unknown>)[name];
  const aside = isRepeatable(flag)
    ? " (repeatable)"
    : fallback === undefined
    ? ""
    : ` (default ${fallback})`;
  return [`--${spellingOf(name)}${flag.value ? ` ${flag.value}` : ""}`, flag.help + aside];
}

/** Help for one command, or for the whole program. */
export function help(name: string | undefined, columns: number): Line[] {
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
  const { summary, operands, flags } = COMMANDS[name];
  return [
    summary,
    "",
    `Usage: skilltrack ${name} ${operands} [flags]`,
    ...Object.entries(flags).flatMap(([title, names]) =>
      section(title, names.map(describeFlag), 28)
    ),
    ...footer(operands),
  ];
}
