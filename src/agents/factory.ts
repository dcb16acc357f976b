import { InputError } from "../support/errors.ts";
import type { Secrets } from "../support/secrets.ts";
import { quoted } from "../support/text.ts";
import type { Agent } from "./agent.ts";
import { type AgentChoice, checkChoice, judgeChoice } from "./choice.ts";
import { type CliName, CLIS } from "./clis/registry.ts";
import { commandAgent, commandModel } from "./command.ts";
import {
  type AgentFunction,
  functionAgent,
  functionModel,
  type JudgeFunction,
} from "./functions.ts";
import type { ChatModel, Model } from "./model.ts";
import { modelAgent } from "./modelAgent.ts";
import { Throttle } from "./models/http.ts";
import { httpModel } from "./models/httpModel.ts";
import { type ProviderEntry, routeOf } from "./models/providers.ts";
import { type Price, priceAt, priceIn, type Prices } from "./prices.ts";

export interface AgentOptions {
  agent?: AgentChoice | AgentFunction;
  /** By default the agent's own model or CLI judges, with no skill and no tools. */
  judge?: AgentChoice | JudgeFunction;
  /**
   * Names an agent that is a function, so that the history and `resume` can tell it from others.
   */
  agentName?: string;
  /** Names a judge that is a function, for the same purpose. */
  judgeName?: string;
  /** The advice to show when no judge is chosen, for a caller that has no flags and no config. */
  howToChoose?: string;
  /** The model, address and key to use for a provider, where the choice gives none. */
  providers?: ProviderEntry[];
  /** The longest answer from a model over HTTP. */
  maxTokens?: number;
  /** Lets the agent run shell commands, which are not sandboxed. */
  allowShell?: boolean;
  /** False gives a model over HTTP no tools, whatever the skill and the suite need. */
  tools?: boolean;
  /** False gives an agent CLI the user's own skills, memory, hooks and MCP servers. */
  isolate?: boolean;
  /** For the models whose price is not otherwise known. */
  prices?: Prices;
  /** In US dollars. No call starts once this much is spent, so every price must be known. */
  maxCost?: number;
  /** No call will be made, so no key is needed. */
  dryRun?: boolean;
}

/**
 * Builds the agent and the judge of one session. The code for CLIs is loaded only if one is used.
 */
export class AgentFactory {
  readonly #options: AgentOptions;
  readonly #secrets: Secrets;
  readonly #throttles: Map<string, Throttle>;

  constructor(options: AgentOptions, secrets: Secrets, throttles = new Map<string, Throttle>()) {
    this.#options = options;
    this.#secrets = secrets;
    this.#throttles = throttles;
  }

  /** A factory with some options replaced, and the same rate limits. */
  with(options: AgentOptions): AgentFactory {
    return new AgentFactory({ ...this.#options, ...options }, this.#secrets, this.#throttles);
  }

  /** Builds the agent. If `otherModel` is given, it replaces the agent's chosen model. */
  async agent(otherModel?: string): Promise<Agent> {
    const agent = this.#agentWith(otherModel);
    const { maxTokens, allowShell = false, isolate = true, tools = true } = this.#options;
    if (typeof agent === "function") {
      return functionAgent(agent, this.#options.agentName);
    }
    checkChoice(agent, "--", "No agent is chosen");
    const { command, cli, model, cliArgs = [], commandReadsSkill = false } = agent;
    if (!tools && (!agent.provider || allowShell)) {
      throw new InputError(
        "--no-tools goes with --provider, and not with --allow-shell. Drop one of them.",
      );
    }
    if (command !== undefined) {
      this.#refuseMaxCost("a command");
      return commandAgent(command, commandReadsSkill);
    }
    if (!cli) {
      return modelAgent(await this.#httpModel(agent, "--", maxTokens), { tools, allowShell });
    }
    const { cliAgent } = await import("./clis/driver.ts");
    return cliAgent(
      cli,
      { model, extraArgs: cliArgs, allowShell, isolate },
      await this.#cliPrice(cli, model),
    );
  }

  async judge(otherModel?: string): Promise<Model> {
    const agent = this.#agentWith(otherModel);
    const { judge = {}, judgeName, howToChoose } = this.#options;
    if (typeof judge === "function") {
      this.#refuseMaxCost("a judge that is a function");
      return functionModel(judge, judgeName);
    }
    const choice = judgeChoice(typeof agent === "function" ? {} : agent, judge);
    checkChoice(
      choice,
      "--judge-",
      "This suite needs a judge, and this agent cannot be its own",
      howToChoose,
    );
    return await this.#model(choice, "--judge-");
  }

  /** The chosen agent as a plain model, for one call with no skill and no tools. */
  model(): Promise<Model> {
    const { agent = {}, maxTokens } = this.#options;
    const choice = typeof agent === "function" ? {} : agent;
    checkChoice(choice, "--", "No model is chosen");
    return this.#model(choice, "--", maxTokens);
  }

  async #model(choice: AgentChoice, prefix: string, maxTokens?: number): Promise<Model> {
    const { command, cli, model, cliArgs = [] } = choice;
    if (command !== undefined) {
      this.#refuseMaxCost("a command");
      return commandModel(command);
    }
    if (!cli) return this.#httpModel(choice, prefix, maxTokens);
    return (await import("./clis/driver.ts")).cliModel(
      cli,
      { model, extraArgs: cliArgs },
      await this.#cliPrice(cli, model),
    );
  }

  #agentWith(model?: string): AgentChoice | AgentFunction {
    const { agent = {} } = this.#options;
    return model === undefined || typeof agent === "function" ? agent : { ...agent, model };
  }

  async #cliPrice(cli: CliName, model?: string): Promise<Price | undefined> {
    const price = await priceIn(cli, model, this.#options.prices);
    if (price || CLIS[cli].reportsCost) return price;
    if (model) this.#refuseMaxCost(quoted(model), howToPrice(model));
    else this.#refuseMaxCost(`the default model of ${cli}`, "Name its model");
  }

  /** `--max-cost` cannot be enforced without a price, so refuse it before any call is made. */
  #refuseMaxCost(what: string, remedy = "Drop --max-cost"): void {
    if (this.#options.maxCost === undefined) return;
    throw new InputError(
      `--max-cost cannot be kept: the price of ${what} is unknown. ${remedy}, or use --max-calls instead.`,
    );
  }

  async #httpModel(choice: AgentChoice, prefix: string, maxTokens?: number): Promise<ChatModel> {
    const provider = choice.provider!;
    const entry = this.#options.providers?.find(({ name }) => name === provider);
    const model = choice.model ?? entry?.model;
    if (!model) {
      throw new InputError(`No model is chosen for ${provider}. Give ${prefix}model MODEL.`);
    }
    const { endpoint } = routeOf(provider, choice.baseUrl, this.#options.providers, model);
    this.#secrets.add(endpoint.key);
    this.#secrets.addUrl(endpoint.url.href);
    if (!this.#options.dryRun && endpoint.isHosted && !endpoint.key) {
      throw new InputError(`${provider} needs a key. Set ${endpoint.keyName}.`);
    }
    const price = await priceAt(endpoint.url, model, this.#options.prices);
    if (!price) this.#refuseMaxCost(quoted(model), howToPrice(model));
    const { origin } = endpoint.url;
    const throttle = this.#throttles.get(origin) ?? new Throttle(endpoint.parallelCalls);
    this.#throttles.set(origin, throttle);
    return httpModel({ provider, model, endpoint, throttle, maxTokens, price });
  }
}

function howToPrice(model: string): string {
  return `Give --price ${model}=IN,OUT in dollars for a million tokens`;
}
