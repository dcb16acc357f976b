import type { Failure } from "../scriptedModel.ts";

const FAILURES: Record<Failure, [status: number, code: string, message: string]> = {
  badKey: [401, "invalid_api_key", "Incorrect API key provided."],
  noQuota: [
    429,
    "insufficient_quota",
    "You exceeded your current quota, please check your plan and billing details.",
  ],
  unknownModel: [
    404,
    "model_not_found",
    "The model `no-such-model` does not exist or you do not have access to it.",
  ],
  rateLimit: [429, "rate_limit_exceeded", "Rate limit reached. Please try again in 1s."],
  serverError: [500, "server_error", "The server had an error while processing your request."],
};

/** An error of either of OpenAI's protocols. */
export function openaiFailure(failure: Failure): Response {
  const [status, code, message] = FAILURES[failure];
  return Response.json({ error: { message, type: code, code } }, { status });
}
