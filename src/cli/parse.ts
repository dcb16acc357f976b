import type { Args, ParseOptions } from "@std/cli/parse-args";
import { type Flag, type FlagName, FLAGS, type Flags, isRepeatable, spellingOf } from "./flags.ts";
import { at, InputError } from "../support/errors.ts";
import { suggestion } from "../support/spelling.ts";
import { quoted } from "../support/text.ts";
import { validate } from "../support/validate.ts";

const DECLARED = Object.entries<Flag>(FLAGS).map(([name, flag]) => ({
  ...flag,
  name: name as FlagName,
  spelling: spellingOf(name),
}));
const spellings = (flags: typeof DECLARED): string[] => flags.map(({ spelling }) => spelling);
const TAKE_VALUES = spellings(DECLARED.filter(({ value }) => value));

export const PARSE_OPTIONS: ParseOptions = {
  alias: { h: "help", V: "version" },
  boolean: spellings(DECLARED.filter(({ value }) => !value)),
  string: ["_", ...TAKE_VALUES],
  collect: ["model", ...spellings(DECLARED.filter(isRepeatable))],
  unknown(arg, key) {
    if (key === undefined) return true;
    // Without its value, which could be a key.
    const [name] = arg.split("=");
    const known = spellings(DECLARED).map((spelling) => `--${spelling}`);
    if (known.includes(name)) {
      throw new InputError(`${name} is not used like that. See skilltrack --help.`);
    }
    throw new InputError(
      `Unknown flag ${quoted(name)}. ${suggestion(name, known, "See skilltrack --help.")}`,
    );
  },
};

/** Ties each flag to a value that starts with a dash, which would read as a flag. */
export function bindValues(args: string[]): string[] {
  const bound: string[] = [];
  for (let i = 0; i < args.length; i++) {
    const [arg, next = ""] = [args[i], args[i + 1]];
    const isValue = next.startsWith("-") && (arg.endsWith("-arg") || /^-[\d.]/.test(next));
    bound.push(isValue && TAKE_VALUES.includes(arg.slice(2)) ? `${arg}=${args[++i]}` : arg);
  }
  return bound;
}

/** The flags that were given, checked against their declarations. */
export function flagsIn(args: Args, command: string, allowed: FlagName[]): Flags {
  const flags: Record<string, unknown> = {};
  for (const { name, spelling, schema, value: placeholder } of DECLARED) {
    const value = args[spelling];
    if (
      value === undefined || value === false ||
      (Array.isArray(value) && value.length === 0)
    ) continue;
    if (!allowed.includes(name)) {
      throw new InputError(
        `${command} does not take --${spelling}. See skilltrack ${command} --help.`,
      );
    }
    if ([value].flat().includes("")) {
      throw new InputError(`--${spelling} needs a value. Write --${spelling} ${placeholder}.`);
    }
    const isNumber = schema.type === "number" &&
      /^-?(\d+\.?\d*|\.\d+)(e-?\d+)?$/.test(String(value));
    const checked = (given: unknown): unknown => at(`--${spelling}`, () => validate(schema, given));
    if (name !== "model") flags[name] = checked(isNumber ? Number(value) : value);
    else Object.assign(flags, modelsIn([value].flat().map(checked).map(String), command));
  }
  return flags;
}

function modelsIn(given: string[], command: string): Flags {
  const models = [...new Set(given)];
  if (models.length === 1) return { model: models[0] };
  if (command === "eval") return { model: models[0], models };
  throw new InputError(`${command} takes one --model. Only eval compares several.`);
}

/** Refuses flags that make no sense beside `name`, if that was given. */
export function refuseWith(flags: Flags, name: FlagName, others: FlagName[]): void {
  const clash = flags[name] !== undefined && others.find((other) => flags[other] !== undefined);
  if (clash) {
    throw new InputError(
      `--${spellingOf(name)} cannot be used with --${spellingOf(clash)}. Drop one of them.`,
    );
  }
}
