import { type Choice, isChosen, overlay } from "../agents/choice.ts";
import type { ProviderEntry } from "../agents/models/providers.ts";
import type { ProviderName } from "../agents/names.ts";
import type { ConvergenceConfig } from "../evals/convergence.ts";
import type { Options } from "../engine/options.ts";
import type { Config } from "./config.ts";
import type { Flags } from "./flags.ts";

/** The engine's options. A flag beats the config. */
export function optionsOf(config: Config, flags: Flags): Options {
  const both = { ...config.eval, ...flags };
  return {
    agent: agentChoice(config, flags),
    judge: judgeSettings(config, flags),
    providers: providersIn(config),
    maxTokens: both.maxTokens,
    repeat: both.repeat,
    concurrency: both.concurrency,
    timeout: both.timeout,
    maxCalls: both.maxCalls,
    maxCost: both.maxCost,
    prices: pricesIn([...config.eval.price ?? [], ...flags.price ?? []]),
    regressionThreshold: both.regressionThreshold,
    confirm: both.confirm,
    convergence: convergenceIn(flags),
    defaultConvergence: convergenceIn(config.eval),
    suite: flags.suite,
    triggers: flags.triggers,
    only: flags.only,
    tags: flags.tag,
    shard: flags.shard,
    against: flags.against,
    resume: flags.resume,
    dryRun: flags.dryRun,
    record: !flags.noRecord,
    note: flags.note,
    isolate: !flags.noIsolate,
    tools: !flags.noTools,
    allowShell: flags.allowShell,
    allowCommands: flags.allowCommands,
    keepWorkspaces: flags.keepWorkspaces,
    baseline: flags.baseline,
    updateBaseline: flags.updateBaseline,
  };
}

/** Whether the flags themselves name an agent. */
export function namesAgent(flags: Flags): boolean {
  return isChosen(agentIn(flags));
}

function pricesIn(texts: string[]): Options["prices"] {
  return Object.fromEntries(texts.map((text) => {
    const at = text.lastIndexOf("=");
    const [input, output, cachedInput] = text.slice(at + 1).split(",").map(Number);
    return [text.slice(0, at), { input, output, cachedInput }];
  }));
}

function convergenceIn({ windowSize, threshold, minRuns }: Flags): Partial<ConvergenceConfig> {
  return { windowSize, threshold, minRuns };
}

function agentIn(flags: Flags): Choice {
  const { provider, model, baseUrl, command, commandReadsSkill } = flags;
  return {
    provider,
    model,
    baseUrl,
    command,
    commandReadsSkill,
    cli: flags.agent,
    cliArgs: flags.agentArg,
  };
}

/** What is set for the judge. It takes the rest from the agent. */
export function judgeSettings(config: Config, flags: Flags): Choice {
  return overlay(judgeIn(config.eval), judgeIn(flags));
}

function judgeIn(flags: Flags): Choice {
  return {
    provider: flags.judgeProvider,
    model: flags.judgeModel,
    baseUrl: flags.judgeBaseUrl,
    command: flags.judgeCommand,
    cli: flags.judgeAgent,
    cliArgs: flags.judgeAgentArg,
  };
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
  // A key stays in the entry that it was written in, beside its own address.
  return [{ ...merged, apiKey: undefined }, chosen, ...providers];
}

export function agentChoice(config: Config, flags: Flags): Choice {
  // Among several providers with none named, to pick one would be a guess.
  const [entry] = config.provider !== undefined || config.providers.length === 1
    ? providersIn(config)
    : [];
  const choice = [agentIn(config.eval), agentIn(flags)].reduce(overlay, {
    provider: entry?.name as ProviderName | undefined,
  });
  // With no command of its own, the config speaks of whichever the flags give.
  return config.eval.command
    ? choice
    : { commandReadsSkill: config.eval.commandReadsSkill, ...choice };
}
