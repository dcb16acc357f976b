import { assert, assertStringIncludes } from "@std/assert";
import { cliFailure } from "../../../src/agents/clis/cli.ts";
import { FatalCallError } from "../../../src/agents/model.ts";

Deno.test("a CLI's lasting error is fatal, and names its own next step", () => {
  const steps = {
    "Not logged in · Please run /login": "log in",
    "Credit balance is too low": "credit and limits",
    "You exceeded your current quota, please check your plan.": "credit and limits",
    "The model `m` does not exist or you do not have access to it.": "--model",
    "error: unknown option '--api-key'": "--agent-arg",
  };
  for (const [message, step] of Object.entries(steps)) {
    const error = cliFailure("cli", message);
    assert(error instanceof FatalCallError, message);
    assertStringIncludes(error.message, step);
  }
});

Deno.test("a CLI's error that may pass, or is one task's alone, is not fatal", () => {
  const messages = [
    "API Error: 500 Internal server error",
    "Rate limit reached for model m: limit 30000, used 29401. Please try again in 401ms.",
    "Server is temporarily limiting requests (not your usage limit)",
    "You exceeded your current quota. Please retry in 17s.",
    "Prompt is too long",
  ];
  for (const message of messages) {
    assert(!(cliFailure("cli", message) instanceof FatalCallError), message);
  }
});
