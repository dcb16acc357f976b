import { excerpt } from "../../support/text.ts";
import { isObject, tryJson } from "../../support/values.ts";
import { CallError, FatalCallError } from "../model.ts";
import { CHAT_COMPLETIONS } from "./protocols.ts";
import type { Endpoint } from "./providers.ts";

/** A temporary error, so the call is made again. */
export class Retryable extends CallError {
  override name = "Retryable";

  /** `waitMs` is how long the server asked to be left alone. */
  constructor(message: string, readonly waitMs?: number) {
    super(message);
  }
}

/** A call that came too soon after others. */
export class RateLimited extends Retryable {
  override name = "RateLimited";
}

/** A call to Chat Completions that the server wants sent to Responses. */
export class NeedsResponses extends CallError {
  override name = "NeedsResponses";
}

/** A request that the server would not take as it was written. */
export class BadRequest extends CallError {
  override name = "BadRequest";
}

const RETRIED = [408, 409, 429, 498];
const NO_CREDIT = /insufficient_quota|credit balance is too low/i;
const SPEND_CAP =
  /reached your specified[\w ]* usage limits|spend_limit_reached|billing_hard_limit/i;
/** Gemini asks for a short wait even when the quota that ran out is the day's. */
const DAILY_QUOTA = /"quotaId":\s*"\w*PerDay/;
/** OpenAI's 429 for one request with more tokens than a whole minute allows. */
const TOO_LARGE = /request too large/i;
const NAMES_RESPONSES = /\/responses\b|\bresponses (api|endpoint)/i;
const BAD_KEY = /invalid_api_key|authentication_error|api key not valid|valid api key/i;
const NO_MODEL =
  /model_not_found|not_found_error|not a valid model|model.{0,80}(not found|does not exist)/i;
/** What Ollama says, with a 500, of a model that it cannot run. */
const CANNOT_LOAD =
  /runner process has terminated|unable to load model|requires more system memory/i;
/** OpenRouter's 403 for one flagged prompt says nothing about the key. */
const MODERATED = /flagged|moderation/i;
const NAMES_TOOLS = /\b(tools?|tool_choice|functions?|function_call(ing)?)\b/i;
/**
 * These errors mention tools, although the server supports them: Groq's for a model's bad call, and
 * OpenAI's for a prompt that is too long.
 */
const SUPPORTS_TOOLS = /tool_use_failed|context.length/i;
/**
 * llama.cpp answers 500 both when it has no tools and when it cannot parse a call. These words
 * appear only in the first case.
 */
const UNSUPPORTED = /support|requires|implemented/i;

/** The error in a reply's JSON. Gemini wraps its own in a list. */
export function errorIn(json: unknown): unknown {
  const body = Array.isArray(json) ? json[0] : json;
  return isObject(body) ? body.error || undefined : undefined;
}

/** Classifies a server's error: retry the call, give up on this task, or stop the run. */
export function refusalOf(
  response: Response,
  body: string,
  endpoint: Endpoint,
  triesTools = false,
): CallError {
  const error = errorIn(tryJson(body));
  // A failed reply may repeat the prompt, whose words must not be taken for the server's.
  const text = response.ok && error !== undefined ? JSON.stringify(error) : body;
  const details = isObject(error) ? error : {};
  // An error inside a 200 may carry the status that it would have had.
  const inner = details.code === "rate_limit_exceeded" ? 429 : Number(details.code);
  const status = !response.ok ? response.status : inner >= 400 && inner < 600 ? inner : 500;
  const said = excerpt(
    typeof details.message === "string" ? details.message : text,
    300,
  ).replace(/\.$/, "");
  const message = `${endpoint.url.host} answered ${response.status}${said && `: ${said}`}`;
  const stop = (next: string): CallError => new FatalCallError(`${message}. ${next}`);

  if (status < 400) {
    return stop("A key follows no redirect, so set the base URL to the final address.");
  }
  if (status === 402 || NO_CREDIT.test(text)) return stop("Add credit to the account.");
  if (SPEND_CAP.test(text)) {
    return stop("Raise the account's spend limit, or wait for it to reset.");
  }
  if (DAILY_QUOTA.test(text)) return stop("The day's quota is used up; try again tomorrow.");
  if (TOO_LARGE.test(text)) return new CallError(message);
  if (endpoint.protocol === CHAT_COMPLETIONS && status !== 429 && NAMES_RESPONSES.test(text)) {
    return new NeedsResponses(message);
  }
  const isRefused = [400, 404, 422].includes(status) || (status >= 500 && UNSUPPORTED.test(said));
  if (triesTools && isRefused && NAMES_TOOLS.test(said) && !SUPPORTS_TOOLS.test(text)) {
    return stop("Choose a model that can call tools, or give --no-tools for a plain call.");
  }
  if (CANNOT_LOAD.test(text)) return stop("Check that the server can run this model.");
  const advice = response.headers.get("x-should-retry");
  const isTemporary = RETRIED.includes(status) || (status >= 500 && status !== 501);
  if (!isTemporary || response.ok) {
    if (status === 401 || (status === 403 && !MODERATED.test(text)) || BAD_KEY.test(text)) {
      return stop(`Check the key in ${endpoint.keyName}.`);
    }
    if (status === 404 || NO_MODEL.test(text)) {
      return stop(
        endpoint.isHosted
          ? "Check the model's name."
          : "Check the base URL, and that the server has this model (for Ollama, pull it).",
      );
    }
  }
  const retry = advice === "true" || (isTemporary && advice !== "false");
  const waitMs = waitAskedBy(response.headers, text);
  if (retry) return new (status === 429 ? RateLimited : Retryable)(message, waitMs);
  if (status !== 400 && status !== 422) return new CallError(message);
  const mayLackTools = triesTools && !SUPPORTS_TOOLS.test(text);
  return new BadRequest(
    mayLackTools ? `${message}. If it takes no tools, give --no-tools.` : message,
  );
}

function waitAskedBy(headers: Headers, text: string): number | undefined {
  const after = headers.get("retry-after") ?? "";
  const waits = [
    parseFloat(headers.get("retry-after-ms") ?? ""),
    Number(after || NaN) * 1000,
    Date.parse(after) - Date.now(),
    // Gemini's is among the details of its error.
    Number(text.match(/"retryDelay":\s*"([\d.]+)s"/)?.[1]) * 1000,
  ];
  const wait = waits.find((ms) => !Number.isNaN(ms));
  return wait === undefined ? undefined : Math.max(0, wait);
}
