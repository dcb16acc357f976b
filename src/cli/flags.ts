// Turns the command line into checked values, going by the table of options.
import type { Args, ParseOptions } from "@std/cli/parse-args";
import {
  type Caller,
  type Flags,
  type Option,
  type OptionName,
  optionNames,
  OPTIONS,
  schemaOf,
} from "../engine/options.ts";
import { at, InputError } from "../support/errors.ts";
import { quoted } from "../support/text.ts";
import { suggestion, validate } from "../support/validate.ts";

/** An option as it is typed, without the dashes: `baseUrl` is `base-url`. */
export function spellingOf(name: OptionName): string {
  const option = OPTIONS[name];
  const words = option.flag ?? name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
  return option.default === true ? `no-${words}` : words;
}

export const isRepeatable = ({ schema }: Option): boolean => schema?.type === "array";

const spellings = (test: (option: Option) => unknown): string[] =>
  optionNames(test).map(spellingOf);
const TAKE_VALUES = spellings(({ value }) => value);

export const PARSE_OPTIONS: ParseOptions = {
  alias: { h: "help", V: "version" },
  boolean: spellings(({ value }) => !value),
  string: ["_", ...TAKE_VALUES],
  collect: ["model", ...spellings(isRepeatable)],
  unknown(arg, key) {
    if (key === undefined) return true;
    // The value is left out of the message, since it could be an API key.
    const [name] = arg.split("=");
    const known = spellings(() => true).map((spelling) => `--${spelling}`);
    if (known.includes(name)) {
      throw new InputError(`${name} is not used like that. See skilltrack --help.`);
    }
    throw new InputError(
      `Unknown flag ${quoted(name)}. ${suggestion(name, known, "See skilltrack --help.")}`,
    );
  },
};

/**
 * Rewrites `--flag -x` as `--flag=-x` where `-x` is a value, or the parser would read it as a flag.
 */
export function bindValues(args: string[]): string[] {
  const bound: string[] = [];
  for (let i = 0; i < args.length; i++) {
    const [arg, next = ""] = [args[i], args[i + 1]];
    const isValue = next.startsWith("-") && (arg.endsWith("-arg") || /^-[\d.]/.test(next));
    bound.push(isValue && TAKE_VALUES.includes(arg.slice(2)) ? `${arg}=${args[++i]}` : arg);
  }
  return bound;
}

/** The flags that were given. Refuses a bad value, or a flag that the command does not take. */
export function flagsIn(args: Args, command: Caller): Flags {
  const flags: Record<string, unknown> = {};
  for (const name of optionNames(() => true)) {
    const [option, spelling] = [OPTIONS[name], spellingOf(name)];
    const values = [args[spelling] ?? []].flat();
    if (values.length === 0 || values[0] === false) continue;
    if (!option.commands.includes(command)) {
      throw new InputError(
        `${command} does not take --${spelling}. See skilltrack ${command} --help.`,
      );
    }
    if (values.includes("")) {
      throw new InputError(`--${spelling} needs a value. Write --${spelling} ${option.value}.`);
    }
    const checked = (value: unknown): unknown => {
      const isNumber = option.schema?.type === "number" &&
        /^-?(\d+\.?\d*|\.\d+)(e-?\d+)?$/.test(String(value));
      return at(`--${spelling}`, () => validate(schemaOf(name), isNumber ? Number(value) : value));
    };
    if (name === "model") {
      Object.assign(flags, modelFlags(values.map(checked).map(String), command));
    } else {flags[name] = option.default === true
        ? !checked(args[spelling])
        : checked(args[spelling]);}
  }
  return flags;
}

function modelFlags(given: string[], command: string): Flags {
  const models = [...new Set(given)];
  if (models.length === 1) return { model: models[0] };
  if (command === "eval") return { model: models[0], models };
  throw new InputError(`${command} takes one --model. Only eval compares several.`);
}

/** The spelling of the first of these flags that was given, if any was. */
export function firstGiven(flags: Flags, names: OptionName[]): string | undefined {
  const name = names.find((name) => flags[name] !== undefined);
  return name && spellingOf(name);
}

/** Refuses flags that make no sense beside `name`, if that was given. */
export function refuseWith(flags: Flags, name: OptionName, others: OptionName[]): void {
  const clash = flags[name] !== undefined && firstGiven(flags, others);
  if (clash) {
    throw new InputError(`--${spellingOf(name)} cannot be used with --${clash}. Drop one of them.`);
  }
}

/** Refuses flags that mean nothing without `name`, if that was not given. */
export function refuseWithout(flags: Flags, name: OptionName, others: OptionName[]): void {
  const stray = flags[name] === undefined && firstGiven(flags, others);
  if (stray) {
    throw new InputError(`--${stray} goes with --${spellingOf(name)}. Add that, or drop it.`);
  }
}
