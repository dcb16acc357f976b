import * as v from "valibot";
import { Text } from "../support/validate.ts";
import { defined } from "../support/values.ts";
import type { CliName, ProviderName } from "./names.ts";

/** Which agent, or which judge: give one of `provider`, `cli` and `command`. */
export interface Choice {
  /** A model over HTTP. It needs `model`. */
  provider?: ProviderName;
  model?: string;
  baseUrl?: string;
  /** An agent CLI on the PATH. */
  cli?: CliName;
  cliArgs?: string[];
  /** A shell command: the task on stdin, the answer on stdout. */
  command?: string;
  /** Whether the command reads the skill from `$SKILLTRACK_SKILL`, though its text does not say so. */
  commandReadsSkill?: boolean;
}

/** An entry of `providers`. agenthood's may have other names and keys than ours. */
export const ProviderSchema = v.object({
  name: Text,
  model: v.optional(Text),
  baseUrl: v.optional(Text),
  apiKey: v.optional(v.string()),
});

const KINDS = ["provider", "command", "cli"] as const;

/** How many of `provider`, `command` and `cli` it gives. */
export function kindCount(choice: Choice): number {
  return KINDS.filter((kind) => choice[kind] !== undefined).length;
}

export function isChosen(choice: Choice): boolean {
  return kindCount(choice) > 0;
}

/**
 * Lays one choice over another. Naming a different agent drops all that was set
 * for the one below, so that its model and host never apply to the new one.
 */
export function overlay(below: Choice, above: Choice): Choice {
  const replaces = isChosen(below) &&
    KINDS.some((kind) => above[kind] !== undefined && above[kind] !== below[kind]);
  return { ...(!replaces && below), ...defined(above) };
}

/** The judge: the agent's own model or CLI, with what is set for the judge laid over it. */
export function judgeChoice(agent: Choice, judge: Choice): Choice {
  // The agent's own arguments may grant permissions that a judge has no use for.
  return overlay(agent.command === undefined ? { ...agent, cliArgs: undefined } : {}, judge);
}
