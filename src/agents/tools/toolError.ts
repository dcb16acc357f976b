/** A tool call that failed by the model's own doing. It is told why, and the trial goes on. */
export class ToolError extends Error {
  override name = "ToolError";

  constructor(message: string, readonly status: "error" | "denied" = "error") {
    super(message);
  }
}
