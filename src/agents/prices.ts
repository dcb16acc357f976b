import type { PriceOptions } from "@pydantic/genai-prices";
import { tokensIn } from "../evals/spent.ts";
import { NO_USAGE, type Usage } from "../evals/trial.ts";
import { type CliName, CLIS } from "./clis/registry.ts";
import type { Meter } from "./model.ts";

/** A model's price, in US dollars for a million tokens. */
export interface Rates {
  input: number;
  output: number;
  /** For input read from a cache. By default it costs as much as the rest. */
  cachedInput?: number;
}

/** By the name of the model. */
export type Prices = Record<string, Rates>;

/** What a call cost, in US dollars. */
export type Price = (usage: Usage) => number;

/** Loopback, private ranges, and the names that only a private network resolves. */
const LOCAL_HOST =
  /^(0|10|127|169\.254|172\.(1[6-9]|2\d|3[01])|192\.168)(\.\d+)+$|^[^.]+$|\.(localhost|local|internal)$/;

/**
 * The price of a model over HTTP. It depends on the address, since a gateway sets its own prices.
 */
export async function priceAt(url: URL, model: string, own?: Prices): Promise<Price | undefined> {
  const listed = LOCAL_HOST.test(url.hostname)
    ? undefined
    : await listPrice(model, { providerApiUrl: url.origin + url.pathname });
  return listed ?? ownPrice(model, own);
}

/** The price of a CLI's model, for the tokens whose cost the CLI does not report. */
export async function priceIn(
  cli: CliName,
  model: string | undefined,
  own?: Prices,
): Promise<Price | undefined> {
  if (model === undefined) return undefined;
  const { providerId, model: listedName } = CLIS[cli].priceListing(model);
  return await listPrice(listedName, { providerId }) ?? ownPrice(model, own);
}

/** A meter that puts a cost on the usage that comes without one. */
export function priced(meter: Meter, price: Price | undefined): Meter {
  return {
    signal: meter.signal,
    secrets: meter.secrets,
    call: (make, isFree) => meter.call(make, isFree),
    spend(usage) {
      // A reply that reports no tokens has an unknown cost, not a cost of zero.
      const costUsd = usage.costUsd ?? (tokensIn(usage) > 0 ? price?.(usage) : undefined);
      meter.spend({ ...usage, costUsd });
    },
  };
}

/** Looks up a price in the list that the library bundles. It never uses the network. */
async function listPrice(model: string, seller: PriceOptions): Promise<Price | undefined> {
  const { calcPrice } = await import("@pydantic/genai-prices");
  const quote = (usage: Usage): ReturnType<typeof calcPrice> => {
    const { inputTokens, cachedTokens, cacheWriteTokens = 0, outputTokens } = usage;
    const counts = {
      // A server may report more cached tokens than input tokens, and the library throws at that.
      input_tokens: Math.max(inputTokens, cachedTokens + cacheWriteTokens),
      cache_read_tokens: cachedTokens,
      cache_write_tokens: cacheWriteTokens,
      output_tokens: outputTokens,
    };
    return calcPrice(counts, model, seller);
  };
  // Some models are listed with no price.
  const isListed = quote(NO_USAGE)?.model_price.input_mtok !== undefined;
  return isListed ? (usage) => quote(usage)!.total_price : undefined;
}

function ownPrice(model: string, prices: Prices = {}): Price | undefined {
  if (!Object.hasOwn(prices, model)) return undefined;
  const { input, output, cachedInput = input } = prices[model];
  return ({ inputTokens, cachedTokens, outputTokens }) =>
    (Math.max(0, inputTokens - cachedTokens) * input + cachedTokens * cachedInput +
      outputTokens * output) / 1e6;
}
