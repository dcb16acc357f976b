import { delay } from "@std/async/delay";
import { tokensIn } from "../../evals/spent.ts";
import { reasonOf } from "../../support/errors.ts";
import { LIMITS } from "../../support/limits.ts";
import { readReply, TooLong } from "../../support/streams.ts";
import { excerpt } from "../../support/text.ts";
import { tryJson } from "../../support/values.ts";
import { CallError, FatalCallError, type Meter } from "../model.ts";
import type { ModelReply } from "./protocol.ts";
import { type Endpoint, headersFor } from "./providers.ts";
import { errorIn, RateLimited, refusalOf, Retryable } from "./refusal.ts";

const ATTEMPTS = 5;
const FIRST_WAIT_MS = 500;
const LONGEST_WAIT_MS = 120_000;

interface Payload {
  body: string;
  /** Whether this is the first request that offers tools. The server may not support them. */
  triesTools: boolean;
}

/**
 * Posts a prompt, and tries again after a temporary error. An HTTP library would retry each request
 * by itself. Here all workers must pause together, and an error can come inside a 200 response.
 */
export async function post(
  endpoint: Endpoint,
  throttle: Throttle,
  payload: Payload,
  meter: Meter,
): Promise<ModelReply> {
  // Set the pause before this call frees its slot, so that no other call starts in between.
  const attempt = (): Promise<ModelReply> =>
    meter.call((signal) => send(endpoint, payload, throttle, meter, signal))
      .catch((error) => {
        if (error instanceof Retryable) pauseWorkers(throttle, error);
        throw error;
      });

  for (let failures = 0, retryAt = 0;;) {
    try {
      return await throttle.run(attempt, retryAt, meter.signal);
    } catch (error) {
      if (!(error instanceof Retryable)) throw error;
      // A rate limit is not the call's fault, so it does not use up an attempt.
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
function pauseWorkers(throttle: Throttle, error: Retryable): void {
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

const THIS_MACHINE = /^((.+\.)?localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1?\])$/;
const PROXY_VARIABLES = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"]
  .flatMap((name) => [name, name.toLowerCase()]);

/**
 * Like `fetch`, but skips any proxy for a local address, which the proxy would take for its own.
 */
export async function directFetch(url: URL, init: RequestInit): Promise<Response> {
  const isProxied = THIS_MACHINE.test(url.hostname) &&
    PROXY_VARIABLES.some((name) => Deno.env.get(name));
  if (!isProxied) return fetch(url, init);
  const client = clientWithoutProxy();
  try {
    return await fetch(url, { ...init, client });
  } finally {
    client.close();
  }
}

/**
 * Deno has no option to ignore the proxy variables, and its direct TCP transport drops TLS. But a
 * client reads the variables only when it is created, so they are removed for that one call. The
 * call is synchronous, so no other code on this thread sees the change.
 */
function clientWithoutProxy(): Deno.HttpClient {
  const saved = PROXY_VARIABLES.map((name) => [name, Deno.env.get(name)] as const);
  for (const name of PROXY_VARIABLES) Deno.env.delete(name);
  try {
    return Deno.createHttpClient({});
  } finally {
    for (const [name, value] of saved) if (value !== undefined) Deno.env.set(name, value);
  }
}

const FIRST_PAUSE_MS = 500;
/** Most rate limits are per minute, so a pause of this length clears them. */
const LONGEST_PAUSE_MS = 60_000;
/** These pauses add up to about four minutes. A limit that lasts longer is not a per-minute one. */
const MAX_PAUSES = 10;

/** Decides when the workers that share one server may call it. */
export class Throttle {
  /** Whether the server has ever been reached. */
  hasAnswered = false;
  readonly #parallelCalls: number;
  readonly #waiting: (() => void)[] = [];
  #inFlight = 0;
  #pausedUntil = 0;
  /** The pauses for a rate limit since a call last got through. */
  #pauses = 0;

  /** `parallelCalls` is how many calls the server works on at once. */
  constructor(parallelCalls = Infinity) {
    this.#parallelCalls = parallelCalls;
  }

  /** Makes a call when a slot is free and any pause is over, but not before the time `earliest`. */
  async run<T>(call: () => Promise<T>, earliest: number, signal: AbortSignal): Promise<T> {
    // Another worker may lengthen the pause while this one waits.
    for (;;) {
      const wait = Math.max(earliest, this.#pausedUntil) - Date.now();
      // Refused calls can count against a limit, so after a pause only one call tests the server.
      const isFull = this.#inFlight >= (this.#pauses > 0 ? 1 : this.#parallelCalls);
      if (wait > 0) await delay(wait, { signal });
      else if (isFull) await new Promise<void>((wake) => this.#waiting.push(wake));
      else break;
    }
    this.#inFlight++;
    try {
      const result = await call();
      this.#pauses = 0;
      return result;
    } finally {
      this.#inFlight--;
      for (const wake of this.#waiting.splice(0)) wake();
    }
  }

  /** Holds back every worker. */
  pause(ms: number): void {
    this.#pausedUntil = Math.max(this.#pausedUntil, Date.now() + ms);
  }

  /** Pauses for a rate limit, for longer each time. False once waiting has proved useless. */
  slowDown(askedMs?: number): boolean {
    // Calls that were in flight together meet the limit together, and count once.
    const isNew = this.#pauses === 0 || (this.#inFlight === 1 && Date.now() >= this.#pausedUntil);
    if (isNew && ++this.#pauses > MAX_PAUSES) return false;
    const backoff = Math.min(FIRST_PAUSE_MS * 2 ** (this.#pauses - 1), LONGEST_PAUSE_MS);
    // Use the server's own wait the first time. If that was too short, back off further.
    this.pause(this.#pauses === 1 ? askedMs ?? backoff : Math.max(askedMs ?? 0, backoff));
    return true;
  }
}
