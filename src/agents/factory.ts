import { InputError } from "../support/errors.ts";
import type { Secrets } from "../support/secrets.ts";
import { quoted } from "../support/text.ts";
import type { Agent } from "./agent.ts";
import { checkChoice } from "./checkChoice.ts";
import { type Choice, judgeChoice } from "./choice.ts";
import type { AgentFunction, JudgeFunction } from "./functions.ts";
import type { ChatModel, Model } from "./model.ts";
import { modelAgent } from "./modelAgent.ts";
import { httpModel } from "./models/httpModel.ts";
import type { ProviderEntry } from "./models/providers.ts";
import { Throttle } from "./models/throttle.ts";
import type { CliName } from "./names.ts";
import { type Price, priceAt, priceIn, type Prices } from "./prices.ts";
import { routeOf } from "./route.ts";

export interface AgentOptions {
  agent?: Choice | AgentFunction;
  /** By default the agent's own model or CLI judges, with no skill and no tools. */
  judge?: Choice | JudgeFunction;
  /** Tells an agent that is a function from others, in the history and for `resume`. */
  agentName?: string;
  /** The same for a judge. */
  judgeName?: string;
  /** How to choose a missing judge, for a caller that has no flags and no config. */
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

const REPORT_COST: CliName[] = ["claude", "opencode"];

/** Builds the agent and the judge of one session. Each kind is loaded only if it is used. */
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

  /** `otherModel` stands in for the agent's own, here and for the judge. */
  async agent(otherModel?: string): Promise<Agent> {
    const agent = this.#agentWith(otherModel);
    const { maxTokens, allowShell = false, isolate = true, tools = true } = this.#options;
    if (typeof agent === "function") {
      return (await import("./functions.ts")).functionAgent(agent, this.#options.agentName);
    }
    checkChoice(agent, "--", "No agent is chosen");
    const { command, cli, model, cliArgs = [], commandReadsSkill = false } = agent;
    if (!tools && (!agent.provider || allowShell)) {
      throw new InputError(
        "--no-tools goes with --provider, and not with --allow-shell. Drop one of them.",
      );
    }
    if (command !== undefined) {
      this.#withoutPrice("a command");
      return (await import("./command.ts")).commandAgent(command, commandReadsSkill);
    }
    if (!cli) {
      return modelAgent(await this.#httpModel(agent, "--", maxTokens), { tools, allowShell });
    }
    const { cliAgent } = await import("./clis/cliAgent.ts");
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
      this.#withoutPrice("a judge that is a function");
      return (await import("./functions.ts")).functionModel(judge, judgeName);
    }
    const choice = judgeChoice(typeof agent === "function" ? {} : agent, judge);
    checkChoice(
      choice,
      "--judge-",
      "This suite needs a judge, and this agent cannot be its own",
      howToChoose,
    );
    return this.#model(choice, "--judge-");
  }

  /** What is chosen as the agent, for one call with no skill and no tools. */
  model(): Promise<Model> {
    const { agent = {}, maxTokens } = this.#options;
    const choice = typeof agent === "function" ? {} : agent;
    checkChoice(choice, "--", "No model is chosen");
    return this.#model(choice, "--", maxTokens);
  }

  async #model(choice: Choice, prefix: string, maxTokens?: number): Promise<Model> {
    const { command, cli, model, cliArgs = [] } = choice;
    if (command !== undefined) {
      this.#withoutPrice("a command");
      return (await import("./command.ts")).commandModel(command);
    }
    if (!cli) return this.#httpModel(choice, prefix, maxTokens);
    return (await import("./clis/cliAgent.ts")).cliModel(
      cli,
      { model, extraArgs: cliArgs },
      await this.#cliPrice(cli, model),
    );
  }

  #agentWith(model?: string): Choice | AgentFunction {
    const { agent = {} } = this.#options;
    return model === undefined || typeof agent === "function" ? agent : { ...agent, model };
  }

  async #cliPrice(cli: CliName, model?: string): Promise<Price | undefined> {
    const price = await priceIn(cli, model, this.#options.prices);
    if (price || REPORT_COST.includes(cli)) return price;
    if (model) this.#withoutPrice(quoted(model), howToPrice(model));
    else this.#withoutPrice(`the default model of ${cli}`, "Name its model");
  }

  /** A limit that could not be kept is refused before any call. */
  #withoutPrice(what: string, remedy = "Drop --max-cost"): void {
    if (this.#options.maxCost === undefined) return;
    throw new InputError(
      `--max-cost cannot be kept: the price of ${what} is unknown. ${remedy}, or use --max-calls instead.`,
    );
  }

  async #httpModel(choice: Choice, prefix: string, maxTokens?: number): Promise<ChatModel> {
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
    if (!price) this.#withoutPrice(quoted(model), howToPrice(model));
    const { origin } = endpoint.url;
    const throttle = this.#throttles.get(origin) ?? new Throttle(endpoint.width);
    this.#throttles.set(origin, throttle);
    return httpModel({ provider, model, endpoint, throttle, maxTokens, price });
  }
}

function howToPrice(model: string): string {
  return `Give --price ${model}=IN,OUT in dollars for a million tokens`;
}
