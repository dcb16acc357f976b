import type { Limit } from "../evals/trial.ts";

/** A call that gave no usable reply. Its trial is unjudged, never failed. */
export class CallError extends Error {
  override name = "CallError";
}

/** An error that every later call would meet too, so the run stops. */
export class FatalCallError extends CallError {
  override name = "FatalCallError";
}

/** A call that needed more than one of the user's limits allows. */
export class LimitError extends CallError {
  override name = "LimitError";
  readonly limit: Limit;

  constructor(limit: Limit, message: string) {
    super(message);
    this.limit = limit;
  }
}

export function cutOff(): CallError {
  return new LimitError(
    "maxTokens",
    "the reply was cut off at the token limit. Have the skill ask for less, or if a model over " +
      "HTTP needs the room, raise --max-tokens.",
  );
}
