import { isChosen } from "../agents/choice.ts";
import type { Flags, OptionName, Options } from "../engine/options.ts";
import type { Selection } from "../engine/selection/all.ts";
import { type ChangeOptions, chooseChanged } from "../engine/selection/changed.ts";
import { hidden } from "../reports/text/inert.ts";
import { InputError } from "../support/errors.ts";
import { statOf } from "../support/files.ts";
import { refName } from "../support/text.ts";
import {
  agentChoice,
  type Config,
  type Invocation,
  judgeSettings,
  providersIn,
  readConfig,
} from "./config.ts";
import { requireConsent } from "./consent.ts";

/** The skills that `--changed` runs. */
export function chooseFor({ project, config, flags }: Invocation, ref: string): Promise<Selection> {
  const compareConfig: ChangeOptions["compareConfig"] = (path) => {
    let before: Config;
    try {
      before = readConfig(path, hidden);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      const sentence = `The config was changed, and the one in ${refName(ref)} cannot be read.`;
      return { changesModels: true, gateChanges: [sentence] };
    }
    const changesModels = modelsKey(before, flags) !== modelsKey(config, flags);
    const models = changesModels ? ["The config's agent or judge was changed."] : [];
    return { changesModels, gateChanges: [...models, ...settingChanges(before.eval, config.eval)] };
  };
  return chooseChanged(project, { ref, triggers: flags.triggers, compareConfig });
}

/**
 * Returns the agent that the merge base's config at `path` chooses. Returns undefined if it chooses
 * none, or the same one as the current config.
 */
export async function oldAgentIn(
  path: string,
  { project, config, flags }: Invocation,
): Promise<Pick<Options, "agent" | "providers"> | undefined> {
  if (!statOf(path)) return undefined;
  const before = readConfig(path, hidden);
  const agent = agentChoice(before, flags);
  if (!isChosen(agent) || agentKey(before, flags) === agentKey(config, flags)) return undefined;
  // Both sides get today's judge, so the old one needs no consent.
  const withoutJudge = (settings: Flags): Flags =>
    Object.fromEntries(Object.entries(settings).filter(([name]) => !name.startsWith("judge")));
  const old = { ...before, eval: withoutJudge(before.eval) };
  if (!flags.dryRun) {
    await requireConsent({ project, config: old, flags: withoutJudge(flags) }, true);
  }
  return { agent, providers: providersIn(before) };
}

/** A text that is the same for two configs only if they give the same agent under these flags. */
function agentKey(config: Config, flags: Flags): string {
  const { provider, model, baseUrl, cli, cliArgs = [], command } = agentChoice(config, flags);
  const entry = providersIn(config).find(({ name }) => name === provider);
  const route = [provider, model ?? entry?.model, baseUrl ?? entry?.baseUrl];
  return JSON.stringify([route, cli, cliArgs, command]);
}

/** A text that covers all that a config says of the agent and the judge, except their API keys. */
function modelsKey(config: Config, flags: Flags): string {
  const choices = [agentChoice(config, {}), judgeSettings(config, {})];
  const used = [...choices.map(({ provider }) => provider), flags.provider, flags.judgeProvider];
  const entries = used.map((provider) => providersIn(config).find(({ name }) => name === provider));
  return JSON.stringify([choices, entries.map((entry) => [entry?.model, entry?.baseUrl])]);
}

function settingChanges(before: Flags, now: Flags): string[] {
  const names = Object.keys({ ...before, ...now }) as OptionName[];
  return names.filter((name) => JSON.stringify(before[name]) !== JSON.stringify(now[name]))
    .map((name) => {
      const values = [before[name], now[name]];
      // Other values are not shown, because a command or an address may hold an API key.
      const isPlain = name === "confirm" || values.some((value) => typeof value === "number");
      const [from, to] = values.map((value) => value ?? "its default");
      return `The config's ${name} was changed${isPlain ? ` from ${from} to ${to}` : ""}.`;
    });
}
