import { pick } from "@std/collections/pick";
import * as v from "valibot";
import { type AgentChoice, overlay, ProviderSchema } from "../agents/choice.ts";
import type { ProviderEntry, ProviderName } from "../agents/models/providers.ts";
import {
  CONVERGENCE_OPTIONS,
  type Flags,
  optionalSchemas,
  optionNames,
  OPTIONS,
  type Options,
  type Role,
} from "../engine/options.ts";
import type { Project } from "../store/project.ts";
import { at } from "../support/errors.ts";
import { statOf } from "../support/files.ts";
import { displayPath } from "../support/paths.ts";
import type { Secrets } from "../support/secrets.ts";
import { exactObject, readJson, Text, validate } from "../support/validate.ts";
import { isObject } from "../support/values.ts";

const EvalSchema = exactObject(optionalSchemas(optionNames(({ risk }) => risk)));

/** agenthood uses this file too, so unknown keys outside `eval` are allowed. */
export const ConfigSchema = v.object({
  provider: v.optional(v.union([ProviderSchema, Text])),
  model: v.optional(Text),
  providers: v.optional(v.array(ProviderSchema), []),
  eval: v.optional(EvalSchema as v.GenericSchema<Flags>, {}),
});

export type Config = v.InferOutput<typeof ConfigSchema>;

/** What a command is called with. */
export interface Invocation {
  project: Project;
  config: Config;
  operands: string[];
  /** What the command line itself gave. */
  flags: Flags;
  /** The flags laid over the config. */
  options: Options;
}

export function readConfig(path: string, secrets: Secrets): Config {
  const json = statOf(path) ? readJson(path) : {};
  if (isObject(json)) secrets.addEntries([json.provider, json.providers]);
  return at(displayPath(path), () => validate(ConfigSchema, json));
}

/** Lays the flags over the config, and joins the flags that the engine takes as one value. */
export function optionsOf(config: Config, flags: Flags): Options {
  return {
    ...config.eval,
    ...flags,
    agent: agentChoice(config, flags),
    judge: judgeSettings(config, flags),
    providers: providersIn(config),
    prices: pricesIn([...config.eval.price ?? [], ...flags.price ?? []]),
    convergence: pick(flags, CONVERGENCE_OPTIONS),
    defaultConvergence: pick(config.eval, CONVERGENCE_OPTIONS),
  };
}

function pricesIn(texts: string[]): Options["prices"] {
  return Object.fromEntries(texts.map((text) => {
    const at = text.lastIndexOf("=");
    const [input, output, cachedInput] = text.slice(at + 1).split(",").map(Number);
    return [text.slice(0, at), { input, output, cachedInput }];
  }));
}

/** What some flags say of the agent or of the judge. */
export function choiceIn(flags: Flags, role: Role): AgentChoice {
  return Object.fromEntries(
    optionNames(({ chooses }) => chooses?.[0] === role)
      .map((name) => [OPTIONS[name].chooses![1], flags[name]]),
  );
}

/** What is set for the judge. It takes the rest from the agent. */
export function judgeSettings(config: Config, flags: Flags): AgentChoice {
  return overlay(choiceIn(config.eval, "judge"), choiceIn(flags, "judge"));
}

/** agenthood's `provider` and `providers`, as one list with the chosen one first. */
export function providersIn({ provider, model, providers }: Config): ProviderEntry[] {
  if (provider === undefined) return providers;
  const chosen = typeof provider === "string" ? { name: provider } : provider;
  const merged = {
    ...providers.find(({ name }) => name === chosen.name),
    ...(model && { model }),
    ...chosen,
  };
  // The merged entry gets no key, so a key is sent only to the address that it was written beside.
  return [{ ...merged, apiKey: undefined }, chosen, ...providers];
}

export function agentChoice(config: Config, flags: Flags): AgentChoice {
  // If the config lists several providers and names none, none is chosen.
  const [entry] = config.provider !== undefined || config.providers.length === 1
    ? providersIn(config)
    : [];
  const choice = [choiceIn(config.eval, "agent"), choiceIn(flags, "agent")].reduce(overlay, {
    provider: entry?.name as ProviderName | undefined,
  });
  // If the config has no command, its `commandReadsSkill` applies to the one that a flag gives.
  return config.eval.command
    ? choice
    : { commandReadsSkill: config.eval.commandReadsSkill, ...choice };
}
