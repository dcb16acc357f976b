import { reasonOf } from "../../support/errors.ts";
import { LIMITS } from "../../support/limits.ts";
import type { Secrets } from "../../support/secrets.ts";
import { readReply, TooLong } from "../../support/streams.ts";
import { excerpt } from "../../support/text.ts";
import { tryJson } from "../../support/values.ts";
import { CallError, FatalCallError } from "../errors.ts";
import type { Meter } from "../model.ts";
import type { ModelReply } from "./protocols.ts";
import type { Endpoint } from "./providers.ts";
import { errorIn, refusalOf, Retryable } from "./refusal.ts";

// Plain fetch, with retries of our own. An HTTP library retries each request
// by itself, but here all workers must pause together, and an error can come
// inside a 200 or in mid-body.

const ATTEMPTS = 5;
const FIRST_WAIT_MS = 500;
const LONGEST_WAIT_MS = 120_000;

/** What every caller of one server shares. */
export interface Server {
  pausedUntil: number;
  hasAnswered: boolean;
}

/** Posts a prompt, and tries again after an error that may pass. */
export async function post(
  endpoint: Endpoint,
  server: Server,
  body: string,
  meter: Meter,
): Promise<ModelReply> {
  let retryAt = 0;

  for (let attempt = 1;; attempt++) {
    // Another worker may lengthen the pause while this one waits.
    for (
      let wait;
      (wait = Math.max(retryAt, server.pausedUntil) - Date.now()) > 0;
    ) {
      const { delay } = await import("@std/async/delay");
      await delay(wait, { signal: meter.signal });
    }
    try {
      return await meter.call((signal) => send(endpoint, body, server, meter.secrets, signal));
    } catch (error) {
      if (!(error instanceof Retryable)) throw error;
      const { message, waitMs } = error;
      if (waitMs === undefined) {
        retryAt = Date.now() +
          FIRST_WAIT_MS * 2 ** (attempt - 1) * (1 - Math.random() / 4);
      } else if (waitMs <= LONGEST_WAIT_MS) {
        server.pausedUntil = Math.max(server.pausedUntil, Date.now() + waitMs);
      } else {
        throw new FatalCallError(
          `${message}. It asks for a wait of ${Math.ceil(waitMs / 1000)} s; try again then.`,
        );
      }
      if (attempt < ATTEMPTS) continue;
      throw server.hasAnswered
        ? new CallError(`${message} (tried ${ATTEMPTS} times)`)
        : new FatalCallError(`${message}. Check the base URL and the network.`);
    }
  }
}

async function send(
  endpoint: Endpoint,
  body: string,
  server: Server,
  secrets: Secrets,
  signal: AbortSignal,
): Promise<ModelReply> {
  const { url, protocol, key } = endpoint;
  let response: Response;
  let text: string;
  try {
    const headers = { "content-type": "application/json", ...protocol.headers(key) };
    response = await fetch(url, { method: "POST", headers, body, signal, redirect: "manual" });
    server.hasAnswered = true;
    text = await bodyOf(response);
  } catch (error) {
    if (error instanceof TooLong) throw new CallError(error.message);
    // Deno's message holds the whole URL, which may hold a key.
    const cause = error instanceof Error && error.cause || error;
    const reason = reasonOf(cause).replace(/\S*https?:\/\/\S*/g, "").split(": ")
      .at(-1)!;
    throw new Retryable(`the connection to ${url.host} failed: ${reason}`);
  }

  const json = tryJson(text);
  const isError = !response.ok || errorIn(json) !== undefined;
  const reply = isError ? undefined : protocol.read(json);
  if (isError || reply?.ending === "error") {
    throw refusalOf(response, secrets.redact(text), endpoint);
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
