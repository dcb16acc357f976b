import { InputError } from "../support/errors.ts";
import type { Agent } from "./agent.ts";
import { modelAgent } from "./models/httpModel.ts";
import type { CliName, ProviderName } from "./names.ts";
import { endpointOf, type ProviderEntry } from "./models/providers.ts";

/** What the user chose as the agent, or as the judge. */
export interface Choice {
  provider?: ProviderName;
  model?: string;
  baseUrl?: string;
  command?: string;
  cli?: CliName;
  cliArgs?: string[];
}

export interface AgentOptions {
  /** Goes in front of the flags named in errors: `--` or `--judge-`. */
  prefix: string;
  providers: ProviderEntry[];
  maxTokens?: number;
  commandReadsSkill?: boolean;
  /** False when no call will be made. */
  needsKey: boolean;
}

const KINDS = ["provider", "command", "cli"] as const;

export function isChosen(choice: Choice): boolean {
  return KINDS.some((kind) => choice[kind] !== undefined);
}

/**
 * Lays one choice over another. Naming a different agent drops all that was set
 * for the one below, so that its model and host never apply to the new one.
 */
export function overlay(below: Choice, above: Choice): Choice {
  const given = Object.fromEntries(
    Object.entries(above).filter(([, value]) => value !== undefined),
  );
  const replaces = isChosen(below) &&
    KINDS.some((kind) => above[kind] !== undefined && above[kind] !== below[kind]);
  return replaces ? given : { ...below, ...given };
}

/** Builds the agent for a choice. */
export async function agentFor(choice: Choice, options: AgentOptions): Promise<Agent> {
  const { prefix } = options;
  const kinds =
    `${prefix}provider NAME with ${prefix}model MODEL, ${prefix}agent claude|codex|gemini|opencode, or ${prefix}command CMD`;
  if (KINDS.filter((kind) => choice[kind] !== undefined).length > 1) {
    throw new InputError(`Choose only one of ${kinds}.`);
  }
  if (choice.baseUrl !== undefined && !choice.provider) {
    throw new InputError(`${prefix}base-url goes with ${prefix}provider. Add that, or drop it.`);
  }
  if (choice.cliArgs && !choice.cli) {
    throw new InputError(`${prefix}agent-arg goes with ${prefix}agent. Add that, or drop it.`);
  }

  if (choice.command !== undefined) {
    if (choice.model) {
      throw new InputError(
        `${prefix}model does not apply to ${prefix}command. Put the model in the command itself.`,
      );
    }
    const { commandAgent } = await import("./command.ts");
    return commandAgent(choice.command, options.commandReadsSkill ?? false);
  }
  if (choice.cli) {
    const { cliAgent } = await import("./clis/cliAgent.ts");
    return cliAgent(choice.cli, choice.model, choice.cliArgs ?? []);
  }
  const { provider } = choice;
  if (!provider) {
    const problem = prefix === "--"
      ? "No agent is chosen"
      : "This suite needs a judge, and a command is not its own";
    throw new InputError(`${problem}. Give ${kinds}, or set one in .agenthood/config.json.`);
  }

  const entry = options.providers.find(({ name }) => name === provider);
  const model = choice.model ?? entry?.model;
  if (!model) {
    throw new InputError(`No model is chosen for ${provider}. Give ${prefix}model MODEL.`);
  }
  const endpoint = endpointOf(provider, choice.baseUrl, entry);
  if (options.needsKey && endpoint.isHosted && !endpoint.key) {
    throw new InputError(`${provider} needs a key. Set ${endpoint.keyName}.`);
  }
  return modelAgent(provider, model, endpoint, options.maxTokens);
}
