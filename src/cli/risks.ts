import { type Choice, judgeChoice } from "../agents/choice.ts";
import { PROVIDER_NAMES } from "../agents/names.ts";
import { routeOf } from "../agents/route.ts";
import type { Config } from "./config.ts";
import type { Flags, SETTINGS } from "./flags.ts";
import { agentChoice, judgeSettings, providersIn } from "./options.ts";

// What each key of the config can do. A new key does not compile until it is classed here.

type Role = "agent" | "judge";
/** The parts of a `Choice` that can do harm. */
type Field = "command" | "cli" | "cliArgs" | "model" | "baseUrl";

const SETTING_RISKS: Record<keyof typeof SETTINGS, [Role, Field] | "harmless"> = {
  command: ["agent", "command"],
  agent: ["agent", "cli"],
  agentArg: ["agent", "cliArgs"],
  model: ["agent", "model"],
  baseUrl: ["agent", "baseUrl"],
  judgeCommand: ["judge", "command"],
  judgeAgent: ["judge", "cli"],
  judgeAgentArg: ["judge", "cliArgs"],
  judgeModel: ["judge", "model"],
  judgeBaseUrl: ["judge", "baseUrl"],
  provider: "harmless",
  judgeProvider: "harmless",
  commandReadsSkill: "harmless",
  windowSize: "harmless",
  threshold: "harmless",
  minRuns: "harmless",
  regressionThreshold: "harmless",
  confirm: "harmless",
  concurrency: "harmless",
  timeout: "harmless",
  maxTokens: "harmless",
  repeat: "harmless",
  maxCalls: "harmless",
  maxCost: "harmless",
  // It cannot undercut a listed price, nor one that a flag gives.
  price: "harmless",
};

/** For `provider` and each of `providers`. Their model is only ever sent over HTTP. */
const ENTRY_RISKS: Record<keyof Config["providers"][number], "address" | "harmless"> = {
  baseUrl: "address",
  name: "harmless",
  model: "harmless",
  apiKey: "harmless",
};

/** A model's name that an agent CLI cannot take for a flag, nor cmd.exe for a command. */
const PLAIN_MODEL = /^\w[\w.:/@+[\]-]*$/;

/** A value in the config that needs the user's consent. */
export interface Risk {
  /** Such as `eval.command`. */
  key: string;
  value: unknown;
  /** The provider whose key an address gets, or the CLI that gets arguments. Consent covers it. */
  goesWith?: string;
  /** What it does, in words. */
  effect: string;
  /** Whether a run with these flags, in this environment, would act on it. */
  appliesWith(flags: Flags): boolean;
}

/** Every value in the config that could run a program, or divert a key from the environment. */
export function risksIn(config: Config): Risk[] {
  return [...settingRisks(config), ...entryRisks(config)];
}

function settingRisks(config: Config): Risk[] {
  return Object.entries(SETTING_RISKS).flatMap(([key, risk]): Risk[] => {
    const name = key as keyof typeof SETTINGS;
    const value = config.eval[name];
    if (risk === "harmless" || value === undefined) return [];
    const [role, field] = risk;
    if (field === "model" && PLAIN_MODEL.test(String(value))) return [];
    if (Array.isArray(value) && value.length === 0) return [];
    const { provider, cli } = choicesOf(config, {})[role];
    const effect = {
      command: "runs in a shell",
      cli: "runs that program",
      cliArgs: `is passed to ${cli ?? "an agent CLI"}`,
      model: "could be read as an argument by an agent CLI",
      baseUrl: keySentTo(provider),
    }[field];
    const appliesWith = (flags: Flags): boolean => {
      const choice = choicesOf(config, flags)[role];
      if (flags[name] !== undefined || choice[field] !== value) return false;
      if (field === "baseUrl") return divertsKey(choice, config);
      return field !== "model" || choice.cli !== undefined;
    };
    return [{ key: `eval.${key}`, value, goesWith: provider ?? cli, effect, appliesWith }];
  });
}

function entryRisks(config: Config): Risk[] {
  const entries = providersIn(config);
  // Only the first entry of a name gives its address.
  const firsts = PROVIDER_NAMES.flatMap((name) => entries.find((one) => one.name === name) ?? []);
  return firsts.flatMap((entry) =>
    Object.entries(entry)
      .filter(([key, value]) =>
        value !== undefined && ENTRY_RISKS[key as keyof typeof ENTRY_RISKS] !== "harmless"
      )
      .map(([key, value]) => ({
        key: `${key} of ${entry.name}`,
        value,
        effect: keySentTo(entry.name),
        appliesWith: (flags: Flags) =>
          Object.values(choicesOf(config, flags)).some((choice) =>
            choice.provider === entry.name && choice.baseUrl === undefined &&
            divertsKey(choice, config)
          ),
      }))
  );
}

function choicesOf(config: Config, flags: Flags): Record<Role, Choice> {
  const agent = agentChoice(config, flags);
  return { agent, judge: judgeChoice(agent, judgeSettings(config, flags)) };
}

function divertsKey({ provider, baseUrl }: Choice, config: Config): boolean {
  return provider !== undefined && PROVIDER_NAMES.includes(provider) &&
    routeOf(provider, baseUrl, providersIn(config)).divertsKey;
}

function keySentTo(provider = "the chosen provider"): string {
  return `is sent your key for ${provider}`;
}
