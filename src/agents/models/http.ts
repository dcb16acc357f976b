import { tokensIn } from "../../evals/spent.ts";
import { reasonOf } from "../../support/errors.ts";
import { LIMITS } from "../../support/limits.ts";
import { readReply, TooLong } from "../../support/streams.ts";
import { excerpt } from "../../support/text.ts";
import { tryJson } from "../../support/values.ts";
import { CallError, FatalCallError } from "../errors.ts";
import type { Meter } from "../model.ts";
import { directFetch } from "./directFetch.ts";
import type { ModelReply } from "./protocol.ts";
import { type Endpoint, headersFor } from "./providers.ts";
import { errorIn, RateLimited, refusalOf, Retryable } from "./refusal.ts";
import type { Throttle } from "./throttle.ts";

// Plain fetch, with retries of our own. An HTTP library retries each request
// by itself, but here all workers must pause together, and an error can come
// inside a 200 or in mid-body.

const ATTEMPTS = 5;
const FIRST_WAIT_MS = 500;
const LONGEST_WAIT_MS = 120_000;

interface Payload {
  body: string;
  /** Whether it is the first of a conversation with tools, which a server may not have. */
  triesTools: boolean;
}

/** Posts a prompt, and tries again after an error that may pass. */
export async function post(
  endpoint: Endpoint,
  throttle: Throttle,
  payload: Payload,
  meter: Meter,
): Promise<ModelReply> {
  // The pause is set before this call gives up its turn, so that no other slips through.
  const attempt = (): Promise<ModelReply> =>
    meter.call((signal) => send(endpoint, payload, throttle, meter, signal))
      .catch((error) => {
        if (error instanceof Retryable) holdBack(throttle, error);
        throw error;
      });

  for (let failures = 0, retryAt = 0;;) {
    try {
      return await throttle.run(attempt, retryAt, meter.signal);
    } catch (error) {
      if (!(error instanceof Retryable)) throw error;
      // Nothing is wrong with a call that met a rate limit, so it keeps all its attempts.
      if (error instanceof RateLimited) continue;
      if (++failures === ATTEMPTS) {
        throw throttle.hasAnswered
          ? new CallError(`${error.message} (tried ${ATTEMPTS} times)`)
          : new FatalCallError(`${error.message}. Check the base URL and the network.`);
      }
      if (error.waitMs === undefined) {
        retryAt = Date.now() + FIRST_WAIT_MS * 2 ** (failures - 1) * (1 - Math.random() / 4);
      }
    }
  }
}

/** Pauses every worker as the server asks, or stops the run if waiting is of no use. */
function holdBack(throttle: Throttle, error: Retryable): void {
  const { message, waitMs } = error;
  if (waitMs !== undefined && waitMs > LONGEST_WAIT_MS) {
    throw new FatalCallError(
      `${message}. It asks for a wait of ${Math.ceil(waitMs / 1000)} s; try again then.`,
    );
  }
  if (!(error instanceof RateLimited)) return throttle.pause(waitMs ?? 0);
  if (!throttle.slowDown(waitMs)) {
    throw new FatalCallError(`${message}. Minutes of waiting did not help; check your quota.`);
  }
}

async function send(
  endpoint: Endpoint,
  { body, triesTools }: Payload,
  throttle: Throttle,
  meter: Meter,
  signal: AbortSignal,
): Promise<ModelReply> {
  const { url, protocol } = endpoint;
  const { secrets } = meter;
  let response: Response;
  let text: string;
  try {
    const headers = { "content-type": "application/json", ...headersFor(endpoint) };
    const request = { method: "POST", headers, body, signal, redirect: "manual" } as const;
    response = await directFetch(url, request);
    throttle.hasAnswered = true;
    text = await bodyOf(response);
  } catch (error) {
    if (error instanceof TooLong) throw new CallError(error.message);
    // Deno's message holds the whole URL, which may hold a key.
    const cause = error instanceof Error && error.cause || error;
    const reason = reasonOf(cause).replace(/\S*https?:\/\/\S*/g, "").split(": ")
      .at(-1)!;
    const message = `the connection to ${url.host} failed: ${reason}`;
    if (!/invalid peer certificate/i.test(reasonOf(cause))) throw new Retryable(message);
    throw new FatalCallError(
      `${message}. Its certificate is not trusted. If your company signs its own, set DENO_CERT ` +
        "to the authority's PEM file, or DENO_TLS_CA_STORE=system to use the system's store.",
    );
  }

  const json = tryJson(text);
  const isError = !response.ok || errorIn(json) !== undefined;
  const reply = protocol.read(json);
  // A reply that failed midway is billed for what it says it used.
  if (reply && (tokensIn(reply.usage) > 0 || !(isError || reply.ending === "error"))) {
    meter.spend(reply.usage);
  }
  if (isError || reply?.ending === "error") {
    throw refusalOf(response, secrets.redact(text), endpoint, triesTools);
  }
  if (!reply) {
    throw new Retryable(
      `${url.host} sent something other than a model's reply: ${
        excerpt(secrets.redact(text), 120)
      }`,
    );
  }
  return reply;
}

function bodyOf(response: Response): Promise<string> {
  // Reading in one piece is faster, and safe where the length is known.
  const length = Number(response.headers.get("content-length") ?? Infinity);
  const isBounded = length <= LIMITS.replyBytes && !response.headers.has("content-encoding");
  return isBounded || !response.body ? response.text() : readReply(response.body);
}
