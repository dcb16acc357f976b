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
    "the reply was cut off at the token limit. Have the skill ask for less, or if a model over " +
      "HTTP needs the room, raise --max-tokens.",
  );
}
