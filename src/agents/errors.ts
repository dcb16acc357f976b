/** A call that gave no usable reply. Its trial is unjudged, never failed. */
export class CallError extends Error {
  override name = "CallError";
}

/** An error that every later call would meet too, so the run stops. */
export class FatalCallError extends CallError {
  override name = "FatalCallError";
}

export function cutOff(): CallError {
  return new CallError(
    "the reply was cut off at the token limit. Shorten the task, or if it was the agent's " +
      "reply over HTTP, raise --max-tokens.",
  );
}
