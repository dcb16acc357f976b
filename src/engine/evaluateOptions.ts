import * as v from "valibot";
import { kindCount, ProviderSchema } from "../agents/choice.ts";
import { CLI_NAMES, PROVIDER_NAMES } from "../agents/names.ts";
import { Note } from "../evals/note.ts";
import { InputError } from "../support/errors.ts";
import { statOf } from "../support/files.ts";
import type { Secrets } from "../support/secrets.ts";
import { quoted } from "../support/text.ts";
import { Count, exactObject, Seconds, Share, Text, validate } from "../support/validate.ts";
import type { Options } from "./options.ts";

export interface EvaluateOptions extends
  Omit<
    Options,
    "shard" | "dryRun" | "defaultConvergence" | "secrets" | "agentInConfig" | "howToChoose"
  > {
  /** The path of a skill's folder, or its name in the project. */
  skill: string;
  agent: Required<Options>["agent"];
  /** A folder in the project. By default, the current one. */
  root?: string;
}

export const HOW_TO_CHOOSE = "Give a function, {provider, model}, {cli} or {command}";

const Filled = v.pipe(v.string(), v.trim(), v.nonEmpty());
const Dollars = v.pipe(v.number(), v.finite(), v.minValue(0));
const Maybe = {
  text: v.optional(Filled),
  texts: v.optional(v.array(Text)),
  count: v.optional(Count),
  share: v.optional(Share),
  switch: v.optional(v.boolean()),
};

const ChoiceSchema = exactObject({
  provider: v.optional(v.picklist(PROVIDER_NAMES)),
  model: Maybe.text,
  baseUrl: Maybe.text,
  cli: v.optional(v.picklist(CLI_NAMES)),
  cliArgs: v.optional(v.array(v.string())),
  command: Maybe.text,
  commandReadsSkill: Maybe.switch,
});

/** A judge may name no kind, and then has the agent's. */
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

const OptionsSchema = exactObject(
  {
    skill: Filled,
    root: Maybe.text,
    agent: functionOrChoice(1),
    agentName: Maybe.text,
    judge: v.optional(functionOrChoice(0)),
    judgeName: Maybe.text,
    providers: v.optional(v.array(ProviderSchema)),
    suite: Maybe.text,
    triggers: Maybe.switch,
    only: Maybe.texts,
    tags: Maybe.texts,
    against: Maybe.text,
    baseline: Maybe.text,
    repeat: Maybe.count,
    concurrency: Maybe.count,
    maxCalls: Maybe.count,
    maxCost: v.optional(v.pipe(Dollars, v.gtValue(0))),
    prices: v.optional(
      v.record(
        Text,
        exactObject({ input: Dollars, output: Dollars, cachedInput: v.optional(Dollars) }),
      ),
    ),
    maxTokens: Maybe.count,
    timeout: v.optional(Seconds),
    regressionThreshold: Maybe.share,
    confirm: v.optional(v.picklist(["auto", "always", "never"])),
    convergence: v.optional(
      exactObject({ windowSize: Maybe.count, threshold: Maybe.share, minRuns: Maybe.count }),
    ),
    resume: Maybe.switch,
    record: Maybe.switch,
    note: v.optional(Note),
    isolate: Maybe.switch,
    tools: Maybe.switch,
    allowShell: Maybe.switch,
    allowCommands: Maybe.switch,
    keepWorkspaces: Maybe.switch,
    updateBaseline: Maybe.switch,
    signal: v.optional(v.instance(AbortSignal)),
    onEvent: v.optional(v.function()),
  } satisfies Record<keyof EvaluateOptions, v.GenericSchema>,
);

/** Types do not rule out an empty command, and a caller in JavaScript has none. */
export function checkOptions(options: EvaluateOptions, secrets: Secrets): void {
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
