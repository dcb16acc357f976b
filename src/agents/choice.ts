import * as v from "valibot";
import { InputError } from "../support/errors.ts";
import { quoted } from "../support/text.ts";
import { Text } from "../support/validate.ts";
import { defined } from "../support/values.ts";
import { CLI_NAMES, type CliName } from "./clis/registry.ts";
import { PROVIDER_NAMES, type ProviderName } from "./models/providers.ts";

/** Which agent, or which judge: give one of `provider`, `cli` and `command`. */
export interface AgentChoice {
  /** A model over HTTP. It needs `model`. */
  provider?: ProviderName;
  model?: string;
  baseUrl?: string;
  /** An agent CLI on the PATH. */
  cli?: CliName;
  cliArgs?: string[];
  /** A shell command: the task on stdin, the answer on stdout. */
  command?: string;
  /**
   * Whether the command reads the skill from `$SKILLTRACK_SKILL`, though its text does not say so.
   */
  commandReadsSkill?: boolean;
}

/** An entry of `providers`. agenthood shares the list, so unknown names and keys are accepted. */
export const ProviderSchema = v.object({
  name: Text,
  model: v.optional(Text),
  baseUrl: v.optional(Text),
  apiKey: v.optional(v.string()),
});

const KINDS = ["provider", "command", "cli"] as const;

/** How many of `provider`, `command` and `cli` it gives. */
export function kindCount(choice: AgentChoice): number {
  return KINDS.filter((kind) => choice[kind] !== undefined).length;
}

export function isChosen(choice: AgentChoice): boolean {
  return kindCount(choice) > 0;
}

/**
 * Merges two choices, and `above` wins. If it names a different agent, all of `below` is dropped,
 * so that the old agent's model and address never apply to the new one.
 */
export function overlay(below: AgentChoice, above: AgentChoice): AgentChoice {
  const replaces = isChosen(below) &&
    KINDS.some((kind) => above[kind] !== undefined && above[kind] !== below[kind]);
  return { ...(!replaces && below), ...defined(above) };
}

/** Chooses the judge: the agent's own model or CLI, overridden by what is set for the judge. */
export function judgeChoice(agent: AgentChoice, judge: AgentChoice): AgentChoice {
  // The agent's own arguments may grant permissions that a judge has no use for.
  return overlay(agent.command === undefined ? { ...agent, cliArgs: undefined } : {}, judge);
}

/**
 * Throws if a choice is incomplete or contradicts itself. `prefix` goes before each flag that the
 * error names. `ifNone` and `how` make the message for a choice that is empty.
 */
export function checkChoice(
  choice: AgentChoice,
  prefix: string,
  ifNone: string,
  how?: string,
): void {
  const kinds = `${prefix}provider NAME with ${prefix}model MODEL, ` +
    `${prefix}agent ${CLI_NAMES.join("|")}, or ${prefix}command CMD`;
  const chosen = kindCount(choice);
  const problem = [
    chosen > 1 && `Choose only one of ${kinds}.`,
    choice.baseUrl !== undefined && !choice.provider &&
    `${prefix}base-url goes with ${prefix}provider. Add that, or drop it.`,
    choice.cliArgs && !choice.cli &&
    `${prefix}agent-arg goes with ${prefix}agent. Add that, or drop it.`,
    choice.command !== undefined && choice.model &&
    `${prefix}model does not apply to ${prefix}command. Put the model in the command itself.`,
    chosen === 0 && `${ifNone}. ${how ?? `Give ${kinds}, or set one in .agenthood/config.json`}.`,
    // The config file is shared with agenthood, which may know providers that we do not.
    choice.provider && !PROVIDER_NAMES.includes(choice.provider) &&
    `The provider ${quoted(choice.provider)} in .agenthood/config.json is unknown. ` +
      `Use one of: ${PROVIDER_NAMES.join(", ")}.`,
  ].find(Boolean);
  if (problem) throw new InputError(problem);
}
