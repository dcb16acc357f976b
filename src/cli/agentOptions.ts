import * as v from "valibot";
import type { Agent } from "../agents/agent.ts";
import { agentFor, type Choice, isChosen, overlay } from "../agents/choose.ts";
import { PROVIDER_NAMES, type ProviderName } from "../agents/names.ts";
import type { ProviderEntry } from "../agents/models/providers.ts";
import type { Flags } from "./flags.ts";
import { at } from "../support/errors.ts";
import { displayPath } from "../support/paths.ts";
import { validate } from "../support/validate.ts";
import type { Config } from "./config.ts";
import type { Project } from "../store/project.ts";

export interface Models {
  agent: Agent;
  judge?: Agent;
}

const agentIn = ({ provider, model, baseUrl, command, agent, agentArg }: Flags): Choice => ({
  provider,
  model,
  baseUrl,
  command,
  cli: agent,
  cliArgs: agentArg,
});

const judgeIn = (flags: Flags): Choice => ({
  provider: flags.judgeProvider,
  model: flags.judgeModel,
  baseUrl: flags.judgeBaseUrl,
  command: flags.judgeCommand,
  cli: flags.judgeAgent,
  cliArgs: flags.judgeAgentArg,
});

/** agenthood's `provider` and `providers`, as one list with the chosen one first. */
function providersIn({ provider, model, providers }: Config): ProviderEntry[] {
  if (provider === undefined) return providers;
  const chosen = typeof provider === "string" ? { name: provider } : provider;
  return [{
    ...providers.find(({ name }) => name === chosen.name),
    ...(model && { model }),
    ...chosen,
  }, ...providers];
}

function agentChoice({ config }: Project, flags: Flags): Choice {
  // Among several providers with none named, to pick one would be a guess.
  const [entry] = config.provider !== undefined || config.providers.length === 1
    ? providersIn(config)
    : [];
  return [agentIn(config.eval), agentIn(flags)].reduce(overlay, {
    provider: entry?.name as ProviderName | undefined,
  });
}

export function hasAgent(project: Project, flags: Flags): boolean {
  return isChosen(agentChoice(project, flags));
}

/** Whether the flags themselves name an agent. */
export function namesAgent(flags: Flags): boolean {
  return isChosen(agentIn(flags));
}

/** The agent that the flags and the config choose, and the judge if one is needed. */
export async function modelsFor(
  project: Project,
  flags: Flags,
  needsJudge: boolean,
): Promise<Models> {
  const { config } = project;
  const choice = agentChoice(project, flags);
  // agenthood may know providers that we do not, which matters only now.
  at(
    `${displayPath(project.configPath)}: provider`,
    () => validate(v.optional(v.picklist(PROVIDER_NAMES)), choice.provider),
  );

  const { maxTokens, commandReadsSkill } = { ...config.eval, ...flags };
  const common = { providers: providersIn(config), needsKey: !flags.dryRun };
  // What the config says of its own command is not true of another.
  const isOwnCommand = flags.commandReadsSkill || !config.eval.command ||
    choice.command === config.eval.command;
  const agent = await agentFor(choice, {
    ...common,
    prefix: "--",
    maxTokens,
    commandReadsSkill: isOwnCommand && commandReadsSkill,
  });
  if (!needsJudge) return { agent };

  // The agent's own arguments may grant permissions that a judge has no use for.
  const itself = choice.command === undefined ? { ...choice, cliArgs: undefined } : {};
  const chosen = overlay(judgeIn(config.eval), judgeIn(flags));
  return {
    agent,
    judge: await agentFor(overlay(itself, chosen), { ...common, prefix: "--judge-" }),
  };
}
